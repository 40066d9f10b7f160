"""The round Student's t kernel. Aftershocks and their like have far heavier tails than a Gaussian's."""

import math

import torch
from torch import Tensor

FREEDOM = torch.tensor(2.0)
NEGLIGIBLE = 60.0  # Nats below the largest term. Smaller ones would be subnormal numbers, which are slow.


def log_student(squared: Tensor, log_volume: Tensor, dimensions: int, freedom: Tensor = FREEDOM) -> Tensor:
    """At a `squared` distance in units of the scales, whose logarithms sum to `log_volume`."""
    half = (freedom + dimensions) / 2
    peak = half.lgamma() - (freedom / 2).lgamma() - dimensions / 2 * (math.pi * freedom).log()
    return torch.addcmul(peak - log_volume, (squared / freedom).log1p_(), -half.to(squared.device))


def draw_student(scale: Tensor, freedom: Tensor = FREEDOM) -> Tensor:
    """Offsets from the centre, shaped [N, D] as `scale` is."""
    chi_squared = torch.distributions.Chi2(freedom.to(scale.device), validate_args=False)
    precision = chi_squared.sample((len(scale), 1)) / freedom
    return scale * torch.randn_like(scale) * precision.clamp(min=1e-24).rsqrt()


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    """[..., P, D] and [..., Q, D] to [..., P, Q]. A matrix product would lose the small ones."""
    columns = zip(points.movedim(-1, 0).contiguous(), others.movedim(-1, 0).contiguous(), strict=True)
    offsets = (own[..., None] - other[..., None, :] for own, other in columns)
    total = next(offsets).square_()
    for offset in offsets:
        total.addcmul_(offset, offset)
    return total


def log_mean_kernel(squared: Tensor, log_scales: Tensor, dimensions: int) -> Tensor:
    """[n, K]: K kernel estimates at n points, from their `squared` distances [n, C] to the centres.

    `log_scales` is [K, C] or [K, 1]. A centre at an infinite distance does not count.
    """
    used = (squared < torch.inf).sum(-1, keepdim=True).clamp(min=1)
    half = (float(FREEDOM) + dimensions) / 2
    # A term is base^-half, so the sum needs no logarithm, and is taken in place relative to its largest.
    root = (log_scales * (dimensions / half)).exp()
    base = torch.addcmul(root, squared[:, None], root * (-2 * log_scales).exp() / FREEDOM)
    least = base.amin(-1, keepdim=True).clamp_(max=1e30)
    total = base.div_(least).clamp_(max=math.exp(NEGLIGIBLE / half)).pow_(-half).sum(-1)
    zero = squared.new_zeros(())
    return log_student(zero, zero, dimensions) - half * least[..., 0].log() + (total / used).log()
