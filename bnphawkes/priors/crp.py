"""The Chinese restaurant process."""

import numpy as np

from bnphawkes.core.laws import Gamma
from bnphawkes.core.settings import Setting
from bnphawkes.priors.base import Prior
from bnphawkes.priors.room import NEW, Room, offer, patterns


class CRP(Prior):
    """A pattern draws exogenous events in proportion to those it has; a new one, to `concentration`."""

    concentration = Setting(Gamma(1.0, 0.2))
    exchangeable = True
    returns_total = True

    @staticmethod
    def options(room: Room, settings: np.ndarray, user: int, time: float) -> float:
        (concentration,) = settings
        for pattern in patterns(room):
            offer(room, room.customers[pattern], pattern)
        offer(room, concentration, NEW)
        return room.customers[room.restaurant] + concentration
