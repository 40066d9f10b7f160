"""A chain over nodes as legs. Until a run has draws of its own, its one entry is where the chain stands."""

from dataclasses import replace
from functools import partial

import numpy as np

from bnphawkes.inference.legs import Course, Step
from bnphawkes.inference.schedule import Options
from bnphawkes.interactions.by_node.chain import WARM_UP, NodeChain, NodeRun, run_to_end, work
from bnphawkes.interactions.network import Network
from bnphawkes.progress import Tick


def course(network: Network, options: Options) -> Course:
    total = work(0, len(network.contacts.nodes), WARM_UP, options)
    return Course(
        network.ready(), [[]], total, partial(_start, network, options), partial(_follow, network, options)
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
    return run_to_end(chain, WARM_UP, options)
