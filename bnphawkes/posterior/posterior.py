"""The result of a fit."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

import bnphawkes
from bnphawkes.core import Events, InputError
from bnphawkes.inference import streaming
from bnphawkes.inference.chain import Chain
from bnphawkes.inference.schedule import Options, Run
from bnphawkes.inference.streaming import Feed
from bnphawkes.models.history import History, compact
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.stream import Stream
from bnphawkes.posterior import structure
from bnphawkes.posterior.consensus import by_size, vote
from bnphawkes.posterior.dormancy import return_curve, revival_share
from bnphawkes.posterior.features import HasFeatures
from bnphawkes.posterior.naming import Naming
from bnphawkes.posterior.summary import INTERVAL, pattern_table, sample_patterns
from bnphawkes.posterior.updating import advance, with_later
from bnphawkes.priors.seating import EXOGENOUS

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr
    from matplotlib.axes import Axes

    from bnphawkes.diagnostics import Diagnosis, Residuals
    from bnphawkes.forecasting import Forecast
    from bnphawkes.scoring.scores import Scores


class Posterior(HasFeatures):
    """Draws of the hidden patterns, and summaries of them. Rows are in the input's order.

    Intervals hold 90% of the posterior. Time is in the events' unit, or in days for dates.
    """

    def __init__(
        self, events: Events, stream: Stream, options: Options, runs: list[Run], feed: Feed | None = None
    ) -> None:
        """With a `feed` and no `runs`, the draws are made when they are first needed."""
        self.events, self.stream, self.options = events, stream, options
        self.feed, self._runs = feed or Feed.after(runs, stream), runs
        self._live: list[Chain] = []  # kept between updates, for speed alone
        self._earlier_naming: Naming | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_live": []}

    @property
    def runs(self) -> list[Run]:
        """What each chain drew, given all the events absorbed."""
        if not self._runs:
            self._runs = streaming.draw(self.feed, self.stream, self.options, self._live)
        return self._runs

    @property
    def model(self) -> HawkesMixture:
        return self.stream.model

    @property
    def draws(self) -> list[History]:
        """Every chain's latent histories, in the order of `stream`."""
        return [history for run in self.runs for history in run.draws]

    @property
    def log_evidence(self) -> float:
        """The log of an unbiased estimate of the evidence, and so a stochastic lower bound on its log."""
        logs = [run.state.log_evidence for run in self.runs]
        return float(np.logaddexp.reduce(logs) - np.log(len(logs)))

    @cached_property
    def reference(self) -> History:
        """The draw that the others are aligned to: the last of the chain that fits best."""
        return max(
            self.runs, key=lambda run: np.nan_to_num(run.log_joint.mean(), nan=run.state.log_evidence)
        ).draws[-1]

    @cached_property
    def naming(self) -> Naming:
        voted = vote(self.reference.pattern, [history.pattern for history in self.draws])
        groups = self.in_input_order(by_size(voted))
        return self._earlier_naming.followed_by(groups) if self._earlier_naming else Naming.first(groups)

    @cached_property
    def stream_labels(self) -> np.ndarray:
        """`labels` in the order of `stream`."""
        return self.naming.labels[self.stream.order]

    @property
    def labels(self) -> np.ndarray:
        """Each row's pattern, by the draws' vote. A fit numbers them from the largest; updates keep ids."""
        return self.naming.labels.copy()

    @property
    def provisional_labels(self) -> np.ndarray:
        """`labels` by one chain's present history, which after an update is quick. A new pattern has -1."""
        if self._runs or self._earlier_naming is None:
            return self.labels
        history = streaming.states_now(self.feed, self.stream, self.options, self._live)[0].history
        return self._earlier_naming.inherited(self.in_input_order(history.pattern))

    @property
    def changes(self) -> pd.DataFrame:
        """The `events` that updates took from the id `before` to the id `after` since ids were read."""
        return self.naming.changes()

    @cached_property
    def p_exogenous(self) -> np.ndarray:
        """The probability that no earlier event triggered each row."""
        draws = self.draws
        return self.in_input_order(np.sum([h.cause == EXOGENOUS for h in draws], axis=0) / len(draws))

    def coclustering(self, rows: Any = None, level: int | None = None) -> np.ndarray:
        """[row, row] the probability of sharing a pattern, or under a nested prior a node at `level`."""
        try:
            positions = self.in_input_order(np.arange(len(self.stream)))[
                slice(None) if rows is None else np.asarray(rows)
            ]
        except IndexError as error:
            raise InputError(f"rows must be row numbers or a mask: {error}.") from None
        if positions.ndim != 1 or len(positions) > MAX_COCLUSTERED:
            raise InputError(f"rows must list at most {MAX_COCLUSTERED:,} rows.")
        shared, column = np.zeros((len(positions), len(positions))), self.check_level(level) - 1
        for history in self.draws:
            nodes = history.path[positions, column]
            shared += nodes[:, None] == nodes
        return shared / len(self.draws)

    @cached_property
    def pattern_samples(self) -> tuple[np.ndarray, np.ndarray]:
        """Sizes [draw, pattern] and kernel weights [sample, pattern, decay], in the order of the labels."""
        return sample_patterns(self.stream, compact(self.stream_labels), self.draws)

    @cached_property
    def patterns(self) -> pd.DataFrame:
        """A row for each pattern: its size, top words, branching ratio, time scale, first and last event."""
        p_exogenous = self.p_exogenous[self.stream.order]
        return pattern_table(self.events, self.stream, self.stream_labels, p_exogenous, *self.pattern_samples)

    @property
    def branching_ratio(self) -> float:
        """The expected number of events that an event triggers, averaged over the events."""
        return float(np.average(self.patterns["branching_ratio"], weights=self.patterns["size"]))

    @property
    def hyperparameters(self) -> pd.DataFrame:
        """The median and interval of each hyperparameter."""
        values = np.array([history.hyperparameters for history in self.draws])
        quantiles = np.quantile(values, (0.5, *INTERVAL), axis=0, method="nearest").T
        return pd.DataFrame(quantiles, list(self.stream.hyperparameters), ["median", "low", "high"])

    def labels_at(self, level: int) -> np.ndarray:
        """Each row's node at a level of a nested prior. Level 1 is the top, and the last gives `labels`."""
        return structure.labels_at(self, level)

    def user_shares(self) -> pd.DataFrame:
        """The `events` and `share` of each (user, pattern) that occurs, the busiest users first."""
        return structure.user_shares(self)

    def tree(self) -> "nx.DiGraph":
        """Nodes `(level, label)` under the root `(0, 0)`, each with its `size` and its own `top_words`."""
        return structure.tree(self)

    def plot_timeline(self, top: int = 20, ax: "Axes | None" = None) -> "Axes":
        """When each of the `top` largest patterns was active."""
        return bnphawkes.plots.timeline(self, top, ax)

    plot = plot_timeline

    def plot_kernels(self, top: int = 8, ax: "Axes | None" = None) -> "Axes":
        """How many events an event of each pattern triggers, and how soon."""
        return bnphawkes.plots.kernels(self, top, ax)

    def plot_tree(self, top: int = 25, ax: "Axes | None" = None) -> "Axes":
        """The paths to the `top` largest patterns, with each node's own top words."""
        return bnphawkes.plots.tree(self, top, ax)

    def plot_user_shares(self, users: int = 20, top: int = 10, ax: "Axes | None" = None) -> "Axes":
        """The mix of patterns of the busiest `users`."""
        return bnphawkes.plots.user_shares(self, users, top, ax)

    def plot_residuals(self, seed: int | None = 0, ax: "Axes | None" = None) -> "Axes":
        """The Q-Q plot of `residuals`."""
        return bnphawkes.plots.residuals(self.residuals(seed), ax)

    def plot_forecast(self, forecast: "Forecast", ax: "Axes | None" = None) -> "Axes":
        """The running count of recent events, and how `forecast` continues it."""
        return bnphawkes.plots.forecast(self, forecast, ax)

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
        updated = Posterior(events, stream, options, [], feed)
        updated._live, updated._earlier_naming = live, naming
        self.__dict__ = vars(updated)  # one step, which also drops every cached summary
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, the events included, to one file for `bnphawkes.load`."""
        from bnphawkes.posterior.storage import save

        save(self, path)

    def return_curve(self) -> pd.DataFrame:
        """The `probability` that a pattern has another event, against the time it has been `dormant`."""
        return return_curve(self.stream, self.draws)

    @property
    def revival_share(self) -> float:
        """The share of events that revive a pattern whose excitation had died away."""
        return revival_share(self.stream, self.draws)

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

    @property
    def input_rows(self) -> np.ndarray:
        """The input row of each event of `stream`."""
        return self.stream.order

    def in_input_order(self, values: np.ndarray) -> np.ndarray:
        """One value for each event of `stream`, rearranged to follow the input's rows."""
        rows = np.empty_like(values)
        rows[self.stream.order] = values
        return rows

    def check_level(self, level: int | None) -> int:
        depth = self.model.prior.depth
        if level is not None and level not in range(1, depth + 1):
            raise InputError(f"level must be from 1 to the prior's depth, {depth}, not {level!r}.")
        return depth if level is None else level

    def __repr__(self) -> str:
        table = self.patterns
        shown = table.filter(regex="^(size|top_.*|mean_.*|branching_ratio|time_scale)$").head(10)
        return (
            f"Posterior of {self.model.prior!r}: {len(table):,} patterns in {len(self.stream):,} events, "
            f"{self.p_exogenous.mean():.0%} exogenous, log evidence {self.log_evidence:,.1f}\n"
            + shown.to_string(float_format="{:.3g}".format, max_colwidth=50)
            + (f"\n... and {len(table) - len(shown):,} more" if len(table) > len(shown) else "")
        )


MAX_COCLUSTERED = 20_000
