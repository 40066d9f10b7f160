"""One resample-move chain: filter a stretch of events, keep one particle, move it, and branch again."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from bnphawkes.inference.building import empty_workspace, load_history, read_history, show_events
from bnphawkes.inference.capacity import Capacity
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
class Moment:
    """A point in a stream, on each of its axes."""

    time: float
    clock: float
    sequence: int

    @classmethod
    def end_of(cls, stream: Stream) -> "Moment":
        return cls(stream.end, stream.exposure.end, len(stream.closes) - 1)


@dataclass(frozen=True)
class ChainState:
    """All that a chain needs to go on: a history of the first events, its weight, and the random state."""

    history: History
    log_evidence: float
    random: dict[str, Any]
    present: Moment | None = None  # what the evidence runs to, if that is past the history's last event

    @classmethod
    def before_any_event(
        cls, stream: Stream, hyperparameters: np.ndarray, rng: np.random.Generator
    ) -> "ChainState":
        labels, none = np.zeros((0, stream.model.prior.depth), np.int32), np.zeros(0, np.int8)
        return cls(History(none, labels, labels, none, hyperparameters), 0.0, dict(rng.bit_generator.state))


class Chain:
    """A chain at work on a stream. `tick` hears of its progress, often, and may raise to stop it."""

    def __init__(
        self,
        stream: Stream,
        state: ChainState,
        particles: int,
        tick: Callable[[int], None],
        capacity: Capacity | None = None,
    ) -> None:
        prior = stream.model.prior
        self.stream, self.tick, self.log_evidence = stream, tick, state.log_evidence
        self.rng = np.random.default_rng(0)
        self.rng.bit_generator.state = state.random
        self.capacity = capacity or Capacity.of(stream)
        self.space = empty_workspace(stream, self.capacity)
        self.forest = empty_forest(self.capacity.events, len(self.space.room.customers), len(stream.decays))
        self.particles = one_particle(
            particles, self.capacity.events, 1 + prior.depth * (1 + prior.franchise)
        )
        self._load(state.history)
        rewind(self.space.traces)
        retrace(self.space)
        # An event from the same tick of a coarse clock can fall before the end of the earlier window.
        if state.present and np.all(stream.time[self.n_events :][:1] >= state.present.time):
            self._go_to(state.present)
        restart(self.space, self.particles, self.log_evidence)

    def _load(self, history: History) -> None:
        self.hyperparameters = Hyperparameters(self.stream, self.space, history.hyperparameters)
        load_history(self.space, history)

    @property
    def n_events(self) -> int:
        return self.space.n_events

    def follow(self, stream: Stream) -> None:
        """Go on with an extension of the stream, which the chain's `capacity` must hold."""
        self.stream = stream
        show_events(self.space, stream)

    def filter(self, stop: int, advance: Callable[[int], None] | None = None) -> None:
        """Absorb events up to `stop`, by the filter or by an `advance` that wraps it."""
        while self.n_events < stop:
            before, step = self.n_events, max(CHUNK * 8 // self.particles.capacity, 1)
            (advance or self._advance)(min(stop, before + step))
            self.tick(self.n_events - before)

    def _advance(self, stop: int) -> None:
        filter_events(self.space, self.particles, stop, self.rng)

    def reach_end(self) -> None:
        """Move the present from the last event to the end of the window."""
        self._go_to(Moment.end_of(self.stream))

    def _go_to(self, moment: Moment) -> None:
        rates = self.space.rates
        rates.now, rates.now_clock, rates.now_sequence = moment.time, moment.clock, moment.sequence

    def reweigh(self, log_factor: float) -> None:
        """Multiply the evidence by a factor that is the same for every particle."""
        self.particles.static[: self.particles.count] += log_factor

    def collapse(self) -> None:
        """Keep one particle, drawn by weight, which carries the evidence so far."""
        self.log_evidence = collapse(self.space, self.particles, self.rng)

    def move(self, rounds: int = 1) -> None:
        """Run rounds of moves on the only particle, then update the hyperparameters."""
        for _ in range(rounds):
            self._move_once()
        self.hyperparameters.update(self.rng)
        restart(self.space, self.particles, self.log_evidence)

    def _move_once(self) -> None:
        move(self.space, self.forest, self.stream.model.prior, self.rng, self.tick)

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

    def own_tracebacks(self) -> AbstractContextManager[None]:
        return self.stream.model.prior.own_tracebacks(self.space.room, self.space.judge)

    def log_joint(self) -> float:
        return self.hyperparameters.log_joint(self.forest)

    def history(self) -> History:
        return read_history(self.space, self.hyperparameters.values)

    def state(self) -> ChainState:
        """Where the chain stands. It must hold one particle."""
        rates = self.space.rates
        present = Moment(rates.now, rates.now_clock, rates.now_sequence)
        return ChainState(self.history(), self.log_evidence, dict(self.rng.bit_generator.state), present)
