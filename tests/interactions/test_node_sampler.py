"""The sampler for one community a node, against exact enumeration and against the Pyro program."""

import itertools
import math
from dataclasses import replace
from functools import cache

import numba
import numpy as np
import oracle
import pair_oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pair_oracle import PairWorld
from pyro import poutine
from scipy import stats
from test_engine import assert_means, rewinder
from user_priors import Recency

import bnphawkes as bh
from bnphawkes import priors
from bnphawkes.inference.rates import log_count, log_survival
from bnphawkes.interactions.by_node.chain import NodeChain
from bnphawkes.interactions.by_node.conjugate import log_predictive
from bnphawkes.interactions.by_node.rates import block_statistics
from bnphawkes.interactions.by_node.schedule import NodeRun, resume
from bnphawkes.interactions.by_node.seats import move_nodes
from bnphawkes.interactions.by_node.split_merge import split_and_merge
from bnphawkes.interactions.contacts import with_later
from bnphawkes.interactions.network import Draw, prepare_network

ROWS = ((0.3, 0, 1), (0.5, 1, 0), (1.2, 1, 2), (1.4, 1, 0), (2.6, 3, 2), (2.9, 3, 2))
FIVE = ((0.3, 0, 1), (0.5, 1, 0), (1.2, 1, 2), (2.6, 3, 2), (2.9, 3, 4))
TIED = ((0.3, 0, 1), (0.5, 1, 0), (0.5, 1, 0), (0.5, 1, 2), (0.9, 1, 2))
PLAIN = PairWorld(ROWS, 3.5, (2.5, 0.6), (0.5, 1.1), (0.6, 2.0), oracle.pitman_yor(1.2))
ONE_DECAY = {"decays": (1.5,)}
CASES = {
    "crp": (priors.CRP(1.2), {}),
    "five_nodes": (priors.CRP(1.2), {"events": FIVE}),
    "undirected": (priors.CRP(1.2), {"directed": False, "spillover": 0.3, **ONE_DECAY}),
    "pitman_yor": (priors.PitmanYor(0.7, 0.45), {"prior": oracle.pitman_yor(0.7, 0.45)}),
    "nested": (priors.NestedCRP(2, 1.2), {"depth": 2, "events": FIVE, **ONE_DECAY}),
    "nested_deep": (priors.NestedCRP(3, 1.2), {"depth": 3, "directed": False, **ONE_DECAY}),
    "recency": (Recency(0.6, 0.5), {"prior": oracle.recency(0.6, 0.5), "events": FIVE}),
    "activity": (priors.CRP(1.2), {"activity_shape": 3.0, "events": ROWS[:5], **ONE_DECAY}),
    "nested_activity": (
        priors.NestedCRP(2, 1.2),
        {"activity_shape": 3.0, "depth": 2, "directed": False, "events": ROWS[:4], **ONE_DECAY},
    ),
    "ties_and_spillover": (priors.CRP(1.2), {"events": TIED, "spillover": 0.4}),
    "fixed_rates": (priors.CRP(1.2), {"weight": 0.3, "base_rate": 0.2}),
}


def events_of(world, rows=slice(None), **window):
    time, sender, receiver = zip(*world.events[rows], strict=True)
    window = {"start": 0.0, "end": world.end} | window
    return bh.Events.from_arrays(time, sender=sender, receiver=receiver, directed=world.directed, **window)


def model_of(world, prior, **changes):
    def law(rate):
        return priors.Gamma(*rate) if isinstance(rate, tuple) else rate

    kernel = bh.kernels.Exponential(world.decays, law(world.weight))
    settings = {"activity_shape": world.activity_shape, "spillover": world.spillover} | changes
    return bh.InteractionHawkes(prior, kernel, law(world.base_rate), **settings)


