"""What the generator scores, what it draws and what its Pyro program says are one distribution."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from generator_cases import ALARM, marked_events, scrambled
from pyro import poutine
from scipy.integrate import cumulative_trapezoid, trapezoid
from scipy.stats import ks_2samp, kstest

import ceg
from bnphawkes.core.seeding import seeded_torch
from ceg.curves import curves
from ceg.marks import Categories, Vectors
from ceg.quick import QuickSampler

EVENTS = marked_events()
ONE = EVENTS.only_sequences(np.arange(12) == 0)


@pytest.fixture(scope="module")
def plain():
    return scrambled(ceg.CVAE(marks=[], samples=64), EVENTS)


@pytest.fixture(scope="module")
def marked():
    return scrambled(ceg.CVAE(marks=[Vectors(memory=5, low=-1e9, high=1e9), Categories()]), EVENTS)


def last_slot(model, history, copies):
    """The condition after a history, and stand-ins for what is observed, repeated."""
    stream = model.read(history, np.random.default_rng(0))
    last = len(stream.gap) - 1
    batch = stream.batch(np.array([[0, last, last + 1]]))
    batch.where = tuple(index.repeat(copies) for index in batch.where)
    return model.encode(batch)


def test_the_density_of_the_next_time_integrates_to_one(plain):
    grid = ONE.time.max() + np.geomspace(1e-7, 1e3, 3000)
    found = curves(plain, ONE, grid)
    assert trapezoid(found.density, grid) == pytest.approx(1, abs=1e-3)
    assert np.allclose(1 - cumulative_trapezoid(found.density, grid, initial=0), found.survival, atol=1e-3)


def test_the_likelihood_is_the_log_intensities_less_their_integral(plain):
    grid = np.sort(np.concatenate([np.linspace(0, 10, 4000), ONE.time, ONE.time + 1e-9]))
    total = np.log(plain.intensity(ONE, ONE.time)).sum() - trapezoid(plain.intensity(ONE, grid), grid)
    assert plain.log_likelihood(ONE) == pytest.approx(total / len(ONE), abs=1e-3)


@pytest.mark.parametrize("name", ["plain", "marked"])
def test_generated_events_pass_the_time_rescaling_test(name, request):
    model = request.getfixturevalue(name)
    assert kstest(model.residuals(model.generate(150, n_events=30, seed=0)), "expon").pvalue > ALARM


def test_a_continuation_is_conditioned_on_the_quiet_before_it(plain):
    history = replace(ONE, end=np.array([12.0]))
    drawn = plain.generate(5000, history=history, n_events=1, seed=0).time
    survival = curves(plain, ONE, np.append(12.0, drawn)).survival
    assert kstest(survival[1:] / survival[0], "uniform").pvalue > ALARM


@torch.no_grad()
def test_generate_draws_what_the_pyro_program_does(marked):
    history = replace(ONE, end=ONE.time.max(keepdims=True))
    with seeded_torch(np.random.default_rng(0)):
        sites = (
            poutine.trace(poutine.uncondition(marked.model))
            .get_trace(*last_slot(marked, history, 4000))
            .nodes
        )
    drawn = marked.generate(4000, history=history, n_events=1, seed=1)
    places = marked.marks[0].restore(sites["mark_0"]["value"].numpy())["features"]
    assert ks_2samp(sites["gap"]["value"] * marked.unit, drawn.time - history.end).pvalue > ALARM
    assert ks_2samp(places[:, 1], drawn.features[:, 1]).pvalue > ALARM
    assert (sites["mark_1"]["value"] == 1).float().mean() == pytest.approx(
        np.mean(drawn.category == "a"), abs=0.05
    )


@pytest.mark.parametrize("dated", [False, True])
@torch.no_grad()
def test_the_numpy_sampler_repeats_torchs_arithmetic(dated):
    events = replace(EVENTS, dated=dated, end=EVENTS.end + 10)
    model = scrambled(ceg.CVAE(marks=[]), events)
    condition, state, _ = model._resume(model.read(events, np.random.default_rng(0)), 1)
    quick, rng = QuickSampler(model, condition, state), np.random.default_rng(0)
    for _ in range(10):
        noise, spent = rng.normal(size=(2, 12)).astype("f"), rng.exponential(size=12).astype("f")
        z = model._latents(condition, torch.tensor(noise.T))
        gap = model.decoder(condition, z).invert(torch.tensor(spent))
        assert np.allclose(quick.invert(quick.log_hazard(noise), spent), gap, rtol=2e-3)
        quick.advance(gap.numpy())
        _, condition, state = model.advance(condition, state, gap, z)
        assert np.allclose(quick.inputs[3:].T, condition.summary, atol=1e-4)


@torch.no_grad()
def test_generation_keeps_the_state_that_scoring_rebuilds(marked):
    empty = replace(ONE.take([]), end=ONE.start)
    condition, state, _ = marked._resume(marked.read(empty, np.random.default_rng(0)), 1)
    stream = marked.read(ONE, np.random.default_rng(0))
    with pytest.MonkeyPatch.context() as patch:
        for slot in range(len(ONE)):
            for mark, values in zip(marked.marks, stream.values, strict=True):
                patch.setattr(mark, "draw", lambda _, value=values[slot : slot + 1]: value)
            _, condition, state = marked.advance(
                condition, state, stream.gap[slot : slot + 1], torch.zeros(1, 2)
            )
    rebuilt = last_slot(marked, ONE, 1)[0]
    assert torch.allclose(condition.summary, rebuilt.summary, atol=1e-4)
    for mine, theirs in zip(condition.pasts[0][:3], rebuilt.pasts[0][:3], strict=True):
        assert torch.allclose(mine, theirs, atol=1e-4)


@torch.no_grad()
def test_a_vectors_density_integrates_to_one_in_its_own_units_and_matches_its_draws():
    events = replace(EVENTS, features=EVENTS.features[:, 1:], feature_names=("y",), category=None)
    model = scrambled(ceg.CVAE(), events)
    mark, grid = model.marks[0], np.linspace(-900, 300, 6000)
    condition = last_slot(model, events.only_sequences(np.arange(12) == 0), len(grid))[0]
    gap = torch.ones(len(grid))
    context = model.mark_context(condition, gap, torch.ones(len(grid), 2))
    law = mark.decode(context.following([], *condition.pasts))
    value = torch.tensor(mark.encode(ceg.Events.from_arrays(grid, features=grid), False))
    cdf = cumulative_trapezoid(law.log_prob(value).exp(), grid, initial=0)
    assert cdf[-1] == pytest.approx(1, abs=2e-3)
    with seeded_torch(np.random.default_rng(0)):
        drawn = law.sample()[:, 0].numpy() * mark.facts["spread"] + mark.facts["mean"]
    assert kstest(np.interp(drawn, grid, cdf), "uniform").pvalue > ALARM


def test_importance_sampling_gives_the_categories_probabilities():
    model = scrambled(ceg.CVAE(marks=Categories(), samples=200), EVENTS, spread=0.1)
    names = ["=1+1", "a", "b", "never seen"]
    firsts = ceg.Events.from_arrays(np.ones(4), sequence=range(4), category=names, start=0, end=1)
    assert np.exp(model.score(firsts).marks).sum() == pytest.approx(1, abs=0.03)
    drawn = model.generate(2000, n_events=1, seed=0)
    assert set(drawn.category) == set(names[:3])


def test_scoring_in_two_parts_adds_up_to_scoring_the_whole():
    model = scrambled(ceg.CVAE(latent=0), EVENTS)
    early, late = EVENTS.split(at=6.0)
    whole = model.log_likelihood(EVENTS) * len(EVENTS)
    parts = model.log_likelihood(early) * len(early) + model.log_likelihood(late, history=early) * len(late)
    assert parts == pytest.approx(whole, abs=1e-2)


def test_a_sequence_with_no_history_is_scored_afresh_beside_one_with():
    model = scrambled(ceg.CVAE(latent=0), EVENTS)
    others = EVENTS.only_sequences(np.arange(12) > 0)
    assert model.log_likelihood(others, history=ONE) == pytest.approx(model.log_likelihood(others), abs=1e-5)


def test_the_parts_of_a_score_and_easytpps_protocol(marked, plain):
    score = marked.score(EVENTS)
    assert score.mean() == pytest.approx(score.mean("time") + score.mean("marks"))
    assert (score - score).standard_error() == 0 < score.standard_error()
    later = EVENTS.to_frame().groupby("sequence")["time"].rank() > 1
    assert plain.log_likelihood(EVENTS, protocol="easytpp") == pytest.approx(
        plain.score(EVENTS).time[later].mean()
    )


def test_predicted_quantiles_are_those_of_the_density(plain):
    row = plain.predict_next(ONE, quantiles=[0.1, 0.9], samples=8000).iloc[0]
    survival = curves(plain, ONE, [10.0, row["time_10%"], row["time"], row["time_90%"]]).survival
    assert survival[1:] / survival[0] == pytest.approx([0.9, 0.5, 0.1], abs=0.025)
