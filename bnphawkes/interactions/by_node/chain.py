"""One resample-move chain over nodes: filter some in, move them all, and go on."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bnphawkes.core.laws import Fixed
from bnphawkes.inference.legs import Step, swept
from bnphawkes.inference.moves import stand_in
from bnphawkes.inference.schedule import Options, stages
from bnphawkes.inference.slice_sampling import slice_sample
from bnphawkes.interactions.by_node.blocks import (
    NOBODY,
    UNCOUNTED,
    Blocks,
    discrepancy,
    log_seating,
    rate_terms,
)
from bnphawkes.interactions.by_node.causes import draw_activities, draw_causes
from bnphawkes.interactions.by_node.seats import filter_nodes, move_nodes, restore
from bnphawkes.interactions.by_node.split_merge import split_and_merge
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.models.history import compact
from bnphawkes.priors.seating import EXOGENOUS
from bnphawkes.progress import Tick

MOST_COMMUNITIES = 255
"""At all levels together. Blocks are dense in the communities, so the prior is cut off here."""
ROUNDS = 4  # of moves, each time that the nodes have grown by a step of the schedule
WARM_UP = 30
THINNING = 2
LARGE = 10_000  # nodes, beyond which every number of rounds is halved
_CHUNK = 256  # nodes between chances to stop


@dataclass(frozen=True)
class NodeRun:
    """What a chain leaves behind. It goes on from its last draw."""

    draws: list[Draw]
    log_joint: np.ndarray  # [draw]
    log_evidence: float
    random: dict[str, Any]


def empty_blocks(network: Network) -> Blocks:
    links, n_nodes, n_causes = network.links, len(network.contacts.nodes), network.n_causes
    prior, room = network.model.prior, network.open_room()
    judge = room if prior.exchangeable else network.open_room()
    judge.path, judge.settings = room.path, room.settings
    width, n_events = min(prior.depth * (n_nodes + 1), MOST_COMMUNITIES) + 1, len(links.event)
    return Blocks(
        sides=links.sides,
        window=network.contacts.end,
        ends=links.ends,
        first_link=np.searchsorted(links.ends[:, 1], np.arange(n_nodes + 1)),
        first_place=np.searchsorted(links.arc // links.sides, np.arange(len(links.ends) + 1)),
        first_partner=np.append(0, np.bincount(links.ends.ravel(), minlength=n_nodes).cumsum()),
        partner_link=np.argsort(links.ends.ravel(), kind="stable") // 2,
        arc=links.arc,
        trace=network.traces,
        arc_exposure=network.exposure,
        spillover_trace=network.spillover_traces,
        spillover=np.zeros(len(network.spillover_decays)),
        by_cause=np.zeros(n_causes + len(network.spillover_decays)),
        room=room,
        judge=judge,
        exchangeable=prior.exchangeable,
        everyone=np.full(n_nodes, EXOGENOUS),
        width=width,
        gathered=NOBODY,
        cause=np.full(n_events, UNCOUNTED),
        kept_cause=np.zeros(n_events),
        kept_path=np.zeros(prior.depth),
        arc_count=np.zeros(network.exposure.shape, np.int32),
        rank=np.zeros(n_nodes + width),
        **{name: np.zeros(n_nodes) for name in ("seated", "activity")},
        **{name: np.zeros(n_causes) for name in ("mean", "dispersion")},
        **{name: np.zeros((width**2, n_causes)) for name in ("count", "exposure")},
        **{name: np.zeros((3 * width, n_causes)) for name in ("bundle_count", "bundle_exposure")},
        **{
            name: np.zeros(width + 1)
            for name in (
                "mass",
                "squares",
                "bundle_links",
                "bundle_labels",
                "destinations",
                "proposal",
                "gains",
            )
        },
    )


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

    @contextmanager
    def own_tracebacks(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            for room in (self.blocks.room, self.blocks.judge):
                self.network.model.prior.repeat_failed_call(room, error)
            raise

    def _write_values(self) -> None:
        blocks, (shapes, means) = self.blocks, self.network.gamma_priors(self.values)
        blocks.activity_shape, blocks.dispersion[:], blocks.mean[:] = self.values[0], 1.0 / shapes, means
        blocks.spillover[:] = self.network.spillover(self.values)
        blocks.room.settings.reshape(-1)[:] = self.values[len(self.network.rate_laws) :]

    def _update_values(self) -> None:
        """Slice-sample each hyperparameter that is not fixed, under the terms that it touches."""
        n_causes = self.network.n_causes
        spans = [(0, 1), (1, n_causes), *((cause, cause + 1) for cause in range(n_causes))]
        terms: list[Callable[[], float]] = [
            self._log_activities,
            *(partial(rate_terms, self.blocks, *span) for span in spans),
        ]
        terms += [partial(self._log_spillover, *pair) for pair in enumerate(self._spillover_counts())]
        terms += [self._log_seating] * (len(self.laws) - len(terms))
        for index, law in enumerate(self.laws):
            if not isinstance(law, Fixed):
                at = partial(self._terms_at, index, terms[index])
                self.values[index] = slice_sample(self.values[index], law, at, self.rng)
        self._write_values()
        if self.blocks.room.stateful:
            self._log_seating()  # the prior's own state may depend on its settings

    def _terms_at(self, index: int, terms: Callable[[], float], value: float) -> float:
        self.values[index] = value
        self._write_values()
        return terms()

    def _spillover_counts(self) -> np.ndarray:
        blocks = self.blocks
        columns = blocks.cause[: blocks.first_place[self._links_so_far]] + 1
        return np.bincount(columns[columns >= 0], minlength=len(blocks.by_cause))[len(blocks.mean) :]

    def _log_spillover(self, decay: int, count: int) -> float:
        weight = self.blocks.spillover[decay]
        return count * math.log(weight) - weight * self._spillover_exposure[self.blocks.n_nodes, decay]

    def _log_seating(self) -> float:
        return log_seating(self.blocks.room, self.blocks.everyone[: self.blocks.n_nodes])

    def _log_activities(self) -> float:
        shape, activity = self.blocks.activity_shape, self.blocks.activity[: self.blocks.n_nodes]
        if shape == math.inf:
            return 0.0
        normaliser = shape * math.log(shape) - math.lgamma(shape)
        return len(activity) * normaliser + (shape - 1.0) * np.log(activity).sum() - shape * activity.sum()

    def log_rates(self) -> float:
        spillover = sum(self._log_spillover(*pair) for pair in enumerate(self._spillover_counts()))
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
        return float(timing + self._log_activities() + self._log_seating() + hyperpriors)

    def draw(self) -> Draw:
        blocks = self.blocks
        cause = self.network.links.in_time_order(blocks.cause)
        return Draw(cause, blocks.room.path.copy(), blocks.activity.copy(), self.values.copy())


def _rounds(usual: int, n_nodes: int) -> int:
    return usual if n_nodes <= LARGE else -(-usual // 2)


def plan(first: int, n_nodes: int, warm_up: int, options: Options) -> list[Step]:
    """The steps of a chain that holds the `first` nodes. Without moves, its draws are all the same."""

    def step(stop: int, usual: int, drawn: bool = False) -> Step:
        return Step(stop, _rounds(usual, stop) * options.moves, drawn)

    growth = [step(stop, ROUNDS) for stop in stages(first, n_nodes)]
    return [*growth, step(n_nodes, warm_up), *[step(n_nodes, THINNING, drawn=True)] * options.draws]


def work(first: int, n_nodes: int, warm_up: int, options: Options) -> int:
    """Nodes that a chain will sweep, for a progress bar."""
    return swept(plan(first, n_nodes, warm_up, options))


def take_steps(chain: NodeChain, steps: list[Step], particles: int) -> NodeRun:
    draws, log_joint = [], []
    with chain.own_tracebacks():
        for step in steps:
            if chain.blocks.n_nodes < step.stop:
                chain.filter(step.stop, particles)
            chain.move(step.rounds)
            if step.drawn:
                draws.append(chain.draw())
                log_joint.append(chain.log_joint())
    return NodeRun(draws, np.array(log_joint), chain.log_evidence, dict(chain.rng.bit_generator.state))


def run_to_end(chain: NodeChain, warm_up: int, options: Options) -> NodeRun:
    """Absorb what the chain has not seen, and take its draws."""
    first, n_nodes = chain.blocks.n_nodes, len(chain.network.contacts.nodes)
    chain.filter(first, options.particles)
    return take_steps(chain, plan(first, n_nodes, warm_up, options), options.particles)


def resume(run: NodeRun, before: Network, network: Network, tick: Tick) -> NodeChain:
    """A run's chain on a network that extends its own. The evidence takes in the longer exposure."""
    rng = np.random.default_rng(0)
    rng.bit_generator.state = run.random
    chain = NodeChain(network, run.draws[-1], rng, tick)
    survival = chain.log_rates() - NodeChain(before, run.draws[-1], rng, tick).log_rates()
    chain.log_evidence = run.log_evidence + survival
    return chain
