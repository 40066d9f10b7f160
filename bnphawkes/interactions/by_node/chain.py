"""One resample-move chain over nodes: filter some in, move them all, and go on."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from bnphawkes.core.laws import Fixed, Gamma
from bnphawkes.inference.moves import stand_in
from bnphawkes.inference.slice_sampling import slice_sample
from bnphawkes.interactions.by_node.blocks import (
    UNCOUNTED,
    discrepancy,
    log_seating,
    rate_terms,
)
from bnphawkes.interactions.by_node.building import empty_blocks
from bnphawkes.interactions.by_node.causes import draw_activities, draw_causes
from bnphawkes.interactions.by_node.seats import filter_nodes, move_nodes, restore
from bnphawkes.interactions.by_node.split_merge import split_and_merge
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.models.history import compact
from bnphawkes.priors.seating import EXOGENOUS
from bnphawkes.progress import Tick

_CHUNK = 256  # nodes between chances to stop


@dataclass
class _Poisson:
    """The log likelihood of a rate."""

    events: int
    exposure: float

    def __call__(self, rate: float) -> float:
        return self.events * math.log(rate) - rate * self.exposure


@dataclass
class _Activities:
    """The log likelihood of the activities' shape."""

    n_nodes: int
    total: float
    log_total: float

    def __call__(self, shape: float) -> float:
        if shape == math.inf:
            return 0.0
        normaliser = shape * math.log(shape) - math.lgamma(shape)
        return self.n_nodes * normaliser + (shape - 1.0) * self.log_total - shape * self.total


