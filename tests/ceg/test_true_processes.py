"""The paper's one-dimensional processes, against sums written out by hand."""

import numpy as np
import pytest
from generator_cases import ALARM
from scipy.integrate import trapezoid
from scipy.stats import kstest

import ceg
from ceg.datasets import PAPER_PROCESSES, SelfCorrecting, SelfExciting

EVENTS = ceg.Events.from_arrays([2.0, 1.0], start=0, end=3)
e = np.exp


def test_the_self_exciting_likelihood():
    total = np.log(0.5) + np.log(0.5 + 2 * e(-2)) - 1.5 - (1 - e(-4)) - (1 - e(-2))
    assert SelfExciting(0.5, 2.0).log_likelihood(EVENTS) == pytest.approx(total / 2)


def test_the_self_correcting_likelihood():
    integral = 2 * ((e(0.5) - 1) + e(-0.8) * (e(1) - e(0.5)) + e(-1.6) * (e(1.5) - e(1)))
    assert SelfCorrecting(0.5, 0.8).log_likelihood(EVENTS) == pytest.approx((0.5 + 0.2 - integral) / 2)


@pytest.mark.parametrize("name", PAPER_PROCESSES)
def test_simulations_pass_the_time_rescaling_test(name):
    process = PAPER_PROCESSES[name]
    events = process.simulate(60, seed=0)
    # Laid end to end with the quiet at each window's end, the rescaled times are one Poisson process.
    quiet = np.cumsum(np.append(0, -process.score(events).survival))
    rescaled = np.cumsum(process.residuals(events)) + quiet[events.sequence]
    assert kstest(np.diff(rescaled), "expon").pvalue > ALARM


@pytest.mark.parametrize("process", [SelfExciting(0.5, 2.0), SelfCorrecting()])
def test_the_true_density_integrates_to_one(process):
    grid = 2 + np.geomspace(1e-9, 40, 3000)
    assert trapezoid(process.density(EVENTS, grid), grid) == pytest.approx(1, abs=1e-4)


def test_an_explosion_and_a_negative_decay_are_refused():
    with pytest.raises(ceg.InputError, match="limit of 500 events"):
        SelfExciting(1.0, 1.0, branching=2.0).times(100.0, np.random.default_rng(0), limit=500)
    with pytest.raises(ceg.InputError, match="decay must be"):
        SelfExciting(decay=-1)
