"""What makes a Dirichlet-Hawkes process powered."""

from typing import Any

from bnphawkes.core.errors import InputError
from bnphawkes.core.laws import LogNormal
from bnphawkes.core.settings import Setting
from bnphawkes.priors.vanishing import Vanishing

LARGEST_POWER = 10.0  # beyond it, ratios of intensities overflow


class Powered(Vanishing):
    """Stands in a model's `prior` for `PoweredDirichletHawkes`. Its seats are the vanishing prior's."""

    power = Setting(LogNormal(0.0, 0.5), low_included=True)

    def __init__(self, power: Any = None, *, depth: int = 1) -> None:
        super().__init__(power, depth=depth)
        if self.depth > 1:
            raise InputError("The powered process chooses among intensities, so it cannot be nested.")
        if self.laws["power"].centre > LARGEST_POWER:
            raise InputError(f"power must be at most {LARGEST_POWER:g}, not {power!r}.")
