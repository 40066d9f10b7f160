import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad

from bnphawkes.core import InputError
from bnphawkes.core.kernels import Exponential, PowerLaw
from bnphawkes.core.laws import Gamma, LogNormal


@pytest.mark.parametrize(
    ("kernel", "mass"), [(Exponential([0.4, 3], 0.3), 0.6), (PowerLaw(1.5, 0.2, 0.7), 0.7)]
)
def test_the_integral_integrates_the_kernel(kernel, mass):
    for t in (1e-12, 0.3, 20.0):
        assert kernel.integral(t) == pytest.approx(quad(kernel, 0, t)[0], rel=1e-8, abs=0)
    assert kernel.integral(np.inf) == pytest.approx(mass)
    assert kernel(-1e9) == kernel.integral(-1e9) == 0.0


def test_components_keep_their_order_and_take_weights():
    kernel = Exponential(np.array([0.4, 3.0]), Gamma(1, 2))
    assert kernel.decays == (0.4, 3.0) and Exponential(2).decays == (2.0,)
    assert kernel.components(np.zeros((5, 4))).shape == kernel.integrals(np.zeros((5, 4))).shape == (5, 4, 2)
    assert kernel(1.0, weights=[2, 1]) == pytest.approx(0.8 * np.exp(-0.4) + 3 * np.exp(-3))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Exponential([1, -1]), "decays must be above 0"),
        (lambda: Exponential([np.inf]), "decays"),
        (lambda: Exponential([]), "decays is empty"),
        (lambda: Exponential(weight=-1), "weight"),
        (lambda: Exponential(weight=LogNormal(0, 1)), "Gamma prior, not LogNormal"),
        (lambda: Exponential(weight=1)(0.5), "decays="),
        (lambda: Exponential([1])(0.5), "weights="),
        (lambda: Exponential([1])(0.5, [1, 2]), "each decay"),
        (lambda: PowerLaw(1, 1), "exponent must be above 1"),
        (lambda: PowerLaw(2, 0), "cutoff"),
    ],
)
def test_bad_kernels_are_refused_by_name(build, message):
    with pytest.raises(InputError, match=message):
        build()


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.floats(1.001, 12), st.floats(1e-4, 1e3), st.floats(-2, 8))
def test_exponentials_are_within_one_percent_of_a_power_law(exponent, cutoff, decades):
    kernel, longest = PowerLaw(exponent, cutoff), cutoff * 10**decades
    decays, proportions = kernel.as_exponentials(longest)
    t = np.geomspace(cutoff * 1e-4, longest, 200)
    assert proportions.sum() == pytest.approx(1.0)
    assert_allclose(Exponential(decays)(t, proportions), kernel(t), rtol=0.01)
    assert_allclose(Exponential(decays).integral(t, proportions), kernel.integral(t), rtol=0.01)
