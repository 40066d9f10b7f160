"""The vanishing prior of the Dirichlet-Hawkes process."""

import numpy as np

from bnphawkes.priors.base import Prior
from bnphawkes.priors.room import NEW, Room, offer


class Vanishing(Prior):
    """Every exogenous event opens a new pattern, so one whose excitation has died never returns."""

    exchangeable = True
    vanishes = True

    @staticmethod
    def options(room: Room, settings: np.ndarray, user: int, time: float) -> None:
        offer(room, 1.0, NEW)
