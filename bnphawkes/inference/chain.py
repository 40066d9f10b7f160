"""One resample-move chain: filter a stretch of events, keep one particle, move it, and branch again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnphawkes.inference.building import empty_workspace, load_history, read_history
from bnphawkes.inference.filter import filter_events
from bnphawkes.inference.forest import empty_forest
from bnphawkes.inference.hyperparameters import Hyperparameters
from bnphawkes.inference.moves import CHUNK, move
from bnphawkes.inference.particles import adopt, collapse, one_particle, restart, weigh_particles
from bnphawkes.inference.traces import rewind
from bnphawkes.inference.workspace import retrace
from bnphawkes.models.history import History
from bnphawkes.models.stream import Stream


@dataclass(frozen=True)
class ChainState:
    """All that a chain needs to go on: a history of the first events, its weight, and the random state."""

    history: History
    log_evidence: float
    random: dict[str, Any]

    @classmethod
    def before_any_event(
        cls, stream: Stream, hyperparameters: np.ndarray, rng: np.random.Generator
    ) -> "ChainState":
        labels, none = np.zeros((0, stream.model.prior.depth), np.int32), np.zeros(0, np.int8)
        return cls(History(none, labels, labels, none, hyperparameters), 0.0, dict(rng.bit_generator.state))


class Chain:
    """A chain at work on a stream. `tick` hears of its progress, often, and may raise to stop it."""

    def __init__(
        self, stream: Stream, state: ChainState, particles: int, tick: Callable[[int], None]
    ) -> None:
        prior = stream.model.prior
        self.stream, self.tick, self.log_evidence = stream, tick, state.log_evidence
        self.rng = np.random.default_rng(0)
        self.rng.bit_generator.state = state.random
        self.space = empty_workspace(stream)
        self.hyperparameters = Hyperparameters(stream, self.space, state.history.hyperparameters)
        self.forest = empty_forest(len(stream), len(stream.decays))
        self.particles = one_particle(particles, len(stream), 1 + prior.depth * (1 + prior.franchise))
        load_history(self.space, state.history)
        rewind(self.space.traces)
        retrace(self.space)
        restart(self.space, self.particles, self.log_evidence)

    @property
    def n_events(self) -> int:
        return self.space.n_events

    def filter(self, stop: int) -> None:
        """Absorb events up to `stop`."""
        space, particles = self.space, self.particles
        while space.n_events < stop:
            before, step = space.n_events, max(CHUNK * 8 // particles.capacity, 1)
            filter_events(space, particles, min(stop, before + step), self.rng)
            self.tick(space.n_events - before)

    def reach_end(self) -> None:
        """Move the present from the last event to the end of the window."""
        rates = self.space.rates
        rates.now, rates.now_clock = self.stream.end, self.stream.exposure.end
        rates.now_sequence = len(self.stream.closes) - 1

    def collapse(self) -> None:
        """Keep one particle, drawn by weight, which carries the evidence so far."""
        self.log_evidence = collapse(self.space, self.particles, self.rng)

    def move(self, rounds: int = 1) -> None:
        """Run rounds of moves on the only particle, then update the hyperparameters."""
        for _ in range(rounds):
            move(self.space, self.forest, self.stream.model.prior, self.rng, self.tick)
        self.hyperparameters.update(self.rng)
        restart(self.space, self.particles, self.log_evidence)

    def draw_particles(self, n_draws: int) -> list[History]:
        """Equally weighted histories from the particles as they stand, by systematic sampling."""
        weigh_particles(self.space, self.particles)
        cumulative = self.particles.share[: self.particles.count].cumsum()
        chosen = np.searchsorted(cumulative[:-1], (np.arange(n_draws) + self.rng.random()) / n_draws)
        histories = {}
        for particle in np.unique(chosen):
            adopt(self.space, self.particles, particle)
            histories[particle] = self.history()
        return [histories[particle] for particle in self.rng.permutation(chosen)]

    @contextmanager
    def own_tracebacks(self) -> Iterator[None]:
        """Compiled code has no traceback, so repeat in Python the call to the prior that failed."""
        try:
            yield
        except Exception as error:
            for room in (self.space.room, self.space.judge):
                self.stream.model.prior.repeat_failed_call(room, error)
            raise

    def history(self) -> History:
        return read_history(self.space, self.hyperparameters.values)

    def state(self) -> ChainState:
        """Where the chain stands. It must hold one particle."""
        return ChainState(self.history(), self.log_evidence, dict(self.rng.bit_generator.state))
