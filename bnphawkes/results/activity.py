"""The result of fitting an activity model. What each method needs is loaded only when it is called."""

import os
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bnphawkes.core import Events
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.updating import advance, with_later

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr
    from matplotlib.axes import Axes

    from bnphawkes.diagnostics import Diagnosis, Residuals
    from bnphawkes.forecasting import Forecast
    from bnphawkes.scoring.scores import Scores


class Posterior(Patterns):
    """Draws of the hidden patterns, and summaries of them. Rows are in the input's order.

    Intervals hold 90% of the posterior. Time is in the events' unit, or in days for dates.
    """

    def plot_timeline(self, top: int = 20, ax: "Axes | None" = None) -> "Axes":
        """When each of the `top` largest patterns was active."""
        from bnphawkes import plots

        return plots.timeline(self, top, ax)

    plot = plot_timeline

    def plot_kernels(self, top: int = 8, ax: "Axes | None" = None) -> "Axes":
        """How many events an event of each pattern triggers, and how soon."""
        from bnphawkes import plots

        return plots.kernels(self, top, ax)

    def plot_tree(self, top: int = 25, ax: "Axes | None" = None) -> "Axes":
        """The paths to the `top` largest patterns, with each node's own top words."""
        from bnphawkes import plots

        return plots.tree(self, top, ax)

    def plot_user_shares(self, users: int = 20, top: int = 10, ax: "Axes | None" = None) -> "Axes":
        """The mix of patterns of the busiest `users`."""
        from bnphawkes import plots

        return plots.user_shares(self, users, top, ax)

    def plot_residuals(self, seed: int | None = 0, ax: "Axes | None" = None) -> "Axes":
        """The Q-Q plot of `residuals`."""
        from bnphawkes import plots

        return plots.residuals(self.residuals(seed), ax)

    def plot_forecast(self, forecast: "Forecast", ax: "Axes | None" = None) -> "Axes":
        """The running count of recent events, and how `forecast` continues it."""
        from bnphawkes import plots

        return plots.forecast(self, forecast, ax)

    def score(
        self, later: Events, frozen: bool = False, *, starts: int = 4, progress: bool | None = None
    ) -> np.ndarray:
        """Each later row's log density given all that came before it, in the data's units.

        Args:
            later: Events that follow those fitted. If it was given an `end`, the quiet time before that
                counts towards its last event.
            frozen: Keep rates, weights, topics and seating as training left them. Events still excite.
            starts: How many draws of each chain to predict from.
        """
        return self.score_parts(later, frozen, starts=starts, progress=progress).total

    def score_parts(
        self, later: Events, frozen: bool = False, *, starts: int = 4, progress: bool | None = None
    ) -> "Scores":
        """`score`, as a part for each row's `time` and user and a part for its `marks`."""
        from bnphawkes.scoring.scores import score

        return score(self, later, frozen, starts, progress)

    def update(self, later: Events, *, progress: bool | None = False) -> Self:
        """Absorb later events, whose rows follow the earlier ones. An error or Ctrl-C changes nothing."""
        events, stream = with_later(self, later, grow=True)
        if events is self.events:
            return self
        unread = self._earlier_naming and "naming" not in vars(self)
        naming = self._earlier_naming if unread else self.naming
        live, self._live = self._live, []
        stream, options, feed, live = advance(self, events, stream, live, progress)
        updated = type(self)(events, stream, options, [], feed)
        updated._live, updated._earlier_naming = live, naming
        self.__dict__ = vars(updated)  # one step, which also drops every cached summary
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, the events included, to one file for `bnphawkes.load`."""
        from bnphawkes.saving.parts import ACTIVITY, write_parts

        write_parts(self, ACTIVITY, path)

    def report(self, path: str | os.PathLike[str], title: str = "Patterns") -> None:
        """Write one self-contained HTML page: the patterns, their timelines and kernels, and diagnostics."""
        from bnphawkes.report import write_report

        write_report(self, path, title)

    def forecast(self, horizon: Any, **options: Any) -> "Forecast":
        """Counts and simulated events over the next `horizon`. See `bnphawkes.forecasting.forecast`."""
        from bnphawkes.forecasting import forecast

        return forecast(self, horizon, **options)

    def cascades(self) -> "nx.DiGraph":
        """A forest of the input's rows, with an edge from its most likely parent to each triggered one."""
        from bnphawkes.posterior.parents import cascade_forest

        return cascade_forest(self)

    def diagnose(self, *, replicas: int = 200, seed: int | None = 0) -> "Diagnosis":
        """Whether the chains agree, and whether the model resembles the data."""
        from bnphawkes.diagnostics import diagnose

        return diagnose(self, replicas=replicas, seed=seed)

    def residuals(self, seed: int | None = 0) -> "Residuals":
        """Gaps rescaled by the intensity, which are standard exponential if the model is right."""
        from bnphawkes.diagnostics import residuals

        return residuals(self, seed)

    def to_datatree(self) -> "xr.DataTree":
        """The draws of label-free quantities, in ArviZ's schema."""
        from bnphawkes.diagnostics import convergence, to_datatree

        return to_datatree(convergence.traces(self), self.events)
