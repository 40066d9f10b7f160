"""The Chinese restaurant franchise."""

import numpy as np

from bnphawkes.core.laws import Gamma
from bnphawkes.core.settings import Setting
from bnphawkes.priors.base import Prior
from bnphawkes.priors.room import NEW, Room, offer, patterns, tables


class CRF(Prior):
    """Each user has a CRP over tables, and a new table draws its pattern from a CRP shared by all."""

    concentration = Setting(Gamma(1.0, 0.2))
    user_concentration = Setting(Gamma(1.0, 0.2))
    exchangeable = True
    franchise = True

    @staticmethod
    def options(room: Room, settings: np.ndarray, user: int, time: float) -> None:
        concentration, user_concentration = settings
        for table in tables(room, user):
            offer(room, room.diners[table], room.dish[table], table)
        shared, total = patterns(room), concentration
        for pattern in shared:
            total += room.servings[pattern]
        for pattern in shared:
            offer(room, user_concentration / total * room.servings[pattern], pattern)
        offer(room, user_concentration / total * concentration, NEW)
