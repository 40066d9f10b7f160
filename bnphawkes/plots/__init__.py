"""Plots of a posterior. Each returns matplotlib axes."""

from bnphawkes.plots.blocks import blocks
from bnphawkes.plots.forecast import forecast
from bnphawkes.plots.graph import graph
from bnphawkes.plots.kernels import kernels
from bnphawkes.plots.residuals import residuals
from bnphawkes.plots.shares import user_shares
from bnphawkes.plots.timeline import timeline
from bnphawkes.plots.tree import tree
from bnphawkes.plots.vanishing import vanishing

__all__ = [
    "blocks",
    "forecast",
    "graph",
    "kernels",
    "residuals",
    "timeline",
    "tree",
    "user_shares",
    "vanishing",
]
