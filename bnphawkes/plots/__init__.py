"""Plots of a posterior. Each returns matplotlib axes."""

from bnphawkes.plots.kernels import kernels
from bnphawkes.plots.shares import user_shares
from bnphawkes.plots.timeline import timeline
from bnphawkes.plots.tree import tree
from bnphawkes.plots.vanishing import vanishing

__all__ = ["kernels", "timeline", "tree", "user_shares", "vanishing"]