@cache
def case(name):
    """The world, its network, its log evidence and its mean features. Nodes are numbered as they appear."""
    prior, changes = CASES[name]
    world = replace(PLAIN, **changes)
    network = prepare_network(model_of(world, prior), events_of(world), 0)
    number = {int(node): index for index, node in enumerate(network.contacts.nodes)}
    seen = replace(world, events=tuple((time, number[a], number[b]) for time, a, b in world.events))
    return seen, network, *pair_oracle.solve((seen, 1.0, 0.0))[:2]


def new_chain(network):
    return NodeChain.before_any_node(network, False, np.random.default_rng(1), lambda _: None)


def features(chain):
    draw = chain.draw()
    return pair_oracle.features(draw.path.tolist(), draw.cause.tolist(), draw.activity)


def assert_unbiased(name, run, n_runs):
    """mean(Ẑ/Z) = 1, and mean(Ẑ/Z · f) = E[f]. `run` returns a chain that has seen everything."""
    log_evidence, expected = case(name)[2:]
    chains = (run() for _ in range(n_runs))
    found = [
        math.exp(chain.log_evidence - log_evidence) * np.array([1, *features(chain)]) for chain in chains
    ]
    assert_means(np.array(found), np.append(1.0, expected))


@pytest.mark.parametrize("name", CASES)
def test_filter_with_moves_is_unbiased(name):
    world, network = case(name)[:2]
    chain = new_chain(network)
    rewind = rewinder(chain.blocks)

    def run():
        rewind()
        chain.log_evidence = 0.0
        chain.filter(world.n_nodes - 1, 3)
        chain.move()
        chain.filter(world.n_nodes, 3)
        return chain

    assert_unbiased(name, run, 2000)


def test_updating_keeps_the_evidence_unbiased():
    world, whole = case("undirected")[:2]
    world, rng = replace(world, events=ROWS), np.random.default_rng(0)
    earlier = events_of(world, slice(3), end=1.3)
    before = prepare_network(whole.model, earlier, 0)
    contacts = with_later(before.contacts, earlier, events_of(world, slice(3, None), start=1.3))[1]
    network = replace(before, contacts=contacts)

    def run():
        first = NodeChain.before_any_node(before, False, rng, lambda _: None)
        first.filter(3, 3)
        state = NodeRun([first.draw()], np.zeros(1), first.log_evidence, rng.spawn(1)[0].bit_generator.state)
        chain = resume(state, before, network, lambda _: None)
        chain.filter(4, 3)
        return chain

    assert_unbiased("undirected", run, 600)


def trajectory(chain, step, n_steps):
    chain.filter(len(chain.network.contacts.nodes), 1)
    return np.array([(step(), features(chain))[1] for _ in range(n_steps)], float)


@pytest.mark.parametrize("name", CASES)
def test_moves_keep_the_posterior(name):
    chain = new_chain(case(name)[1])
    assert_means(trajectory(chain, chain.move, 4000), case(name)[3])


def seats(chain):
    for _ in range(4):
        move_nodes(chain.blocks, 0, chain.blocks.n_nodes, chain.rng)


def split_merge(chain):
    split_and_merge(chain.blocks, 40, chain.rng)


@pytest.mark.parametrize("name", ["five_nodes", "nested", "nested_deep", "recency"])
@pytest.mark.parametrize("move", [seats, split_merge])
def test_each_move_keeps_the_posterior(move, name):
    chain = new_chain(case(name)[1])

    def step():
        chain.move()
        with chain.exchangeable_room():
            move(chain)

    assert_means(trajectory(chain, step, 4000), case(name)[3])


