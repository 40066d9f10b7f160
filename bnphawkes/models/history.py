"""One value of all the latent variables."""

from dataclasses import dataclass

import numpy as np

from bnphawkes.priors.features.buffet import Buffet, padded_sets, serve_all
from bnphawkes.priors.seating import EXOGENOUS


@dataclass(frozen=True)
class History:
    """A latent history of a stream, in the stream's order. Labels are positive and otherwise arbitrary."""

    cause: np.ndarray  # [event] EXOGENOUS, or the decay through which it was triggered
    path: np.ndarray  # [event, level] its pattern is the last node; no label serves two levels
    table: np.ndarray  # [event, level] for exogenous events under a franchise; else no columns
    level: np.ndarray  # [item] which topic on its event's path it came from; empty under a flat prior
    hyperparameters: np.ndarray  # in the order of `Stream.hyperparameters`

    @property
    def pattern(self) -> np.ndarray:
        return self.path[:, -1]


@dataclass(frozen=True)
class FeatureHistory(History):
    """Under a feature prior. Patterns and features are each numbered from 1, with no gaps."""

    sets: np.ndarray  # [pattern, place] its features, ascending and then padded with 0
    source: np.ndarray  # [item] the feature that it came from, or 0 if its event has none
    receiver_source: np.ndarray  # [event] the same for an exogenous event's receiver; empty without pairs

    @classmethod
    def of(
        cls, plain: History, buffet: Buffet, source: np.ndarray, receiver_source: np.ndarray
    ) -> "FeatureHistory":
        """From a history with the buffet's own labels."""
        patterns, path = np.unique(np.append(plain.path, 0), return_inverse=True)
        sets = padded_sets(buffet, patterns)
        number = np.zeros(sets.max(initial=0) + 1, np.min_scalar_type(-sets.max(initial=0) - 2))
        number[sets] = compact(sets)
        members = vars(plain) | {"path": path[:-1, None].astype(np.int32)}
        return cls(
            **members, sets=number[sets], source=number[source], receiver_source=number[receiver_source]
        )

    def memberships(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of an event and a feature that it has, in the order of the events."""
        sets = self.sets[self.pattern]
        event, place = np.nonzero(sets)
        return event, sets[event, place]

    def serve(self, buffet: Buffet) -> None:
        """Seat the exogenous events in an empty buffet, which takes this history's labels."""
        serve_all(buffet, self.sets.astype(np.int32), self.pattern[self.cause == EXOGENOUS].astype(np.int32))


@dataclass(frozen=True)
class PoweredHistory(History):
    """Under the powered process, with the rates that it samples."""

    weights: np.ndarray  # [pattern, decay] in the order of the labels
    base_rates: np.ndarray  # [account] zero for those that have had no event


def compact(labels: np.ndarray) -> np.ndarray:
    """The same partition, labelled from 0 with no gaps."""
    used = np.zeros(labels.max(initial=0) + 1, np.int32)
    used[labels] = 1
    return (np.cumsum(used, dtype=np.int32) - 1)[labels]
