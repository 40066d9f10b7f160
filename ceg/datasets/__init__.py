"""The paper's synthetic data, with the processes that made them."""

from ceg.datasets.pictures import t_cifar, t_mnist
from ceg.datasets.processes import PAPER_PROCESSES, Process, SelfCorrecting, SelfExciting
from ceg.datasets.spatial import RandomGenerator

__all__ = [
    "PAPER_PROCESSES",
    "Process",
    "RandomGenerator",
    "SelfCorrecting",
    "SelfExciting",
    "t_cifar",
    "t_mnist",
]
