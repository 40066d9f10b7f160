"""A chain over nodes as legs. Until a run has draws of its own, its one entry is where the chain stands."""

from dataclasses import replace
from functools import partial

import numpy as np

from bnphawkes.inference.legs import Course, Step, cut, swept
from bnphawkes.inference.schedule import Options
from bnphawkes.interactions.by_node.chain import WARM_UP, NodeChain, NodeRun, plan, take_steps
from bnphawkes.interactions.network import Network
from bnphawkes.progress import Tick


def course(network: Network, options: Options) -> Course:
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
    return NodeRun([place], np.zeros(0), chain.log_evidence, dict(chain.rng.bit_generator.state))


def _follow(network: Network, options: Options, run: NodeRun, steps: list[Step], tick: Tick) -> NodeRun:
    rng = np.random.default_rng(0)
    rng.bit_generator.state = run.random
    chain = NodeChain(network, run.draws[-1], rng, tick)
    chain.log_evidence = run.log_evidence
    more = take_steps(chain, steps, options.particles)
    if not more.draws:
        return _put_down(chain)
    earlier = run.draws[: len(run.log_joint)]
    return replace(more, draws=earlier + more.draws, log_joint=np.append(run.log_joint, more.log_joint))
