"""Heavy-tailed kernels in the space of a vector mark, and mixtures of them."""

import math
from typing import Any, ClassVar

import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Tensor, nn

FREEDOM = 2  # Of Student's t. Aftershocks and their like have far heavier tails than a Gaussian's.
NEIGHBOURS = (2, 6, 20, 60)


def distances(points: Tensor, others: Tensor) -> Tensor:
    """Between all pairs. The faster matrix product would lose the small ones, which matter most."""
    return torch.cdist(points, others, compute_mode="donot_use_mm_for_euclid_dist")


def log_student(squared: Tensor, log_scale: Tensor, dimensions: int) -> Tensor:
    """The round Student's t density at the squared distance from its centre."""
    half = (FREEDOM + dimensions) / 2
    constant = math.lgamma(half) - math.lgamma(FREEDOM / 2) - dimensions / 2 * math.log(FREEDOM * math.pi)
    return constant - dimensions * log_scale - half * (squared * ((-2 * log_scale).exp() / FREEDOM)).log1p()


class Background(nn.Module):
    """Kernel density estimates over `centres`, one for each count of neighbours that sets the bandwidths."""

    centres: Tensor
    log_scales: Tensor

    def __init__(self, centres: Tensor, log_scales: Tensor) -> None:
        super().__init__()
        self.register_buffer("centres", centres, persistent=False)  # [C, D]
        self.register_buffer("log_scales", log_scales, persistent=False)  # [len(NEIGHBOURS), C]

    @staticmethod
    def bandwidths(centres: Tensor, floor: float) -> Tensor:
        """The logarithms of half the distance, per axis, from each centre to its k-th neighbour."""
        ranks = [min(k, len(centres) - 1) for k in NEIGHBOURS]
        reach = [
            distances(block, centres).topk(ranks[-1] + 1, largest=False).values[:, ranks]
            for block in centres.split(512)
        ]
        return (torch.cat(reach).T / (2 * math.sqrt(centres.shape[1])) + floor).log()

    def forward(self, points: Tensor, blocks: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """Log densities [n, len(NEIGHBOURS)]. Given points' and centres' `blocks`, a point's is left out."""
        parts = [points.new_zeros(0, len(NEIGHBOURS))]
        for rows in torch.arange(len(points)).split(64):
            squared = distances(points[rows], self.centres).square()[:, None]
            terms = log_student(squared, self.log_scales, points.shape[1])
            used = torch.ones_like(squared, dtype=torch.bool)
            if blocks is not None:
                used = (blocks[0][rows, None] != blocks[1])[:, None]
                used |= ~used.any(-1, keepdim=True)
            parts.append(terms.masked_fill(~used, -torch.inf).logsumexp(-1) - used.sum(-1).log())
        return torch.cat(parts)


class KernelMixture(TorchDistribution):
    """A mixture of Student kernels that a network placed, and of the background's estimates.

    A value is the point and then its log densities under the background, which never change and are
    costly, so they are worked out once. In a draw they are NaN, and are worked out if it is scored.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.real_vector

    def __init__(
        self, logits: Tensor, centre: Tensor, log_scale: Tensor, background: Background, log_jacobian: float
    ) -> None:
        """`logits` is [N, G + len(NEIGHBOURS)], and `centre` and `log_scale` are [N, G, D]."""
        self.logits, self.centre, self.log_scale = logits, centre, log_scale
        self.background, self.log_jacobian = background, log_jacobian
        size = torch.Size([centre.shape[-1] + len(NEIGHBOURS)])
        super().__init__(logits.shape[:1], size, validate_args=False)

    def log_prob(self, value: Tensor) -> Tensor:
        dimensions = self.centre.shape[-1]
        point, usual = value[:, :dimensions], value[:, dimensions:]
        if usual.isnan().any():
            usual = self.background(point)
        squared = ((point[:, None] - self.centre) * (-self.log_scale).exp()).square().sum(-1)
        placed = log_student(squared, squared.new_zeros(()), dimensions) - self.log_scale.sum(-1)
        return (self.logits.log_softmax(-1) + torch.cat([placed, usual], -1)).logsumexp(
            -1
        ) + self.log_jacobian

    def sample(self, sample_shape: Any = ()) -> Tensor:
        (count, placed, dimensions), device = self.centre.shape, self.centre.device
        rows = torch.arange(count, device=device)
        chosen = self.logits.softmax(-1).multinomial(1)
        usual = torch.randint(len(self.background.centres), (count,), device=device)
        own, estimate = chosen[:, 0].clamp(max=placed - 1), (chosen[:, 0] - placed).clamp(min=0)
        centre = torch.where(chosen < placed, self.centre[rows, own], self.background.centres[usual])
        log_scale = torch.where(
            chosen < placed, self.log_scale[rows, own], self.background.log_scales[estimate, usual, None]
        )
        noise = torch.randn(count, dimensions + FREEDOM, device=device)
        student = noise[:, :dimensions] * noise[:, dimensions:].square().mean(-1, keepdim=True).rsqrt()
        point = centre + log_scale.exp() * student
        return torch.constant_pad_nd(point.detach(), (0, len(NEIGHBOURS)), torch.nan)
