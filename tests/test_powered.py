"""The powered Dirichlet-Hawkes process, against enumeration and against the vanishing model."""

import math
from dataclasses import dataclass, replace
from functools import cache

import cases
import numpy as np
import powered_oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyro import poutine
from test_engine import assert_means, assert_unbiased, exact_features, filter_all, trajectory

import bnphawkes as bh
from bnphawkes.cli.priors import find_prior
from bnphawkes.core.laws import Fixed, Gamma
from bnphawkes.diagnostics.rescaling import Residuals, rescale
from bnphawkes.inference.chain import ChainState
from bnphawkes.inference.chains import open_chain
from bnphawkes.inference.powered.rates import tally
from bnphawkes.models.simulation import draw_simulation
from bnphawkes.models.stream import prepare

SAMPLED = {
    "base_shape": 2.5,
    "base_mean": 0.5,
    "weight_shape": 1.5,
    "weight_mean_0": 0.3,
    "weight_mean_1": 0.6,
}
FIXED = SAMPLED | {"base_shape": math.inf, "weight_shape": math.inf}
LEARNED = {
    "base_mean": (4.0, 8.0),
    "weight_shape": (4.0, 2.0),
    "weight_mean_1": (3.0, 4.0),
    "power": (3.0, 2.0),
}
ONE_USER = replace(
    cases.PLAIN, events=tuple(row._replace(user="ann") for row in cases.ROWS[:3] + cases.ROWS[4:])
)


@dataclass(frozen=True, eq=False)
class Case:
    world: object
    settings: dict

    @property
    def events(self):
        return cases.events_of(self.world)

    @cache  # noqa: B019 - cases live as long as the process
    def exact(self):
        return powered_oracle.solve(self.world, self.settings)

    def stream(self):
        laws = {name: Gamma(*x) if isinstance(x, tuple) else Fixed(x) for name, x in self.settings.items()}
        model = cases.model_of(self.world, bh.priors.Powered(laws.pop("power")))
        return replace(prepare(model, self.events, 0), rate_laws=laws)

    def chain(self, particles=4):
        stream, rng = self.stream(), np.random.default_rng(1)
        values = np.array([law.centre for law in stream.hyperparameters.values()])
        return open_chain(stream, ChainState.before_any_event(stream, values, rng), particles, lambda _: None)


CASES = {
    "fixed": Case(cases.PLAIN, FIXED | {"power": 2.5}),
    "sharp": Case(ONE_USER, SAMPLED | {"power": 2.5}),
    "flat": Case(cases.PLAIN, SAMPLED | {"power": 0.3}),
    "retiring": Case(replace(ONE_USER, decays=(9.0, 6.0)), SAMPLED | {"power": 0.0}),
    "learned": Case(ONE_USER, SAMPLED | LEARNED),
}


def test_the_oracle_at_power_one_is_the_vanishing_model():
    rates = {"base_shape": 1.4, "base_mean": 1.4 / 4.5, "weight_shape": 0.9, "power": 1.0}
    found = powered_oracle.solve(
        cases.PLAIN, rates | dict.fromkeys(["weight_mean_0", "weight_mean_1"], 0.9 / 1.3)
    )
    exact = cases.CASES["vanishing"].exact()
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=0.02)
    assert found.coclustering == pytest.approx(exact.coclustering, abs=0.005)


@pytest.mark.parametrize(
    ("name", "moves"), [("fixed", False), ("retiring", False), ("sharp", True), ("flat", True)]
)
def test_the_filter_is_unbiased(name, moves):
    case, chain = CASES[name], CASES[name].chain()

    def run():
        chain.log_evidence = chain.ledger.base_rates[:] = 0.0
        chain.start_stretch()
        if moves:
            chain.filter(3)
            chain.collapse()
            chain.move()
        filter_all(chain)

    assert_unbiased(case, chain, run, 1500)


@pytest.mark.parametrize("name", CASES)
def test_moves_keep_the_posterior(name):
    case, chain, values = CASES[name], CASES[name].chain(), []
    filter_all(chain)

    def step():
        chain.move(3)
        history = chain.history()
        now = dict(zip(chain.stream.hyperparameters, history.hyperparameters, strict=True))
        now |= {"base_rate": history.base_rates[0], "weight": chain.ledger.weights[history.pattern[0], -1]}
        values.append([now[name] / (1.0 + now[name]) for name in case.exact().means])

    found = trajectory(chain, step, 1000 if name == "learned" else 2000)
    expected = np.concatenate([list(case.exact().means.values()), exact_features(case)])
    assert_means(np.column_stack([values, found]), np.clip(expected, 0.0, 1.0), batches=50)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.floats(0.0, 3.0), st.sampled_from(["user", "shared"]), st.integers(0, 99))
def test_the_sums_that_moves_keep_are_those_worked_out_afresh(power, excitation, seed):
    model = bh.PoweredDirichletHawkes(power, bh.kernels.Exponential([5.0, 1.0]), excitation=excitation)
    post = bh.fit(
        model, model.simulate(150, 3, seed=seed, sequences=2, words=5), chains=1, draws=1, moves=False
    )
    chain = open_chain(post.stream, post.runs[0].state, 1, lambda _: None)
    chain._count_exogenous()
    chain._move_once()
    kept = np.concatenate([chain.ledger.total, chain.ledger.powered])
    assert math.isfinite(tally(chain.ledger))
    assert kept == pytest.approx(np.concatenate([chain.ledger.total, chain.ledger.powered]), rel=1e-6)


