"""What every mark of continuous features shares: standard units, and the way back from them."""

import math
from typing import Any

import numpy as np

from bnphawkes.core import Events, InputError
from ceg.marks.base import Mark

SMALLEST_SCALE = 3e-4  # In standard deviations. Repeated values would otherwise have infinite density.


class Points(Mark):
    """The events' `features`, flattened, with each column moved to mean 0 and spread 1.

    The facts `low` and `high` are the training range, in the data's units.
    """

    role = "features"

    def learn(self, events: Events) -> dict[str, Any]:
        points = _rows(events)
        points = points[~np.isnan(points).any(axis=1)]
        if not len(points):
            raise InputError("every event lacks one of its features; read the events without the empty ones")
        return {
            "shape": list(np.asarray(events.features).shape[1:]),
            "names": list(events.feature_names),
            "mean": points.mean(axis=0),
            "spread": np.where(np.ptp(points, axis=0) > 0.0, points.std(axis=0), 1.0),
            "low": points.min(axis=0),
            "high": points.max(axis=0),
        }

    def encode(self, events: Events, training: bool) -> np.ndarray:
        return self.standard(_rows(events))

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        points = self.confined(values[:, : self.dimensions] * self.facts["spread"] + self.facts["mean"])
        return {
            "features": points.reshape(-1, *self.facts["shape"]),
            "feature_names": tuple(self.facts["names"]),
        }

    def confined(self, points: np.ndarray) -> np.ndarray:
        """Generated points, in the data's units, moved to where they are allowed."""
        return np.clip(points, self.facts["low"], self.facts["high"])

    def standard(self, points: np.ndarray) -> np.ndarray:
        """From the data's units to standard ones."""
        return (points - self.facts["mean"]) / self.facts["spread"]

    @property
    def dimensions(self) -> int:
        return len(self.facts["mean"])

    @property
    def limits(self) -> np.ndarray:
        """`low` and `high` in standard units."""
        return self.standard(np.array([self.facts["low"], self.facts["high"]]))

    @property
    def log_jacobian(self) -> float:
        """What takes a log density from standard units to the data's."""
        return -float(np.log(self.facts["spread"]).sum())


def _rows(events: Events) -> np.ndarray:
    features = np.asarray(events.features)
    return features.reshape(len(events), math.prod(features.shape[1:]))
