"""The Pyro program, and Pyro's filter on it, against the oracle."""

import math
from dataclasses import replace

import numpy as np
import oracle
import pyro
import pytest
import torch
from cases import CASES, ROWS, case
from pyro import poutine
from scipy.integrate import quad
from scipy.special import logsumexp

from bnphawkes import priors
from bnphawkes.core import InputError
from bnphawkes.inference.reference import run_pyro_filter
from bnphawkes.models.exposure import Exposure
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.program import Program
from bnphawkes.priors.seating import EXOGENOUS

STANDARD_ERRORS = 4.5


def program_of(name):
    return CASES[name].model.program(CASES[name].events)


def trace_of(program, history):
    return poutine.trace(poutine.condition(program, program.sites(history))).get_trace()


def log_joint(program, history):
    return float(trace_of(program, history).log_prob_sum())


def some_histories(name, stream, count):
    listed = list(CASES[name].histories(stream, node=len(CASES[name].nodes) * 2 // 3))
    return [listed[k] for k in np.random.default_rng(0).choice(len(listed), count, replace=False)]


@pytest.mark.parametrize("name", CASES)
def test_log_joint_is_the_oracles(name):
    program = program_of(name)
    for history, expected in some_histories(name, program.stream, 8):
        relabelled = replace(history, path=100 - history.path, table=100 - history.table)
        assert log_joint(program, relabelled) == pytest.approx(expected, abs=1e-10)


def test_joints_of_all_histories_sum_to_the_evidence():
    rows = (ROWS[0]._replace(text="oak"), ROWS[3], ROWS[5])
    tiny = case(
        priors.NestedCRF(2, 1.2, 0.8), events=rows, depth=2, prior=oracle.franchise(1.2, 0.8), tables=True
    )
    program = tiny.model.program(tiny.events)
    joints = [log_joint(program, history) for history, _ in tiny.histories(program.stream)]
    assert logsumexp(joints) == pytest.approx(tiny.exact().log_evidence, abs=1e-10)


def test_a_run_returns_the_history_that_its_sites_describe():
    model = HawkesMixture(priors.NestedCRF(2))
    program = model.program(CASES["product"].events)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        trace = poutine.trace(program).get_trace()
    sites = program.sites(trace.nodes["_RETURN"]["value"])
    assert set(sites) == set(trace.stochastic_nodes) > set(program.stream.hyperparameters)
    assert all(torch.equal(value, trace.nodes[name]["value"]) for name, value in sites.items())
    assert trace.log_prob_sum().dtype == torch.float64


def test_an_impossible_history_has_no_density():
    program = program_of("crp")
    history, _ = next(CASES["crp"].histories(program.stream))
    assert log_joint(program, replace(history, cause=np.zeros(6, int))) == -math.inf
    with pytest.raises(InputError, match="6 events"):
        program.sites(replace(history, path=history.path[:3]))


def test_the_next_time_has_a_density_that_matches_its_survival():
    program = program_of("crp")
    next_time = trace_of(program, some_histories("crp", program.stream, 1)[0][0]).nodes["time_3"]["fn"]
    mass, _ = quad(lambda t: math.exp(next_time.log_prob(t)), ROWS[2].time, 4.0)
    assert mass + math.exp(next_time.log_survival(4.0)) == pytest.approx(1.0)


def test_base_rates_follow_the_exposure():
    plain = program_of("crp")
    clock, pace = np.array([0.2, 0.3, 1.0, 2.0, 2.5, 4.0]), np.array([0.5, 1.0, 2.0, 0.7, 0.0, 3.0])
    exposure = Exposure(clock, pace, np.array([1.0, 2.0, 0.5, 0.0, 1.0, 1.0]), np.array([1.0, 0.0]), 5.0)
    totals = [1.0 + 0.5 * 1.5 + 2.5, 2.0 * 1.7]  # ann's and bob's, by hand
    program, rate = Program(replace(plain.stream, exposure=exposure)), CASES["crp"].nodes[0][0].base_rate
    for history, constant in some_histories("crp", plain.stream, 12):
        exogenous = history.cause == EXOGENOUS
        ratio = pace[exogenous].prod() * math.prod(
            oracle.poisson_gamma(count, total, rate) / oracle.poisson_gamma(count, 4.5, rate)
            for count, total in zip(np.bincount(plain.stream.user[exogenous]), totals, strict=True)
        )
        assert math.exp(log_joint(program, history) - constant) == pytest.approx(ratio)


def assert_unbiased(name, particles, runs):
    """Ẑ/Z averages 1, and Ẑ/Z times a mean over the draws averages its posterior mean."""
    program, exact, rng = program_of(name), CASES[name].exact(), np.random.default_rng(0)
    learned = list(program.stream.hyperparameters).index(CASES[name].learned) if CASES[name].learned else None
    results = []
    for _ in range(runs):
        draws, log_evidence = run_pyro_filter(program, particles, 400, rng)
        paths = np.array([draw.path.T for draw in draws])
        means = [
            [1.0],
            np.mean([draw.cause == EXOGENOUS for draw in draws], axis=0),
            (paths[..., :, None] == paths[..., None, :]).mean(axis=0).ravel(),
            [] if learned is None else [np.mean([draw.hyperparameters[learned] for draw in draws])],
        ]
        results.append(math.exp(log_evidence - exact.log_evidence) * np.concatenate(means))
    setting = [] if learned is None else [exact.mean_setting]
    expected = np.concatenate([[1.0], exact.p_exogenous, exact.coclustering.ravel(), setting])
    error = np.std(results, axis=0, ddof=1) / math.sqrt(runs)
    assert error[0] < 0.05
    assert np.all(np.abs(np.mean(results, axis=0) - expected) <= STANDARD_ERRORS * error + 1e-12)


@pytest.mark.parametrize(
    ("name", "particles", "runs"),
    [
        ("crp", 4, 120),
        ("vanishing", 16, 20),
        ("nested_crf", 16, 25),
        ("product", 16, 20),
        ("learned_memory", 12, 20),
    ],
)
def test_the_filter_is_unbiased(name, particles, runs):
    assert_unbiased(name, particles, runs)


@pytest.mark.parametrize("name", ["crf", "product"])
def test_the_guide_is_locally_optimal_under_a_flat_prior(name):
    program = program_of(name)
    ratios = []
    for history, _ in some_histories(name, program.stream, 1) * 6:
        state, last = {}, len(program.stream) - 1
        with poutine.condition(data=program.sites(history)):
            program.init(state)
            for event in range(last):
                program.step(state, event)
        with torch.random.fork_rng():
            torch.manual_seed(len(ratios))
            guide = poutine.trace(program.guide.step).get_trace(state, last)
        model = poutine.trace(poutine.replay(program.step, guide)).get_trace(state, last)
        ratios.append((float(guide.log_prob_sum()), float(model.log_prob_sum() - guide.log_prob_sum())))
    proposals, weights = np.transpose(ratios)
    assert np.ptp(proposals) > 0.01
    assert np.ptp(weights) < 1e-10


def test_the_filter_is_seeded_and_leaves_global_state_alone():
    stream, before = program_of("learned_concentration").stream, torch.get_rng_state()
    first, second, other = (run_pyro_filter(stream, 4, 3, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert first[1] == second[1] != other[1]
    assert [draw.path.tolist() for draw in first[0]] == [draw.path.tolist() for draw in second[0]]
    assert torch.equal(before, torch.get_rng_state())
    assert not pyro.get_param_store().keys()


def test_the_filter_honours_an_overridden_step_and_refuses_an_overridden_call():
    class Taxed(Program):
        def step(self, state, event):
            super().step(state, event)
            pyro.factor(f"tax_{event}", torch.tensor(-1.0))

    class Recalled(Program):
        def __call__(self):
            return super().__call__()

    stream = program_of("crp").stream
    plain, taxed = (
        run_pyro_filter(kind(stream), 4, 1, np.random.default_rng(0))[1] for kind in (Program, Taxed)
    )
    assert taxed == pytest.approx(plain - 7)
    with pytest.raises(InputError, match="override init or step"):
        run_pyro_filter(Recalled(stream), 4, 1, np.random.default_rng(0))
