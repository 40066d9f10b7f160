"""Vectors, such as places or embeddings."""

import math
from typing import Any

import numpy as np

from bnphawkes.core.laws import Beta, LogNormal
from bnphawkes.core.settings import Setting
from bnphawkes.marks.base import Conjugate

LEAST_SPREAD = 1e-9  # Exact duplicates would drive it to zero, where rounding decides the clusters.


class Gaussian(Conjugate):
    """Each topic has its own mean and variance in each dimension, under a normal-inverse-gamma prior.

    In units of the data's standard deviation, a topic's precision is Gamma(strength, strength × spread)
    and its mean is Normal(0, variance × (1 - spread) / spread). So `spread` is the share of the
    variance that lies within topics, and `strength` says how alike their variances are.
    """

    spread = Setting(Beta(1.0, 1.0), high=1.0)
    strength = Setting(LogNormal(1.0, 1.0))
    dimensions = 2

    def adapt(self, values: np.ndarray) -> dict[str, np.ndarray]:
        varies = np.ptp(values, axis=0) > 0
        return {"centre": values.mean(axis=0), "scale": np.where(varies, values.std(axis=0), 1.0)}

    def statistics(self, values: np.ndarray) -> np.ndarray:
        standard = (values - self.adapted["centre"]) / self.adapted["scale"]
        return np.column_stack([np.ones(len(values)), standard, standard**2])

    def log_base(self, values: np.ndarray) -> np.ndarray:
        return np.full(len(values), -np.log(math.sqrt(2 * math.pi) * self.adapted["scale"]).sum())

    @staticmethod
    def log_marginal(statistics: np.ndarray, settings: np.ndarray) -> float:
        spread, strength = max(settings[0], LEAST_SPREAD), settings[1]
        count, size = statistics[0], len(statistics) // 2
        sums, squares = statistics[1 : 1 + size], statistics[1 + size :]
        weight, shape = spread / (1.0 - spread) + count, strength + count / 2
        # One logarithm serves several dimensions, since logarithms are most of the cost.
        log_rates, product, shrink = 0.0, 1.0, 1.0 / weight
        for axis in range(size):
            product *= strength * spread + 0.5 * max(squares[axis] - sums[axis] ** 2 * shrink, 0.0)
            if axis % 16 == 15 or axis == size - 1:
                log_rates, product = log_rates + math.log(product), 1.0
        return size * (math.lgamma(shape) - 0.5 * math.log(weight)) - shape * log_rates

    def predictive(self, statistics: np.ndarray, settings: np.ndarray) -> Any:
        import pyro.distributions as dist
        import torch

        spread, strength = max(settings[0], LEAST_SPREAD), settings[1]
        count, (sums, squares) = statistics[0], np.split(statistics[1:], 2)
        weight, shape = spread / (1.0 - spread) + count, strength + count / 2
        rate = strength * spread + 0.5 * (squares - sums**2 / weight)
        centre = self.adapted["centre"] + self.adapted["scale"] * sums / weight
        scale = self.adapted["scale"] * np.sqrt(rate / shape * (1 + 1 / weight))
        return dist.StudentT(*map(torch.as_tensor, (np.float64(2 * shape), centre, scale))).to_event(1)

    def draw(self, topic: np.ndarray, settings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        spread, strength = max(settings[0], LEAST_SPREAD), settings[1]
        size = (topic.max(initial=0) + 1, self.dimensions)
        deviation = rng.gamma(strength, 1 / (strength * spread), size) ** -0.5
        mean = rng.normal(0.0, deviation * math.sqrt((1 - spread) / spread))
        return self.adapted["centre"] + self.adapted["scale"] * rng.normal(mean[topic], deviation[topic])
