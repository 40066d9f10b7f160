"""Every baseline, with random weights: its densities are densities, and its samples follow them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from generator_cases import ALARM, marked_events, scrambled
from scipy.stats import chisquare, kstest

import ceg
from bnphawkes.core.kernels import PowerLaw
from bnphawkes.core.seeding import seeded_torch
from ceg import baselines
from ceg.curves import curves
from ceg.fitting import LEARNERS

EVENTS = marked_events()
NAMES = [home.partition(":")[2] for home in LEARNERS.values() if home.startswith("ceg.baselines")]
SPATIAL = ["Poisson", "ETAS", "PowerETAS", "DNSK"]


def random_model(name, events=EVENTS, **settings):
    return scrambled(getattr(baselines, name)(**settings), events)


@pytest.fixture(scope="module", params=[*NAMES, "DNSK of time"])
def model(request):
    if request.param == "DNSK of time":
        inhibiting = random_model("DNSK", replace(EVENTS, features=None, feature_names=()))
        inhibiting.phi[-1].bias.data[0] -= 1.5
        return inhibiting
    return random_model(request.param)


def one_sequence(events=EVENTS):
    return events.only_sequences(np.arange(len(events.start)) == 0)


def test_integrals_match_quadrature(model):
    events = one_sequence()
    edges = np.append(0.0, np.sort(events.time))
    nodes, weights = np.polynomial.legendre.leggauss(400)
    x, gaps = (nodes + 1) / 2, np.diff(edges)[:, None]
    rates = model.intensity(events, edges[:-1, None] + gaps * x**3)
    expected = (rates * gaps * 3 * x**2) @ weights / 2
    np.testing.assert_allclose(
        model.residuals(events)[np.argsort(events.time)], expected, atol=1e-4, rtol=1e-4
    )


def test_samples_pass_time_rescaling(model):
    made = model.generate(16, n_events=25, seed=0)
    assert len(made) > 200
    assert kstest(model.residuals(made), "expon").pvalue > ALARM


def test_a_continuation_starts_from_the_history_and_its_quiet(model):
    history = one_sequence()
    made = model.generate(200, history=history, n_events=1, seed=0)
    survival = curves(model, history, np.append(made.time, 10.0)).survival
    levels = np.append(survival[:-1] / survival[-1], np.zeros(200 - len(made)))
    assert kstest(levels, "uniform").pvalue > ALARM


def test_saving_keeps_scores_and_samples(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = ceg.load(tmp_path / "model")
    assert loaded.log_likelihood(EVENTS) == model.log_likelihood(EVENTS)
    np.testing.assert_array_equal(*(m.generate(2, horizon=3, seed=1).time for m in (model, loaded)))


def test_later_events_change_no_earlier_score(model):
    events = one_sequence()
    early = events.time < 5
    whole, part = model.score(events), model.score(events.take(early))
    np.testing.assert_allclose((whole.time + whole.marks)[early], part.time + part.marks, atol=1e-4)


@pytest.mark.parametrize("name", SPATIAL)
def test_places_integrate_to_one_and_are_drawn_from_their_density(name):
    events = replace(EVENTS, features=EVENTS.features[:, 1:], feature_names=("y",))
    model = random_model(name, events)
    model.places.facts["margin"] = 0.05
    parent, gap = -290.0, 0.2

    def pairs(places):
        n = len(places)
        features = np.column_stack([np.full(n, parent), places]).reshape(-1, 1)
        times, sequence = np.tile([1.0, 1.0 + gap], n), np.repeat(np.arange(n), 2)
        return ceg.Events.from_arrays(
            times, sequence=sequence, features=features, feature_names=["y"], start=0
        )

    edges = parent + 2.0 * np.sinh(np.linspace(-12, 12, 3001))
    mass = np.exp(model.score(pairs((edges[1:] + edges[:-1]) / 2)).marks[1::2]) * np.diff(edges)
    assert mass.sum() == pytest.approx(1.0, abs=2e-3)

    stream = model.read(pairs([0.0]), np.random.default_rng(0))
    with torch.no_grad(), seeded_torch(np.random.default_rng(0), model.device):
        state = model.states(stream.batch(np.tile([0, 1, 2], (6000, 1))))
        drawn = model.after(state, torch.full((6000,), gap / model.unit))[0][0]
    levels = np.interp(model.places.restore(drawn.numpy())["features"][:, 0], edges[1:], mass.cumsum())
    assert chisquare(np.histogram(levels, 10, (0, max(1, mass.sum())))[0]).pvalue > ALARM


def test_places_and_magnitudes_integrate_to_one_together():
    model = random_model("PowerETAS", magnitude="x")
    x_edges = EVENTS.features[:, 0].min() + 0.004 * np.sinh(np.linspace(-9, 9, 601))
    y_edges = -290 + np.sinh(np.linspace(-10, 10, 1001))

    def density(x, y):
        points = np.column_stack(np.broadcast_arrays(x, y))
        events = ceg.Events.from_arrays(
            np.tile([1.0, 1.05], len(points)),
            sequence=np.repeat(np.arange(len(points)), 2),
            features=np.stack([np.full_like(points, (6, -290)), points], 1).reshape(-1, 2),
            feature_names=["x", "y"],
            start=0,
        )
        return np.exp(model.score(events).marks[1::2])

    # The two are independent, so the integral over the plane comes from those along two lines.
    along_x = density((x_edges[1:] + x_edges[:-1]) / 2, -300.0) @ np.diff(x_edges)
    along_y = density(5.0, (y_edges[1:] + y_edges[:-1]) / 2) @ np.diff(y_edges)
    assert along_x * along_y / density([5.0], -300.0)[0] == pytest.approx(1.0, abs=2e-3)
    made = model.generate(20, n_events=20, seed=0).features[:, 0]
    low = EVENTS.features[:, 0].min()
    assert kstest(made, "expon", (low, EVENTS.features[:, 0].mean() - low)).pvalue > ALARM


def test_kernels_are_the_cores():
    events, times = one_sequence(), np.linspace(0.1, 10, 50)
    hawkes, etas = random_model("Hawkes"), random_model("PowerETAS")
    lags = times[:, None] - events.time
    np.testing.assert_allclose(
        hawkes.intensity(events, times), hawkes.base_rate + hawkes.kernel(lags).sum(1), 1e-4
    )
    last = events.time.max()
    mass = hawkes.base_rate * last + hawkes.kernel.integral(last - events.time).sum()
    assert hawkes.residuals(events).sum() == pytest.approx(mass, rel=1e-4)
    etas.log_exponent.data.fill_(1.0)
    omori = PowerLaw(etas._exponent().item(), etas.log_cutoff.exp().item() * etas.unit)
    excited = etas.intensity(events, times) - etas.log_base.exp().item() / etas.unit
    after = times > events.time.min()
    ratio = excited[after] / omori(lags).sum(1)[after]
    np.testing.assert_allclose(ratio, ratio[0], 1e-3)
    mass = etas.log_base.exp().item() / etas.unit * last + ratio[0] * omori.integral(last - events.time).sum()
    assert etas.residuals(events).sum() == pytest.approx(mass, rel=1e-3)


def test_a_short_memory_is_the_same_in_scoring_and_in_sampling():
    model = random_model("Hawkes", memory=2)
    assert kstest(model.residuals(model.generate(10, n_events=60, seed=0)), "expon").pvalue > ALARM


@pytest.mark.parametrize("name", ["hawkes", "rmtpp", "neural-hawkes", "fullynn", "dnsk"])
def test_training_beats_poisson_and_not_the_truth(name):
    truth = ceg.datasets.SelfExciting(0.3, 2.0, 30.0, 0.7)
    train, test = truth.simulate(120, seed=0).split(0.4, by="sequence")
    score = ceg.fit(train, name, seed=0, epochs=5).score(test)
    gap = score - truth.score(test)
    assert gap.mean() < 4 * gap.standard_error()
    assert score.mean() > ceg.fit(train, "poisson", epochs=1).log_likelihood(test) + 0.1


def test_poisson_is_the_exact_estimate():
    events = replace(EVENTS, features=None, feature_names=())
    assert ceg.fit(events, "poisson", seed=0, epochs=2).log_likelihood(events) == pytest.approx(
        np.log(1.5) - 1
    )


@pytest.mark.parametrize("name", NAMES)
def test_dates_ties_missing_marks_and_one_sequence(name):
    rng = np.random.default_rng(0)
    features = np.where(rng.random((80, 1)) < 0.1, np.nan, rng.normal(size=(80, 2)))
    days = np.datetime64("2020-01-01") + rng.integers(40, size=80)
    events = ceg.Events.from_arrays(days, features=features, category=rng.choice(["a", "b", None], 80))
    early, late = events.split(0.2)
    model = ceg.fit(early, getattr(baselines, name)(), seed=0, epochs=1)
    assert np.isfinite(model.log_likelihood(late, history=early))
    assert model.generate(2, n_events=3, seed=0).dated


def test_dnsk_draws_images():
    rng = np.random.default_rng(0)
    events = replace(EVENTS, features=rng.random((len(EVENTS), 6, 5)), feature_names=())
    assert ceg.fit(events, "dnsk", seed=0, epochs=1).generate(2, n_events=4, seed=0).features.shape == (
        8,
        6,
        5,
    )


def test_bad_input_is_named():
    with pytest.raises(ceg.InputError, match="needs places"):
        ceg.fit(replace(EVENTS, features=None, feature_names=()), "etas")
    with pytest.raises(ceg.InputError, match="magnitude must be one of x, y"):
        ceg.fit(EVENTS, "power-etas", magnitude="mag")
    with pytest.raises(ceg.InputError, match="memory"):
        baselines.Hawkes(memory=0)
