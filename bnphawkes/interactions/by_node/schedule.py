"""The order of a chain's work over nodes: stages of filtering and moving, then the draws."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bnphawkes.inference.legs import Course, Step, cut, swept
from bnphawkes.inference.schedule import Options, stages
from bnphawkes.interactions.by_node.chain import NodeChain
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.progress import Tick

ROUNDS = 4  # of moves, each time that the nodes have grown by a step of the schedule
WARM_UP = 30
THINNING = 2
LARGE = 10_000  # nodes, beyond which every number of rounds is halved
EARLY = 1 / 3  # of so many nodes, which arrive before any moves


@dataclass(frozen=True)
class NodeRun:
    """What a chain leaves behind. It goes on from its last draw."""

    draws: list[Draw]
    log_joint: np.ndarray  # [draw]
    log_evidence: float
    random: dict[str, Any]


def _rounds(usual: int, stop: int, n_nodes: int) -> int:
    """The first nodes of a large, sparse graph look like a crowd of tiny cliques.

    Moves there would open hundreds of communities, and every later round would pay for them.
    """
    if n_nodes > LARGE and stop < n_nodes * EARLY:
        return 0
    return usual if stop <= LARGE else -(-usual // 2)


def plan(first: int, n_nodes: int, warm_up: int, options: Options) -> list[Step]:
    """The steps of a chain that holds the `first` nodes. Without moves, its draws are all the same."""

    def step(stop: int, usual: int, drawn: bool = False) -> Step:
        return Step(stop, _rounds(usual, stop, n_nodes) * options.moves, drawn)

    growth = [step(stop, ROUNDS) for stop in stages(first, n_nodes)]
    return [*growth, step(n_nodes, warm_up), *[step(n_nodes, THINNING, drawn=True)] * options.draws]


def work(first: int, n_nodes: int, warm_up: int, options: Options) -> int:
    """Nodes that a chain will sweep, for a progress bar."""
    return swept(plan(first, n_nodes, warm_up, options))


def take_steps(chain: NodeChain, steps: list[Step], particles: int) -> NodeRun:
    draws, log_joint = [], []
    with chain.network.model.prior.own_tracebacks(chain.blocks.room, chain.blocks.judge):
        for step in steps:
            if chain.blocks.n_nodes < step.stop:
                chain.filter(step.stop, particles)
            chain.move(step.rounds)
            if step.drawn:
                draws.append(chain.draw())
                log_joint.append(chain.log_joint())
    return _run_of(chain, draws, log_joint)


def _run_of(chain: NodeChain, draws: list[Draw], log_joint: list[float]) -> NodeRun:
    return NodeRun(draws, np.array(log_joint), chain.log_evidence, dict(chain.rng.bit_generator.state))


def _take_up(run: NodeRun, network: Network, tick: Tick) -> NodeChain:
    rng = np.random.default_rng(0)
    rng.bit_generator.state = run.random
    chain = NodeChain(network, run.draws[-1], rng, tick)
    chain.log_evidence = run.log_evidence
    return chain


def run_to_end(chain: NodeChain, warm_up: int, options: Options) -> NodeRun:
    """Absorb what the chain has not seen, and take its draws."""
    first, n_nodes = chain.blocks.n_nodes, len(chain.network.contacts.nodes)
    chain.filter(first, options.particles)
    return take_steps(chain, plan(first, n_nodes, warm_up, options), options.particles)


def resume(run: NodeRun, before: Network, network: Network, tick: Tick) -> NodeChain:
    """A run's chain on a network that extends its own. The evidence takes in the longer exposure."""
    chain = _take_up(run, network, tick)
    chain.log_evidence += chain.log_rates() - _take_up(run, before, tick).log_rates()
    return chain


def course(network: Network, options: Options) -> Course:
    """A whole fit as legs. Until a run has draws of its own, its one entry is where the chain stands."""
    n_nodes = len(network.contacts.nodes)
    steps = plan(0, n_nodes, WARM_UP, options)
    legs = cut(steps, len(network.contacts) / n_nodes)
    return Course(
        network.ready(),
        legs,
        swept(steps),
        partial(_start, network, options),
        partial(_follow, network, options),
    )


def _start(network: Network, options: Options, rng: np.random.Generator) -> NodeRun:
    return _put_down(NodeChain.before_any_node(network, options.moves, rng, lambda _: None))


def _put_down(chain: NodeChain) -> NodeRun:
    draw, n_nodes = chain.draw(), chain.blocks.n_nodes
    place = replace(draw, path=draw.path[:n_nodes], activity=draw.activity[:n_nodes])
    return _run_of(chain, [place], [])


def _follow(network: Network, options: Options, run: NodeRun, steps: list[Step], tick: Tick) -> NodeRun:
    chain = _take_up(run, network, tick)
    more = take_steps(chain, steps, options.particles)
    if not more.draws:
        return _put_down(chain)
    earlier = run.draws[: len(run.log_joint)]
    return replace(more, draws=earlier + more.draws, log_joint=np.append(run.log_joint, more.log_joint))
