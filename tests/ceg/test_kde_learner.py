"""The KDE learner: its estimate is a density, its draws follow it, and its switches do what they say."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import trapezoid
from scipy.stats import kstest
from sklearn.neighbors import NearestNeighbors

import ceg
from ceg.marks import Context
from ceg.smoothing import SmoothedGaps, neighbour_distances

TRUTH = ceg.datasets.SelfExciting(base=2.0, decay=8.0, horizon=6.0, branching=0.7)
TRAIN, TEST = TRUTH.simulate(120, seed=0).split(0.3, by="sequence")
HISTORY = ceg.Events.from_arrays([0.5, 0.9, 1.0], start=0)
LAGS = np.append(1e-12, np.geomspace(1e-7, 1e3, 6000))


@pytest.fixture(scope="module")
def model():
    return ceg.fit(TRAIN, "kde", seed=0, epochs=8)


def mass(model):
    return trapezoid(model.density(HISTORY, 1.0 + LAGS), LAGS)


def test_the_density_integrates_to_one(model):
    assert mass(model) == pytest.approx(1.0, abs=1e-3)


@pytest.mark.parametrize("bandwidth", [None, 0.5])
def test_only_reflection_keeps_all_the_mass(bandwidth):
    kept, leaked = (
        ceg.fit(TEST, "kde", seed=0, epochs=1, bandwidth=bandwidth, reflect=r) for r in (True, False)
    )
    assert mass(kept) == pytest.approx(1.0, abs=1e-3)
    assert mass(leaked) < 0.995


def test_it_comes_near_the_truth_and_beats_the_plain_estimate(model):
    plain = ceg.fit(TRAIN, "kde", seed=0, epochs=8, bandwidth=0.5, reflect=False)
    assert model.log_likelihood(TEST) == pytest.approx(TRUTH.log_likelihood(TEST), abs=0.03)
    assert model.log_likelihood(TEST) > plain.log_likelihood(TEST) + 0.05


@pytest.mark.parametrize("quiet", [0.0, 0.4])
def test_draws_follow_the_density_even_after_a_quiet(model, quiet):
    history = ceg.Events.from_arrays(HISTORY.time, start=0, end=1.0 + quiet)
    drawn = model.generate(3000, history=history, n_events=1, seed=0).time
    grid = 1.0 + quiet + LAGS
    density = model.density(HISTORY, grid)
    below = np.append(0.0, np.cumsum(np.diff(grid) * (density[1:] + density[:-1]) / 2))
    assert kstest(drawn, lambda t: np.interp(t, grid, below / below[-1])).pvalue > 1e-3


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.floats(0.0, 5.0), st.floats(0.02, 3.0)), min_size=1, max_size=5))
def test_any_reflected_estimate_survives_by_the_integral_of_its_density(kernels):
    centre, scale = torch.tensor(kernels, dtype=torch.float64).T[:, None]
    lags = torch.linspace(0.0, 3.0, 2001, dtype=torch.float64)
    log_hazard, cumulative = SmoothedGaps(centre, scale, len(kernels)).reflected().evaluate(lags)
    spent = torch.trapezoid((log_hazard - cumulative).exp(), lags)
    assert float(spent + (-cumulative[-1]).exp()) == pytest.approx(1.0, abs=1e-4)


@pytest.mark.parametrize("dimensions", [1, 3])
def test_bandwidths_rest_on_the_kth_neighbour(dimensions):
    points = np.random.default_rng(0).normal(size=(20, dimensions))
    expected = NearestNeighbors(n_neighbors=4).fit(points).kneighbors()[0][:, -1]
    assert np.allclose(neighbour_distances(torch.tensor(points)[None], 4).ravel(), expected)


def test_places_have_a_density_in_their_own_units_and_stay_in_range(tmp_path):
    events = ceg.datasets.RandomGenerator(horizon=20.0).simulate(20, seed=0)
    ceg.fit(events, "kde", seed=0, epochs=2).save(tmp_path / "model")
    model = ceg.load(tmp_path / "model")
    (mark,), axis = model.marks, np.linspace(-12.0, 12.0, 301)
    grid = (np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 1, 2) - mark.facts["mean"]) / mark.facts[
        "spread"
    ]
    features = torch.ones(1, mark.sampler.network[0].in_features)
    with torch.no_grad():
        density = (
            mark.decode(Context(features, features[:, :0], None, None)).log_prob(torch.tensor(grid)).exp()
        )
    assert float(density.sum()) * 0.08**2 == pytest.approx(1.0, abs=5e-3)
    drawn = model.generate(30, seed=0).features
    assert ((events.features.min(axis=0) <= drawn) & (drawn <= events.features.max(axis=0))).all()


def test_it_learns_categories_and_when_a_sequence_ends():
    days = ceg.fit(ceg.datasets.t_cifar(None, 100, seed=0), "kde", seed=0, epochs=15).generate(200, seed=0)
    assert (days.category[np.diff(days.sequence, append=-1) != 0] == "sleep").mean() > 0.8


@pytest.mark.parametrize(
    "setting", [{"samples": 1}, {"neighbours": 32}, {"bandwidth": 0.0}, {"reflect": "no"}]
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(ceg.InputError, match=next(iter(setting))):
        ceg.KDE(**setting)
