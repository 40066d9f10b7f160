"""The Indian buffet process, and its vanishing form."""

import numpy as np

from bnphawkes.core.laws import Gamma
from bnphawkes.core.settings import Setting
from bnphawkes.priors.features.base import FeaturePrior


class IBP(FeaturePrior):
    """An exogenous event takes popular features, and a few new ones: `concentration` in all, on average."""

    concentration = Setting(Gamma(2.0, 1.0))

    @staticmethod
    def chance(settings: np.ndarray, takers: int, seated: int) -> float:
        return takers / (seated + 1)

    @staticmethod
    def novelty(settings: np.ndarray, seated: int) -> float:
        return settings[0] / (seated + 1)


class VanishingIBP(FeaturePrior):
    """An exogenous event takes only new features, so one whose excitation has died never returns."""

    concentration = Setting(Gamma(2.0, 1.0))

    @staticmethod
    def chance(settings: np.ndarray, takers: int, seated: int) -> float:
        return 0.0

    @staticmethod
    def novelty(settings: np.ndarray, seated: int) -> float:
        return settings[0]
