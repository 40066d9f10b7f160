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
    returns_total = True
    franchise = True

    @staticmethod
    def options(room: Room, settings: np.ndarray, user: int, time: float) -> float:
        concentration, user_concentration = settings
        total = user_concentration
        for table in tables(room, user):
            offer(room, room.diners[table], room.dish[table], table)
            total += room.diners[table]
        per_table = user_concentration / (room.n_tables[room.restaurant] + concentration)
        for pattern in patterns(room):
            offer(room, per_table * room.servings[pattern], pattern)
        offer(room, per_table * concentration, NEW)
        return total
