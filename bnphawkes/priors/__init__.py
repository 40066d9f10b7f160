"""Priors over patterns, and the interface for writing one."""

from bnphawkes.core.laws import Beta, Gamma, LogNormal
from bnphawkes.core.settings import Setting
from bnphawkes.priors.base import Prior
from bnphawkes.priors.checker import check
from bnphawkes.priors.crf import CRF
from bnphawkes.priors.crp import CRP
from bnphawkes.priors.features.base import FeaturePrior
from bnphawkes.priors.ibp import IBP, VanishingIBP
from bnphawkes.priors.nested import NestedCRF, NestedCRP
from bnphawkes.priors.pitman_yor import PitmanYor
from bnphawkes.priors.powered import Powered
from bnphawkes.priors.room import NEW, Room, offer, patterns, tables
from bnphawkes.priors.vanishing import Vanishing

__all__ = [
    "CRF",
    "CRP",
    "IBP",
    "NEW",
    "Beta",
    "FeaturePrior",
    "Gamma",
    "LogNormal",
    "NestedCRF",
    "NestedCRP",
    "PitmanYor",
    "Powered",
    "Prior",
    "Room",
    "Setting",
    "Vanishing",
    "VanishingIBP",
    "check",
    "offer",
    "patterns",
    "tables",
]
