"""An inner function, which has no machine code of its own, works in each of its callers."""

import numba
import pytest

from bnphawkes.core.compiled import inner


@inner
def factorial(n):
    if n < 0:
        raise ValueError("negative")
    return 1 if n == 0 else n * factorial(n - 1)


@inner
def doubled(n):
    return 2 * factorial(n)


def test_callers_get_its_results_and_its_errors():
    first, second = numba.njit(lambda n: doubled(n)), numba.njit(lambda n: factorial(n) + doubled(n))
    assert (first(5), second(4)) == (240, 72)
    with pytest.raises(ValueError, match="negative"):
        first(-1)
