"""The Pitman-Yor process."""

import numpy as np

from bnphawkes.core.laws import Beta, Gamma
from bnphawkes.core.settings import Setting
from bnphawkes.priors.base import Prior
from bnphawkes.priors.room import NEW, Room, offer, patterns


class PitmanYor(Prior):
    """The CRP with a `discount` moved from each open pattern to new ones: sizes follow a power law."""

    concentration = Setting(Gamma(1.0, 0.2))
    discount = Setting(Beta(1.0, 2.0), high=1.0, low_included=True)
    exchangeable = True
    returns_total = True

    @staticmethod
    def options(room: Room, settings: np.ndarray, user: int, time: float) -> float:
        concentration, discount = settings
        for pattern in patterns(room):
            offer(room, room.customers[pattern] - discount, pattern)
        offer(room, concentration + discount * room.branches[room.restaurant], NEW)
        return room.customers[room.restaurant] + concentration
