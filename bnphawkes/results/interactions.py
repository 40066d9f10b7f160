"""The result of fitting an interaction model. Plots and reports load matplotlib only when called."""

import os
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_count
from bnphawkes.diagnostics import Diagnosis, Residuals, to_datatree
from bnphawkes.interactions import diagnostics
from bnphawkes.interactions.communities import Communities
from bnphawkes.interactions.contacts import Contacts, with_later
from bnphawkes.interactions.forecast import InteractionForecast, forecast
from bnphawkes.interactions.link_prediction import predict_links
from bnphawkes.scoring.scores import Scores

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes


class InteractionPosterior(Communities):
    """Draws of the hidden communities, their summaries, and all that can be done with them.

    Intervals hold 90% of the posterior. Time is in the events' unit, or in days for dates.
    """

    @abstractmethod
    def _score(
        self,
        events: Events,
        contacts: Contacts,
        frozen: bool,
        starts: int,
        to_end: bool,
        progress: bool | None,
    ) -> Scores:
        """The scores of the contacts that follow those fitted, in their order."""

    @abstractmethod
    def _extended(self, events: Events, contacts: Contacts, progress: bool | None) -> Self: ...

    def score(
        self, later: Events, frozen: bool = False, *, starts: int = 4, progress: bool | None = None
    ) -> np.ndarray:
        """Each later row's log density given all before it, over all pairs of the earlier and later nodes.

        A row that is set aside scores 0. The arguments are those of `Posterior.score`.
        """
        return self.score_parts(later, frozen, starts=starts, progress=progress).total

    def score_parts(
        self, later: Events, frozen: bool = False, *, starts: int = 4, progress: bool | None = None
    ) -> Scores:
        """`score`, as a part for each row's `time` and pair and a part for its `marks`."""
        as_count(starts, "starts")
        events, contacts = with_later(self.contacts, self.events, later)
        parts, rows = np.zeros((2, len(later))), contacts.order[len(self.contacts) :] - len(self.events)
        if len(rows) == 0:
            return Scores(*parts)
        found = self._score(events, contacts, frozen, starts, later.end_given, progress)
        parts[:, rows] = found.time, found.marks
        return Scores(parts[0], parts[1], found.sampler_error)

    def update(self, later: Events, *, progress: bool | None = False) -> Self:
        """Absorb later events, whose rows follow the earlier ones. An error or Ctrl-C changes nothing."""
        events, contacts = with_later(self.contacts, self.events, later)
        if events is not self.events:
            updated = self._extended(events, contacts, progress)
            updated.earlier_naming = self.naming
            self.__dict__ = vars(updated)  # one step, which also drops every cached summary
        return self

    def forecast(self, horizon: Any, **options: Any) -> InteractionForecast:
        """Counts and simulated events over the next `horizon`. See `bnphawkes.interactions.forecast`."""
        return forecast(self, horizon, **options)

    def predict_links(self, horizon: Any, top: int = 100, *, new: bool = False) -> pd.DataFrame:
        """The `top` pairs by their `probability` of an event within `horizon`; if `new`, of their first."""
        return predict_links(self, horizon, top, new)

    def diagnose(self, *, replicas: int = 200, seed: int | None = 0) -> Diagnosis:
        """Whether the chains agree, and whether the model resembles the data."""
        return diagnostics.diagnose(self, replicas, seed)

    def residuals(self, seed: int | None = 0) -> Residuals:
        """Rescaled gaps within pairs, which are standard exponential if the model is right."""
        return diagnostics.residuals(self, seed)

    def to_datatree(self) -> "xr.DataTree":
        """The draws of label-free quantities, in ArviZ's schema."""
        return to_datatree(diagnostics.traces(self), self.events)

    def plot_graph(self, level: int | None = None, top: int = 400, ax: "Axes | None" = None) -> "Axes":
        """The `top` busiest nodes and their links, coloured by community."""
        from bnphawkes import plots

        return plots.graph(self, level, top, ax)

    plot = plot_graph

    def plot_blocks(
        self, value: str = "base_rate", level: int | None = None, top: int = 30, ax: "Axes | None" = None
    ) -> "Axes":
        """A column of `block_rates` as a matrix, for the `top` largest communities."""
        from bnphawkes import plots

        return plots.blocks(self, value, level, top, ax)

    def report(self, path: str | os.PathLike[str], title: str = "Communities") -> None:
        """Write one self-contained HTML page: the communities, their blocks, and diagnostics."""
        from bnphawkes.report import write_report

        write_report(self, path, title)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, the events included, to one file for `bnphawkes.load`."""
        from bnphawkes.saving.parts import INTERACTIONS, write_parts

        write_parts(self, INTERACTIONS, path)
