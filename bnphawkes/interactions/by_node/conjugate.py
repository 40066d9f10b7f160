"""The Gamma-Poisson predictive of `inference.rates`, arranged for the innermost loop of the node moves.

One node adds a few events, and a tiny share of the exposure, to each of many blocks. In that case a short
series and a short product give the same doubles as the logarithms and log-gammas, several times faster.
"""

import math

from bnphawkes.core.compiled import inner

_TINY = 2e-3  # below which the series' first missing term is lost in rounding
_FEW = 4.0


@inner
def _log1p(x: float) -> float:
    if abs(x) > _TINY:
        return math.log1p(x)
    return x * (1.0 - x * (1 / 2 - x * (1 / 3 - x * (1 / 4 - x * (1 / 5 - x * (1 / 6))))))


@inner
def _log_rising(shape: float, scale: float, more: float) -> float:
    """log Γ(shape + more) scale^more / Γ(shape)"""
    if more > _FEW or scale < 1e-50 or scale > 1e50:
        return more * math.log(scale) + math.lgamma(shape + more) - math.lgamma(shape)
    product = 1.0
    for earlier in range(int(more)):
        product *= (shape + earlier) * scale
    return math.log(product)


@inner
def log_predictive(
    mean: float, dispersion: float, count: float, exposure: float, more: float, longer: float
) -> float:
    """Of `more` events over a `longer` exposure, under a rate that has had `count` over `exposure`."""
    if dispersion == 0.0:
        return (more * math.log(mean) if more else 0.0) - mean * longer
    shape, scale = 1.0 / dispersion + count, mean * dispersion / (1.0 + mean * dispersion * exposure)
    return (_log_rising(shape, scale, more) if more else 0.0) - (shape + more) * _log1p(scale * longer)
