"""The paper's synthetic data, with the processes that made them."""

from ceg.datasets.processes import PAPER_PROCESSES, Process, SelfCorrecting, SelfExciting

__all__ = ["PAPER_PROCESSES", "Process", "SelfCorrecting", "SelfExciting"]
