"""A chain under a feature prior. It keeps one history, and `particles` sets are proposed for an event."""

import numpy as np
from scipy.special import gammaln

from bnphawkes.core.counts import COUNT, empty_counts
from bnphawkes.inference.chain import Chain
from bnphawkes.inference.features.choice import empty_choice
from bnphawkes.inference.features.filter import filter_sets, restore_sets
from bnphawkes.inference.features.gibbs import sweep_sets
from bnphawkes.inference.features.split_merge import empty_takers, split_and_merge_features
from bnphawkes.inference.features.tray import Tray, log_unlearned
from bnphawkes.inference.forest import grow_forest, sort_by_channel
from bnphawkes.inference.hyperparameters import Hyperparameters
from bnphawkes.inference.moves import chunks
from bnphawkes.inference.traces import rewind
from bnphawkes.models.history import FeatureHistory, History
from bnphawkes.models.stream import Stream
from bnphawkes.priors.features.base import FeaturePrior
from bnphawkes.priors.features.buffet import MOST_FEATURES, log_probability
from bnphawkes.priors.seating import EXOGENOUS


class FeatureHyperparameters(Hyperparameters):
    """Here the topics are the features, and the seating is the buffet's."""

    def __init__(self, stream: Stream, tray: Tray, values: np.ndarray) -> None:
        self.tray = tray
        super().__init__(stream, tray.space, values)

    def _write_receiver_smoothing(self, value: float) -> None:
        self.tray.receiver_smoothing = value

    def _nodes(self) -> np.ndarray:
        features = self.tray.buffet.features
        return features.order[: features.n_open]

    def _seating(self) -> float:
        tray, total = self.tray, log_probability(self.tray.buffet)
        if len(tray.receiver):
            counts, each = tray.received.slots[:, COUNT], tray.receiver_smoothing
            mass = each * len(self.space.room.user_state)
            total += (gammaln(counts[counts > 0] + each) - gammaln(each)).sum()
            total -= (gammaln(tray.n_received[self._nodes()] + mass) - gammaln(mass)).sum()
        return total

    def _vectors(self) -> float:
        """The settings of vectors also govern those that are noise."""
        return super()._vectors() + (log_unlearned(self.tray) if len(self.space.topics.joined) else 0.0)

    def _levels(self) -> float:
        return 0.0 if len(self.space.topics.joined) else log_unlearned(self.tray)


class FeatureChain(Chain):
    def _load(self, history: History) -> None:
        space, stream, capacity = self.space, self.stream, self.capacity
        prior: FeaturePrior = stream.model.prior  # type: ignore[assignment]
        receiver = stream.pairs.receiver if stream.pairs else np.zeros(0, np.int32)
        space.room.receiver = receiver[:0]  # here the features draw them, not the patterns
        n_items, n_topics = capacity.items + len(receiver), prior.most_topics(capacity.events)
        self.tray = tray = Tray(
            space=space,
            buffet=prior.open_buffet(capacity.events, space.room.settings[0]),
            receiver=receiver,
            received=empty_counts(np.bincount(receiver, minlength=capacity.users * (len(receiver) > 0))),
            weights=np.zeros(MOST_FEATURES),
            **{name: np.zeros(n_topics, np.int32) for name in ("n_sourced", "n_received")},
            **{name: np.zeros(n_items + 2, np.int32) for name in ("source", "held", "old_source")},
        )
        self.choice = empty_choice(tray)
        self.takers = empty_takers(self.choice, self.forest)
        self.hyperparameters = FeatureHyperparameters(stream, tray, history.hyperparameters)
        if isinstance(history, FeatureHistory):
            n_events = len(history.cause)
            history.serve(tray.buffet)
            space.rates.cause[:n_events], space.room.path[:n_events] = history.cause, history.path
            tray.source[: len(history.source)] = history.source
            tray.source[::-1][: len(history.receiver_source)] = history.receiver_source
            restore_sets(tray, n_events)

    def _advance(self, stop: int) -> None:
        self.reweigh(filter_sets(self.choice, stop, self.particles.capacity, self.rng))

    def _move_once(self) -> None:
        space, n_events = self.space, self.n_events
        sort_by_channel(space, self.forest)
        grow_forest(space, self.forest, self.rng)
        if not self.tray.buffet.vanishes:
            for first, stop in chunks(n_events, self.tick):
                split_and_merge_features(self.takers, (stop - first) / n_events, self.rng)
        rewind(space.traces)
        for first, stop in chunks(n_events, self.tick, counted=True):
            sweep_sets(self.choice, self.forest, first, stop, self.rng)

    def history(self) -> FeatureHistory:
        tray, plain = self.tray, super().history()
        drew = (plain.cause == EXOGENOUS)[: len(tray.receiver)]
        source = tray.source[: self.space.topics.start[self.n_events]]
        return FeatureHistory.of(plain, tray.buffet, source, tray.source[::-1][: len(drew)] * drew)