@pytest.mark.parametrize("options", [{}, {"power": 0.2, "base_rate": 0.1, "excitation": "shared"}])
def test_the_program_has_the_engines_log_joint(options):
    model = bh.PoweredDirichletHawkes(kernel=bh.kernels.Exponential([9.0, 3.0]), **options)
    events = bh.HawkesMixture(bh.priors.Vanishing()).simulate(20, users=2, seed=0, sequences=2)
    post, program = bh.fit(model, events, chains=1, draws=2), model.program(events)
    trace = poutine.trace(poutine.condition(program, program.sites(post.draws[0]))).get_trace()
    assert trace.log_prob_sum().item() == pytest.approx(post.runs[0].log_joint[0], abs=1e-8)


def test_the_pyro_filter_finds_the_enumerated_posterior():
    case = Case(
        replace(ONE_USER, weight=0.4, base_rate=0.5),
        FIXED | {"weight_mean_0": 0.4, "weight_mean_1": 0.4, "power": 2.5},
    )
    model = cases.model_of(case.world, bh.priors.Powered(2.5))
    post = bh.fit(model, case.events, backend="pyro", particles=1500, chains=1, draws=1500)
    assert post.log_evidence == pytest.approx(case.exact().log_evidence, abs=0.1)
    assert post.coclustering() == pytest.approx(case.exact().coclustering[0], abs=0.08)


@pytest.mark.parametrize("power", [0.3, 2.0])
def test_simulated_times_follow_the_intensity_and_patterns_its_power(power):
    model = bh.PoweredDirichletHawkes(
        power, bh.kernels.Exponential([5.0, 1.0], Gamma(3.0, 12.0)), base_rate=0.5
    )
    drawn = draw_simulation(model, 1500, seed=0)
    time, pattern = drawn.events.time, drawn.events.extra["pattern"].to_numpy()
    gaps = rescale(prepare(model, drawn.events, 0), drawn.base_rates, drawn.weights[pattern])
    assert Residuals.of(*gaps).p_value > 1e-3
    traces, chances = np.zeros(drawn.weights.shape), []
    for lag, own in zip(np.diff(time, prepend=0.0), pattern, strict=True):
        traces *= np.exp(-drawn.decays * lag)
        powered = ((traces * drawn.weights) @ drawn.decays / 0.5) ** power * (traces[:, 1] >= 1e-6)
        chances.append(np.array([1.0, powered[pattern[len(chances) - 1]]]) / (1.0 + powered.sum()))
        traces[own] += 1.0
    chances, repeats = np.array(chances), np.diff(pattern, prepend=-1) == 0
    excess = (np.column_stack([drawn.events.extra["exogenous"], repeats]) - chances).sum(axis=0)
    assert np.all(np.abs(excess) < 4.5 * np.sqrt((chances * (1 - chances)).sum(axis=0)))


@pytest.fixture(scope="module")
def parts():
    return bh.PoweredDirichletHawkes(2.0).simulate(400, users=3, seed=0).split(holdout=0.2)


def test_at_power_one_it_agrees_with_the_vanishing_model(parts):
    models = bh.PoweredDirichletHawkes(1.0), bh.HawkesMixture(bh.priors.Vanishing())
    powered, plain = (bh.fit(model, parts[0], draws=100) for model in models)
    assert np.abs(powered.p_exogenous - plain.p_exogenous).mean() < 0.02
    assert powered.branching_ratio == pytest.approx(plain.branching_ratio, abs=0.04)
    assert powered.score(parts[1]).mean() == pytest.approx(plain.score(parts[1]).mean(), abs=0.05)


def test_the_unit_of_time_changes_nothing(parts):
    frame = parts[0].to_frame()
    first, second = (
        bh.fit(
            bh.PoweredDirichletHawkes(0.5),
            bh.Events.from_arrays(frame["time"] * unit, user=frame["user"], text=frame["text"]),
            chains=1,
            moves=False,
        )
        for unit in (1.0, 1024.0)
    )
    assert np.array_equal(first.labels, second.labels)
    assert first.log_evidence - second.log_evidence == pytest.approx(len(frame) * math.log(1024.0))


def test_a_posterior_is_saved_updated_forecast_and_reported(parts, tmp_path):
    kernel = bh.kernels.Exponential([5.0, 1.0], Gamma(20.0, 80.0))
    post = bh.fit(bh.HawkesMixture(find_prior("powered"), kernel), parts[0], draws=5)
    assert post.hyperparameters.loc["power", "median"] > 1.2
    bh.fit(bh.PoweredDirichletHawkes(), parts[0].take(slice(30)), draws=1).save(tmp_path / "named.bnph")
    assert repr(bh.load(tmp_path / "named.bnph").model.prior) == "Powered()"
    post.save(tmp_path / "post.bnph")
    loaded = bh.load(tmp_path / "post.bnph")
    assert loaded.patterns.equals(post.patterns)
    assert np.isfinite(loaded.score(parts[1], frozen=True)).all()
    assert np.array_equal(loaded.update(parts[1]).labels, post.update(parts[1]).labels)
    span = np.ptp(post.events.time)
    assert post.forecast(span).totals.loc["all", "median"] == pytest.approx(400, rel=0.3)
    post.report(tmp_path / "report.html")
    assert "Powered" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: bh.PoweredDirichletHawkes(-1.0), "power"),
        (lambda: bh.PoweredDirichletHawkes(50.0), "at most 10"),
        (lambda: find_prior("powered", depth=2), "cannot be nested"),
        (lambda: bh.InteractionHawkes(find_prior("powered")), "no form for pairs"),
    ],
)
def test_what_cannot_be_honoured_is_refused(build, message):
    with pytest.raises(bh.InputError, match=message):
        build()
