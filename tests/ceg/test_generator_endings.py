"""Curves, predictions and continuations agree on the chance that a sequence has ended."""

import numpy as np
import pytest
from generator_cases import ALARM, marked_events, scrambled
from scipy import integrate, stats

import ceg
from ceg.curves import curves

TIMES = [1.0, 2.0, 2.5]
DRAWS = 4000


@pytest.fixture(scope="module", params=[ceg.CVAE, ceg.KDE])
def model(request):
    model = scrambled(request.param(marks=[]), marked_events(length=4, end=None), spread=0.05)
    assert model.facts["endings"]
    return model


def test_the_density_and_the_chance_of_an_ending_sum_to_one(model):
    past, grid = ceg.Events.from_arrays(TIMES, start=0), TIMES[-1] + np.geomspace(1e-6, 100, 4000)
    found = curves(model, past, grid)
    assert 0.05 < found.survival[-1] < 0.95
    assert integrate.trapezoid(found.density, grid) + found.survival[-1] == pytest.approx(1, abs=2e-3)
    assert np.exp(-integrate.trapezoid(found.intensity, grid)) == pytest.approx(found.survival[-1], abs=2e-3)
    assert integrate.trapezoid(model.density(past, grid, ends=False), grid) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("quiet", [0.0, 2.0])
def test_draws_end_as_often_as_the_curves_say(model, quiet):
    now = TIMES[-1] + quiet
    past = ceg.Events.from_arrays(TIMES, start=0, end=now)
    so_far, soon, ever = curves(model, past, now + np.array([1e-6, 1, 100])).survival
    none = round(DRAWS * model.predict_next(past, samples=DRAWS)["p_none"].item())
    assert stats.binomtest(none, DRAWS, ever / so_far).pvalue > ALARM
    empty = DRAWS - len(set(model.generate(DRAWS, history=past, horizon=1, seed=0).sequence))
    assert stats.binomtest(empty, DRAWS, soon / so_far).pvalue > ALARM
