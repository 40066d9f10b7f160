"""The law of a vector mark: kernels that a network placed, mixed with fixed kernel estimates."""

from typing import Any, ClassVar, NamedTuple

import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Tensor

from ceg.marks.background import Background
from ceg.marks.past import Archive
from ceg.marks.recall import Recall
from ceg.marks.student import draw_student, log_student
from ceg.parts import choose


class Estimates(NamedTuple):
    """The fixed parts of the mixture at N slots."""

    background: Background
    recall: Recall
    archive: Archive

    def log_densities(self, point: Tensor) -> Tensor:
        recalled = [self.recall.given(point, self.archive)] if self.recall.size else []
        return torch.cat([self.background(point), *recalled], -1)

    def kernels(self, dimensions: int) -> list[tuple[Tensor, Tensor]]:
        recalled = [self.recall.kernels(self.archive, dimensions)] if self.recall.size else []
        return [self.background.kernels(len(self.archive.length)), *recalled]


class KernelMixture(TorchDistribution):
    """`logits` is [N, G + E], for G placed kernels and E estimates. `centre` and `log_scale` are [N, D, G].

    A value is the point and then its log densities under the estimates, which never change and are
    costly, so they are worked out once. In a draw they are NaN, and are worked out if it is scored.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.real_vector

    def __init__(
        self, logits: Tensor, centre: Tensor, log_scale: Tensor, estimates: Estimates, log_jacobian: float
    ) -> None:
        self.logits, self.centre, self.log_scale = logits, centre, log_scale
        self.estimates, self.log_jacobian = estimates, log_jacobian
        _, self.dimensions, placed = centre.shape
        size = torch.Size([self.dimensions + logits.shape[1] - placed])
        super().__init__(logits.shape[:1], size, validate_args=False)

    def log_prob(self, value: Tensor) -> Tensor:
        point, usual = value[:, : self.dimensions], value[:, self.dimensions :]
        if usual.isnan().any():
            usual = self.estimates.log_densities(point)
        squared = ((point[..., None] - self.centre) * (-self.log_scale).exp()).square().sum(1)
        parts = torch.cat([log_student(squared, self.log_scale.sum(1), self.dimensions), usual], -1)
        return (self.logits.log_softmax(-1) + parts).logsumexp(-1) + self.log_jacobian

    def sample(self, sample_shape: Any = ()) -> Tensor:
        kernels = [(self.centre.mT, self.log_scale.mT), *self.estimates.kernels(self.dimensions)]
        point = draw_from_kernels(self.logits, kernels).detach()
        return torch.constant_pad_nd(point, (0, self.event_shape[0] - self.dimensions), torch.nan)


def draw_from_kernels(logits: Tensor, kernels: list[tuple[Tensor, Tensor]]) -> Tensor:
    """[N, D]. `kernels` holds centres [N, K, D] and their log scales, with a column of `logits` for each."""
    centres = torch.cat([centre for centre, _ in kernels], 1)
    log_scales = torch.cat([log_scale.expand_as(centre) for centre, log_scale in kernels], 1)
    chosen = torch.arange(len(logits), device=logits.device), choose(logits.softmax(-1))
    return centres[chosen] + draw_student(log_scales[chosen].exp())
