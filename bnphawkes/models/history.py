"""One value of all the latent variables."""

from dataclasses import dataclass

import numpy as np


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


def compact(labels: np.ndarray) -> np.ndarray:
    """The same partition, labelled from 0 with no gaps."""
    used = np.zeros(labels.max(initial=0) + 1, np.int32)
    used[labels] = 1
    return (np.cumsum(used, dtype=np.int32) - 1)[labels]
