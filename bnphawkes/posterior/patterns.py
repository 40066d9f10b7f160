"""The draws of an activity fit, and the patterns that they vote for."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.laws import Law
from bnphawkes.inference import streaming
from bnphawkes.inference.chain import Chain
from bnphawkes.inference.schedule import Options, Run
from bnphawkes.inference.streaming import Feed
from bnphawkes.models.history import compact
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.stream import Stream
from bnphawkes.posterior import structure
from bnphawkes.posterior.consensus import by_size, vote
from bnphawkes.posterior.dormancy import return_curve, revival_share
from bnphawkes.posterior.features import HasFeatures
from bnphawkes.posterior.naming import Naming
from bnphawkes.posterior.sampled import Sampled
from bnphawkes.posterior.summary import pattern_table, sample_patterns
from bnphawkes.priors.seating import EXOGENOUS

if TYPE_CHECKING:
    import networkx as nx


class Patterns(Sampled, HasFeatures):
    """Draws of the hidden patterns, and summaries of them. `Posterior` adds what needs a higher layer."""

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
    def laws(self) -> dict[str, Law]:
        return self.stream.hyperparameters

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

    def labels_at(self, level: int) -> np.ndarray:
        """Each row's node at a level of a nested prior. Level 1 is the top, and the last gives `labels`."""
        return structure.labels_at(self, level)

    def user_shares(self) -> pd.DataFrame:
        """The `events` and `share` of each (user, pattern) that occurs, the busiest users first."""
        return structure.user_shares(self)

    def tree(self) -> "nx.DiGraph":
        """Nodes `(level, label)` under the root `(0, 0)`, each with its `size` and its own `top_words`."""
        return structure.tree(self)

    def return_curve(self) -> pd.DataFrame:
        """The `probability` that a pattern has another event, against the time it has been `dormant`."""
        return return_curve(self.stream, self.draws)

    @property
    def revival_share(self) -> float:
        """The share of events that revive a pattern whose excitation had died away."""
        return revival_share(self.stream, self.draws)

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