class NodeChain:
    """A chain at work on a network. `tick` hears of its progress, often, and may raise to stop it."""

    def __init__(self, network: Network, draw: Draw, rng: np.random.Generator, tick: Tick) -> None:
        self.network, self.rng, self.tick, self.log_evidence = network, rng, tick, 0.0
        self.laws, self.values = list(network.hyperparameters.values()), draw.hyperparameters.astype(float)
        self.blocks = blocks = empty_blocks(network)
        self._write_values()
        n_nodes = blocks.n_nodes = len(draw.path)
        blocks.room.path[:n_nodes], blocks.activity[:n_nodes] = compact(draw.path) + 1, draw.activity
        uncounted = np.full(len(blocks.cause) - len(draw.cause), UNCOUNTED)
        blocks.cause = np.append(draw.cause, uncounted)[network.links.event]
        restore(blocks)
        masses = network.kernel_masses(network.spillover_decays)[:, network.links.event] * (3 - blocks.sides)
        reached = blocks.first_place[blocks.first_link]
        # [node + 1, decay] of the events among the nodes before it
        self._spillover_exposure = np.pad(masses, ((0, 0), (1, 0))).cumsum(axis=1)[:, reached].T

    @classmethod
    def before_any_node(
        cls, network: Network, moves: bool, rng: np.random.Generator, tick: Tick
    ) -> "NodeChain":
        """Hyperparameters start as draws, to keep the evidence unbiased; without moves, at their centres."""
        values = np.array(
            [law.draw(rng) if moves else law.centre for law in network.hyperparameters.values()]
        )
        nobody = np.zeros((0, network.model.prior.depth), np.int32)
        return cls(network, Draw(np.zeros(0, np.int8), nobody, np.zeros(0), values), rng, tick)

    @property
    def _links_so_far(self) -> int:
        return self.blocks.first_link[self.blocks.n_nodes]

    def _chunks(self, first: int, stop: int) -> Iterator[tuple[int, int]]:
        for start in range(first, stop, _CHUNK):
            yield start, min(start + _CHUNK, stop)
            self.tick(0)

    def filter(self, n_nodes: int, particles: int) -> None:
        """Count any new events among the nodes that are here, then add nodes until there are `n_nodes`."""
        self.log_evidence += draw_causes(self.blocks, 0, self._links_so_far, False, self.rng)
        self.log_evidence -= (
            self.blocks.spillover
            @ np.diff(self._spillover_exposure[[self.blocks.n_nodes, n_nodes]], axis=0)[0]
        )
        for _, stop in self._chunks(self.blocks.n_nodes, n_nodes):
            self.log_evidence += filter_nodes(self.blocks, stop, particles, self.rng)

    def move(self, rounds: int = 1) -> None:
        """Run rounds of every move, each followed by the hyperparameters."""
        blocks, rng = self.blocks, self.rng
        for _ in range(rounds):
            draw_causes(blocks, 0, self._links_so_far, True, rng)
            draw_activities(blocks, rng)
            with self.exchangeable_room():
                for first, stop in self._chunks(0, blocks.n_nodes):
                    split_and_merge(blocks, stop - first, rng)
                    move_nodes(blocks, first, stop, rng)
            self._update_values()
            self.tick(blocks.n_nodes)

    @contextmanager
    def exchangeable_room(self) -> Iterator[None]:
        blocks = self.blocks
        if blocks.exchangeable:
            yield
            return
        with stand_in(blocks.room, blocks.everyone[: blocks.n_nodes]):
            blocks.log_discrepancy = discrepancy(blocks)
            yield

    def _write_values(self) -> None:
        blocks, (shapes, means) = self.blocks, self.network.gamma_priors(self.values)
        blocks.activity_shape, blocks.dispersion[:], blocks.mean[:] = self.values[0], 1.0 / shapes, means
        blocks.spillover[:] = self.network.spillover(self.values)
        blocks.room.settings.reshape(-1)[:] = self.values[len(self.network.rate_laws) :]

    def _update_values(self) -> None:
        """Update each hyperparameter that is not fixed, in order, under the terms that it touches."""
        n_causes = self.network.n_causes
        terms: list[Callable[[float], float]] = [
            self._activity_terms(),
            partial(self._rates_at_shape, 0, 1),
            partial(self._rates_at_shape, 1, n_causes),
            *(partial(self._rates_at_mean, cause) for cause in range(n_causes)),
            *self._spillover_terms(),
            *(partial(self._seating_at, index) for index in range(self.blocks.room.settings.size)),
        ]
        for index, (law, at) in enumerate(zip(self.laws, terms, strict=True)):
            if isinstance(law, Gamma) and isinstance(at, _Poisson):
                self.values[index] = Gamma(law.shape + at.events, law.rate + at.exposure).draw(self.rng)
            elif not isinstance(law, Fixed):
                self.values[index] = slice_sample(self.values[index], law, at, self.rng)
            self._write_values()
        if self.blocks.room.stateful:
            self._log_seating()  # the prior's own state may depend on its settings

    def _rates_at_shape(self, first: int, stop: int, shape: float) -> float:
        self.blocks.dispersion[first:stop] = 1.0 / shape
        return rate_terms(self.blocks, first, stop)

    def _rates_at_mean(self, cause: int, mean: float) -> float:
        self.blocks.mean[cause] = mean
        return rate_terms(self.blocks, cause, cause + 1)

    def _seating_at(self, index: int, setting: float) -> float:
        self.blocks.room.settings.flat[index] = setting
        return self._log_seating()

    def _activity_terms(self) -> _Activities:
        activity = self.blocks.activity[: self.blocks.n_nodes]
        return _Activities(len(activity), float(activity.sum()), float(np.log(activity).sum()))

    def _spillover_terms(self) -> list[_Poisson]:
        blocks = self.blocks
        columns = blocks.cause[: blocks.first_place[self._links_so_far]] + 1
        counts = np.bincount(columns[columns >= 0], minlength=len(blocks.by_cause))[len(blocks.mean) :]
        return list(map(_Poisson, counts.tolist(), self._spillover_exposure[blocks.n_nodes].tolist()))

    def _log_seating(self) -> float:
        return log_seating(self.blocks.room, self.blocks.everyone[: self.blocks.n_nodes])

    def log_rates(self) -> float:
        spillover = sum(
            at(weight) for at, weight in zip(self._spillover_terms(), self.blocks.spillover, strict=True)
        )
        return rate_terms(self.blocks, 0, self.network.n_causes) + spillover

    def log_joint(self) -> float:
        """The log density of all the events, their latent variables and the hyperparameters."""
        blocks = self.blocks
        lags = 0.0
        for traces, column in (
            (blocks.trace, blocks.cause + 1),
            (blocks.spillover_trace, blocks.cause + 1 - len(blocks.mean)),
        ):
            places = np.flatnonzero((column >= 0) & (column < traces.shape[1]))
            lags += np.log(traces[places, column[places]]).sum()
        ends = blocks.ends[blocks.arc[blocks.cause == EXOGENOUS] // blocks.sides]
        timing = self.log_rates() + lags + np.log(blocks.activity[ends]).sum()
        hyperpriors = sum(law.log_density(value) for law, value in zip(self.laws, self.values, strict=True))
        activities = self._activity_terms()(blocks.activity_shape)
        return float(timing + activities + self._log_seating() + hyperpriors)

    def draw(self) -> Draw:
        blocks = self.blocks
        cause = self.network.links.in_time_order(blocks.cause)
        return Draw(cause, blocks.room.path.copy(), blocks.activity.copy(), self.values.copy())
