"""The posterior when each event has a pattern. A node's community is the pattern of most of its events."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.core.compiled import Generator
from bnphawkes.core.laws import Law
from bnphawkes.inference.chain import Moment
from bnphawkes.inference.chains import open_chain
from bnphawkes.inference.schedule import WARM_UP, Run
from bnphawkes.inference.streaming import catch_up
from bnphawkes.interactions.by_event.rates import PatternRates
from bnphawkes.interactions.by_event.stream import as_stream
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.network import Network
from bnphawkes.models.history import History
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.consensus import best_match, by_size, vote
from bnphawkes.posterior.features import HasFeatures
from bnphawkes.posterior.summary import describe_marks, sample_patterns, with_interval
from bnphawkes.progress import Tick, side_by_side
from bnphawkes.results.interactions import InteractionPosterior
from bnphawkes.scoring.scores import Scores, score_stream


class EventPosterior(InteractionPosterior, HasFeatures):
    runs: list[Run]

    @cached_property
    def stream(self) -> Stream:
        return as_stream(self.network)

    @property
    def input_rows(self) -> np.ndarray:
        """The input row of each event of `stream`."""
        return self.contacts.order

    @property
    def laws(self) -> dict[str, Law]:
        return self.stream.hyperparameters

    @cached_property
    def _voted(self) -> np.ndarray:
        """[event] its pattern, by the reference's labels."""
        return vote(self.reference.pattern, [history.pattern for history in self.draws])

    def votes(self) -> tuple[np.ndarray, np.ndarray]:
        return np.append(self.contacts.sender, self.contacts.receiver), np.tile(self._voted, 2)

    @cached_property
    def paths(self) -> np.ndarray:
        return self._paths_to(best_match(*self.votes())[0])

    @property
    def labels(self) -> np.ndarray:
        """Each row's pattern, numbered from the largest; -1 for a row that is set aside."""
        rows = np.full(len(self.events), -1)
        rows[self.contacts.order] = by_size(self._voted)
        return rows

    @cached_property
    def patterns(self) -> pd.DataFrame:
        """A row for each of `labels`: its size, its community, its marks, and what its events trigger."""
        labels = by_size(self._voted)
        voted = self._voted[np.unique(labels, return_index=True)[1]]
        table = {"size": np.bincount(labels), "community": self._community_of(voted.max() + 1, None)[voted]}
        table |= describe_marks(self.events.take(self.contacts.order), self.stream, labels)  # type: ignore[arg-type]
        weights = np.split(sample_patterns(self.stream, labels, self.draws)[1], 2, axis=-1)
        for name, samples in zip(("repetition", "reciprocity"), weights, strict=True):
            table |= with_interval(name, np.median(samples.sum(axis=-1), axis=0), samples.sum(axis=-1))
        return pd.DataFrame(table).rename_axis("pattern")

    def rates(self, draw: History, rng: Generator | None = None) -> PatternRates:
        return PatternRates(self.stream, self.contacts.receiver, draw, rng)

    def _network_of(self, events: Events, contacts: Contacts, *, grow: bool) -> Network:
        added = contacts.order[len(self.contacts) :]
        items = self.stream.items.extend(events.take(added), np.arange(len(added)), grow=grow)
        return replace(self.network, contacts=contacts, items=items)

    def _score(
        self,
        events: Events,
        contacts: Contacts,
        frozen: bool,
        starts: int,
        to_end: bool,
        progress: bool | None,
    ) -> Scores:
        stream = as_stream(self._network_of(events, contacts, grow=False))
        return score_stream(self.runs, self.stream, stream, self.options, frozen, starts, to_end, progress)

    def _extended(self, events: Events, contacts: Contacts, progress: bool | None) -> Self:
        network = self._network_of(events, contacts, grow=True)
        stream = as_stream(network)

        def job(run: Run, tick: Tick) -> Run:
            # New nodes and words change the probability of the events that were already seen.
            state = replace(run.state, present=Moment.end_of(self.stream))
            before, after = (open_chain(own, state, 1, tick).log_joint() for own in (self.stream, stream))
            return catch_up(
                stream, replace(state, log_evidence=state.log_evidence + after - before), self.options, tick
            )

        total = len(self.runs) * (WARM_UP + self.options.draws + 1) * len(stream)
        runs = side_by_side([partial(job, run) for run in self.runs], "Updating", total, progress)
        return type(self)(events, network, self.options, runs)
