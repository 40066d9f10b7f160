"""The paper's three-dimensional data: times and places from a generator whose weights are random.

    (log gap, x, y) = centre(h) + factor(h) z        z ~ N(0, I)        h ← tanh(W h + U event)

The factor is triangular, so the generator can be inverted, and its likelihood is exact.
"""

import math

import numpy as np
from scipy.special import log_ndtr

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count, as_generator, as_number
from ceg.checks import as_events
from ceg.scoring import Score

HIDDEN = 16
SPREADS = np.array([0.7, 0.4, 0.4])


class RandomGenerator:
    """`seed` picks the weights. A sequence has about one event in each unit of time."""

    def __init__(self, seed: int = 0, horizon: float = 150.0) -> None:
        rng, self.horizon = as_generator(seed), as_number(horizon, "horizon")
        self.recurrent = rng.normal(0.0, 0.8 / math.sqrt(HIDDEN), (HIDDEN, HIDDEN))
        self.reading = rng.normal(0.0, 1.0 / math.sqrt(3), (3, HIDDEN))
        self.writing = rng.normal(0.0, 1.0 / math.sqrt(HIDDEN), (HIDDEN, 4, 3))

    def simulate(self, n_sequences: int = 1000, *, seed: int | None = None) -> Events:
        """Independent sequences from time 0 to the horizon, with the features x and y."""
        rng, count = as_generator(seed), as_count(n_sequences, "n_sequences")
        state, now, steps = np.zeros((count, HIDDEN)), np.zeros(count), []
        while now.min() <= self.horizon:
            centre, factor = self._law(state)
            event = centre + (factor @ rng.standard_normal((count, 3, 1)))[..., 0]
            state, now = self._advance(state, event), now + np.exp(event[:, 0])
            steps.append(np.column_stack([now, event[:, 1:]]))
        drawn = np.stack(steps, axis=1)
        sequence, step = np.nonzero(drawn[..., 0] <= self.horizon)
        return Events.from_arrays(
            drawn[sequence, step, 0],
            features=drawn[sequence, step, 1:],
            feature_names=["x", "y"],
            sequence=sequence,
            sequence_names=np.arange(count),
            start=0,
            end=self.horizon,
        )

    def score(self, events: Events) -> Score:
        """The true log-likelihood, in the form that models give theirs."""
        return self._replay(events)[0]

    def residuals(self, events: Events) -> np.ndarray:
        """The rescaled gap before each row, which is unit exponential."""
        return self._replay(events)[1]

    def _replay(self, events: Events) -> tuple[Score, np.ndarray]:
        places = np.asarray(as_events(events, "events").features)
        if places.shape[1:] != (2,):
            raise InputError("this generator scores events that have two features")
        order = np.lexsort((events.time, events.sequence))
        position = np.arange(len(order)) - np.searchsorted(events.sequence[order], events.sequence[order])
        state, latest = np.zeros((len(events.start), HIDDEN)), events.start.copy()
        terms, spent = np.empty((len(events), 3)), np.empty(len(events))
        for step in range(position.max(initial=-1) + 1):
            rows = order[position == step]
            own = events.sequence[rows]
            event = np.column_stack([np.log(events.time[rows] - latest[own]), places[rows]])
            centre, factor = self._law(state[own])
            z = np.linalg.solve(factor, (event - centre)[..., None])[..., 0]
            terms[rows] = -(z**2) / 2 - np.log(math.sqrt(2 * math.pi) * factor.diagonal(0, 1, 2))
            terms[rows, 0] -= event[:, 0]  # From the log gap's density to the gap's
            spent[rows] = -log_ndtr(-z[:, 0])
            state[own], latest[own] = self._advance(state[own], event), events.time[rows]
        centre, factor = self._law(state)
        with np.errstate(divide="ignore"):
            survival = log_ndtr((centre[:, 0] - np.log(events.end - latest)) / factor[:, 0, 0])
        return Score(terms[:, 0], terms[:, 1:].sum(axis=1), survival, events), spent

    def log_likelihood(self, events: Events) -> float:
        """Nats per event, over the whole window."""
        return self.score(events).mean()

    def _law(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        output = np.tensordot(state, self.writing, 1)
        centre, raw = output[:, 0] * SPREADS[::-1] - [0.3, 0.0, 0.0], output[:, 1:] / 2
        return centre, SPREADS[:, None] * (np.tril(raw, -1) + np.eye(3) * np.exp(raw))

    def _advance(self, state: np.ndarray, event: np.ndarray) -> np.ndarray:
        return np.tanh(state @ self.recurrent + event @ self.reading)
