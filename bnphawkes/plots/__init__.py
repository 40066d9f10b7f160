"""Plots of a posterior. Each returns matplotlib axes."""

from bnphawkes.plots.kernels import kernels
from bnphawkes.plots.shares import user_shares
from bnphawkes.plots.timeline import timeline
from bnphawkes.plots.tree import tree

__all__ = ["kernels", "timeline", "tree", "user_shares"]
