"""The piecewise hazard against quadrature and its own inverse."""

import numpy as np
import pytest
import torch
from generator_cases import ALARM
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import kstest

from bnphawkes.core.seeding import seeded_torch
from ceg.gaps import TAIL, Mixture, PiecewiseHazard, place_knots

KNOTS = torch.tensor([0.0, 0.1, 0.5, 2.0, TAIL], dtype=torch.float64)
quick = settings(derandomize=True, max_examples=15, deadline=None)
hazards = st.lists(st.floats(-3, 2), min_size=4, max_size=4)


def law_of(values):
    return PiecewiseHazard(torch.tensor([*values, values[-1]], dtype=torch.float64), KNOTS)


@quick
@given(hazards, st.floats(0, 6))
def test_the_cumulative_hazard_is_the_integral_of_the_interpolated_one(values, lag):
    def hazard(t):
        return np.exp(np.interp(t, KNOTS[:-1], values))

    log_hazard, cumulative = law_of(values).evaluate(torch.tensor(lag, dtype=torch.float64))
    assert log_hazard.exp() == pytest.approx(hazard(lag))
    assert cumulative == pytest.approx(quad(hazard, 0, lag, points=KNOTS[:-1])[0], rel=1e-5, abs=1e-9)


@quick
@given(hazards, st.floats(0, 6))
def test_inverting_the_cumulative_hazard_gives_the_lag_back(values, lag):
    law = law_of(values)
    spent = law.evaluate(torch.tensor(lag, dtype=torch.float64))[1]
    assert law.invert(spent) == pytest.approx(lag, abs=1e-3)


def test_draws_follow_the_density():
    law = law_of([1.0, -1.0, 0.5, -1.0])
    with seeded_torch(np.random.default_rng(0)):
        assert kstest(law.evaluate(law.sample((20_000,)))[1], "expon").pvalue > ALARM


def test_a_flat_hazard_has_the_true_gradient():
    def log_density(values):
        return PiecewiseHazard(values, KNOTS).log_prob(torch.tensor(1.0, dtype=torch.float64))

    assert torch.autograd.gradcheck(log_density, torch.zeros(5, dtype=torch.float64, requires_grad=True))


def test_a_mixture_of_two_exponentials():
    rates = torch.tensor([1.0, 3.0], dtype=torch.float64)
    law = Mixture(PiecewiseHazard(rates.log()[:, None].expand(2, 5), KNOTS))
    log_hazard, cumulative = law.evaluate(torch.tensor(0.7, dtype=torch.float64))
    assert (-cumulative).exp() == pytest.approx((-0.7 * rates).exp().mean())
    assert (log_hazard - cumulative).exp() == pytest.approx((rates * (-0.7 * rates).exp()).mean())


@pytest.mark.parametrize("gaps", [np.ones(50), np.geomspace(1e-9, 1e3, 50)])
def test_knots_are_distinct_in_single_precision(gaps):
    knots = place_knots(gaps, gaps.max(), 24).astype(np.float32)
    assert knots[0] == 0
    assert (np.diff(knots) > 0).all()
    assert knots[-1] >= gaps.max()
