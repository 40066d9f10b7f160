"""The powered Dirichlet-Hawkes process of Poux-Médard, Velcin and Loudcher."""

from typing import Any

from bnphawkes.core.kernels import Exponential
from bnphawkes.marks import Marks
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.priors import Powered


class PoweredDirichletHawkes(HawkesMixture):
    """Each event takes a pattern in proportion to a power of its intensity, or a new one by the base rate's.

    Args:
        power: Under 1, timing counts for less beside the marks, and over 1 for more. At 1 this is
            `HawkesMixture(Vanishing())`, whose other arguments it takes. Left out, it is learned.
    """

    def __init__(
        self,
        power: Any = None,
        kernel: Exponential | None = None,
        base_rate: Any = None,
        marks: Marks | None = None,
        excitation: str = "user",
    ) -> None:
        super().__init__(Powered(power), kernel, base_rate, marks, excitation)