@pytest.mark.parametrize("name", ["concentration", "spillover_0", "activity_shape"])
def test_hyperparameters_reach_their_posterior(name):
    law, short = priors.Gamma(3.0, 2.0), replace(PLAIN, events=ROWS[:4], **ONE_DECAY)
    changes, model = {
        "concentration": (lambda x: {"prior": oracle.pitman_yor(x)}, model_of(short, priors.CRP(law))),
        "spillover_0": (lambda x: {"spillover": x}, model_of(short, priors.CRP(1.2), spillover=law)),
        "activity_shape": (
            lambda x: {"activity_shape": x},
            model_of(short, priors.CRP(1.2), activity_shape=law),
        ),
    }[name]
    nodes = [
        (replace(short, **changes(x)), mass, x) for x, mass in oracle.gamma_quadrature(law.shape, law.rate)
    ]
    _, expected, mean = pair_oracle.solve(*nodes)
    chain, values = new_chain(prepare_network(model, events_of(short), 0)), []
    index = list(chain.network.hyperparameters).index(name)
    found = trajectory(chain, lambda: (chain.move(), values.append(chain.values[index] / (2 * mean))), 2000)
    assert_means(np.column_stack([values, found]), np.append(0.5, expected))


def some_draws(name):
    world, network = case(name)[:2]
    every = list(
        itertools.product(pair_oracle.partitions(world), itertools.product(*pair_oracle.causes(world)))
    )
    values, rng = np.array([law.centre for law in network.hyperparameters.values()]), np.random.default_rng(0)
    for index in rng.choice(len(every), 6):
        (paths, cause), shape = every[index], world.activity_shape
        activity = np.ones(len(paths)) if shape == math.inf else rng.gamma(shape, 1 / shape, len(paths))
        log_joint = math.log(
            pair_oracle.seating_probability(world, paths) * pair_oracle.density(world, paths, cause, activity)
        )
        log_joint += stats.gamma.logpdf(activity, shape, scale=1 / shape).sum() if shape < math.inf else 0.0
        yield Draw(np.array(cause), np.array(paths), activity, values), log_joint


def log_rates_given(network, draw, sites):
    """The rates' posterior density. Dividing the program's joint by it integrates them out."""
    path = np.unique(draw.path, return_inverse=True)[1].reshape(draw.path.shape)
    layout, count, exposure = block_statistics(network, replace(draw, path=path))
    (shapes, means), total = network.gamma_priors(draw.hyperparameters), 0.0
    for block in np.flatnonzero(layout.pairs) if np.isfinite(shapes).all() else []:
        name = "_".join(str(label + 1) for label in divmod(block, layout.width))
        rates = np.append(sites[f"base_rate_{name}"].numpy(), sites[f"weights_{name}"].numpy())
        total += stats.gamma.logpdf(
            rates, shapes + count[block], scale=1 / (shapes / means + exposure[block])
        ).sum()
    return total


@pytest.mark.parametrize("name", CASES)
def test_enumeration_sampler_and_program_have_one_log_joint(name):
    network = case(name)[1]
    program = network.model.program(events_of(replace(PLAIN, **CASES[name][1])))
    for draw, log_joint in some_draws(name):
        assert NodeChain(network, draw, None, None).log_joint() == pytest.approx(log_joint, abs=1e-9)
        sites = program.sites(draw)
        traced = float(poutine.trace(poutine.condition(program, sites)).get_trace().log_prob_sum())
        assert traced - log_rates_given(network, draw, sites) == pytest.approx(log_joint, abs=1e-7)


@numba.njit
def both_predictives(mean, dispersion, count, exposure, more, longer):
    plain = log_count(mean, dispersion, count, more) - log_survival(mean, dispersion, count, exposure)
    plain += log_survival(mean, dispersion, count + more, exposure + longer)
    return log_predictive(mean, dispersion, count, exposure, more, longer), plain


SIZES = st.floats(-6, 3).map(lambda power: 10.0**power)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(SIZES, st.sampled_from([0.0, 0.3, 1.0, 8.0]), st.integers(0, 1000), SIZES, st.integers(0, 7), SIZES)
def test_the_quick_predictive_is_the_plain_one(mean, dispersion, count, exposure, more, longer):
    quick, plain = both_predictives(mean, dispersion, float(count), exposure, float(more), longer)
    assert quick == pytest.approx(plain, rel=1e-9, abs=1e-10)
