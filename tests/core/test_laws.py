import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyro.distributions as dist
import pytest
import torch
from scipy import stats

from bnphawkes.core import InputError
from bnphawkes.core.laws import Beta, Fixed, Gamma, LogNormal, as_law, law_from_json

LAWS = [
    (dist.Gamma(0.4, 2.0), stats.gamma(0.4, scale=0.5)),
    (dist.Beta(0.7, 3.1), stats.beta(0.7, 3.1)),
    (dist.LogNormal(-0.3, 0.8), stats.lognorm(0.8, scale=math.exp(-0.3))),
    (dist.HalfCauchy(0.3), stats.halfcauchy(scale=0.3)),
    (dist.Uniform(0.1, 0.7), stats.uniform(0.1, 0.6)),
    (dist.InverseGamma(3.0, 0.4), stats.invgamma(3.0, scale=0.4)),
    (torch.distributions.Weibull(0.4, 1.5), stats.weibull_min(1.5, scale=0.4)),
]


@pytest.mark.parametrize(("given", "reference"), LAWS)
def test_a_law_agrees_with_scipy(given, reference):
    law, rng = as_law(given, "x"), np.random.default_rng(0)
    for x in (-1.0, 0.2, 0.65, 3.0):
        assert law.log_density(x) == pytest.approx(reference.logpdf(x), abs=1e-12)
    assert law.log_density(math.nan) == law.log_density(math.inf) == -math.inf
    point = torch.tensor(0.2, dtype=torch.float64)
    assert law.to_pyro().log_prob(point).item() == pytest.approx(reference.logpdf(0.2), abs=1e-12)
    assert stats.kstest([law.draw(rng) for _ in range(500)], reference.cdf).pvalue > 1e-3
    assert 0.2 < reference.cdf(law.centre) < 0.8
    assert law_from_json(json.loads(json.dumps(law.to_json()))) == law


@pytest.mark.parametrize(
    ("given", "law"),
    [
        (2, Fixed(2.0)),
        (np.float32(0.4), Fixed(0.4)),
        (torch.tensor(0.4), Fixed(0.4)),
        (dist.Delta(torch.tensor(0.4)), Fixed(0.4)),
        (dist.Exponential(0.4), Gamma(1.0, 0.4)),
        (torch.distributions.Gamma(0.4, 0.1), Gamma(0.4, 0.1)),
        (dist.Beta(0.4, 2.0), Beta(0.4, 2.0)),
        (dist.LogNormal(0.4, 0.1), LogNormal(0.4, 0.1)),
    ],
)
def test_common_laws_become_the_numbers_that_were_typed(given, law):
    assert as_law(given, "x") == law == law_from_json(law.to_json())


@pytest.mark.parametrize(
    "given",
    [
        *(-0.1, 1, math.nan, True, "0.5", None, [0.5], Fixed(2.0)),
        *(dist.Gamma(1.0, 1.0), dist.Normal(0.5, 0.1), dist.Bernoulli(0.5), dist.Beta(torch.ones(2), 1.0)),
        *(dist.Delta(torch.tensor(1.0)), dist.Gamma),
    ],
)
def test_a_setting_out_of_range_is_refused_by_name(given):
    with pytest.raises(InputError, match="discount"):
        as_law(given, "discount", high=1.0, low_included=True)


def test_the_lower_limit_is_allowed_only_on_request():
    assert as_law(0, "x", low_included=True) == Fixed(0.0)
    with pytest.raises(InputError, match="above 0"):
        as_law(0, "x")


def test_draws_stay_inside_the_support():
    rng = np.random.default_rng(0)
    for law in (Gamma(1e-4, 1.0), Beta(1e-4, 1e-4)):
        assert all(math.isfinite(law.log_density(law.draw(rng))) for _ in range(100))


def test_pyro_draws_follow_the_generator_alone_in_any_thread():
    law, before = as_law(dist.HalfNormal(1.0), "x"), torch.get_rng_state()

    def draws(seed):
        rng = np.random.default_rng(seed)
        return [law.draw(rng) for _ in range(50)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draws, range(4))) == list(map(draws, range(4)))
    assert torch.equal(before, torch.get_rng_state())


def test_only_pyro_classes_are_saved_or_loaded():
    class Gamma(dist.Gamma):
        def log_prob(self, value):
            return super().log_prob(value) + 1.0

    law = as_law(Gamma(1.0, 1.0), "x")
    assert law.log_density(1.0) == pytest.approx(0.0)
    with pytest.raises(InputError, match="Gamma cannot be saved"):
        law.to_json()
    with pytest.raises(InputError, match="no distribution named 'enable_validation'"):
        law_from_json({"law": "Pyro", "name": "enable_validation", "arguments": {}})
