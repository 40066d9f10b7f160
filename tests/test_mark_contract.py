"""What every mark model must do: one density, whether it is scored whole, in turn, or drawn from."""

import itertools
import math

import numpy as np
import oracle
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pyro import poutine
from scipy.stats import ks_2samp
from user_priors import Counts

from bnphawkes.core import Events
from bnphawkes.core.compiled import callback
from bnphawkes.marks import Categories, Conjugate, Gaussian, NoMarks, Words
from bnphawkes.marks.base import LOG_MARGINAL
from bnphawkes.marks.items import encode
from bnphawkes.models.history import History
from bnphawkes.models.mixture import HawkesMixture

MARKS = {
    "none": NoMarks(),
    "words": Words([f"word{k}" for k in range(6)], 0.4),
    "categories": Categories(list("abc"), 0.7),
    "gaussian": Gaussian(0.3, 2.5),
    "counts": Counts(2.0, 0.5),
    "product": Words(["oak", "elm"], 0.4) * Gaussian(0.6, 1.2) * Categories(list("abc"), 0.7),
}


def chain_of_predictives(part, events):
    if not isinstance(part, Conjugate):
        tokens = " ".join(getattr(events, part.role)).split()
        return math.log(
            oracle.dirichlet_multinomial(tokens, len(part.vocabulary), part.laws["smoothing"].centre)
        )
    values, own = part.values(events), np.array([law.centre for law in part.laws.values()])
    earlier = np.cumsum(part.statistics(values), axis=0) - part.statistics(values)
    steps = zip(earlier, torch.from_numpy(values), strict=True)
    return sum(float(part.predictive(sums, own).log_prob(value).sum()) for sums, value in steps)


@pytest.mark.parametrize("name", MARKS)
@settings(derandomize=True, deadline=None, max_examples=6)
@given(seed=st.integers(0, 1000), n=st.integers(2, 7), dimensions=st.sampled_from([1, 3, 40]))
def test_the_marginal_is_the_chain_of_predictives(name, seed, n, dimensions):
    model = HawkesMixture(marks=MARKS[name])
    events = model.simulate(n, seed=seed, text_length=3, dimensions=dimensions)
    program = model.program(events)
    stream, ones = program.stream, np.ones((n, 1), int)
    centres = np.array([law.centre for law in stream.hyperparameters.values()])
    one_topic = History(-ones[:, 0], ones, ones[:, :0], np.zeros(0, int), centres)
    trace = poutine.trace(poutine.condition(program, program.sites(one_topic))).get_trace()
    found = float(trace.log_prob_sum(lambda name, _: name.startswith("mark_")))
    parts = (*stream.items.fields, *stream.items.vectors)
    assert found == pytest.approx(sum(chain_of_predictives(part, events) for part in parts), abs=1e-8)


@pytest.mark.parametrize("name", ["gaussian", "counts"])
def test_the_compiled_marginal_is_the_plain_one(name):
    events = HawkesMixture(marks=MARKS[name]).simulate(9, seed=0)
    items = encode(MARKS[name], events, np.arange(9))
    arguments = items.statistics[0].sum(axis=0), np.array([0.4, 1.5])
    plain = MARKS[name].log_marginal
    assert callback(plain, LOG_MARGINAL)(*arguments) == pytest.approx(plain(*arguments), rel=1e-12)


@pytest.mark.parametrize("name", MARKS)
def test_a_missing_mark_adds_nothing(name):
    events = Events.from_arrays(
        [1.0, 2.0, 3.0],
        text=["oak word1", "", "elm"],
        category=["a", None, "b"],
        features=[1.0, math.nan, 4.0],
    )
    items = encode(MARKS[name], events, np.arange(3))
    assert 1 not in items.event
    assert not any(table[1].any() for table in (items.log_base, *items.statistics))


def test_the_fast_gaussian_draws_are_the_predictives():
    part, topic, own = Gaussian(), np.repeat(np.arange(1500), 2), np.array([0.3, 1.5])
    part.adapted = {"centre": np.array([1.0, -2.0]), "scale": np.array([0.5, 3.0])}
    rng = np.random.default_rng(0)
    fast, slow = part.draw(topic, own, rng), Conjugate.draw(part, topic, own, rng)
    views = (lambda x: x[::2], lambda x: x[::2] - x[1::2])
    for view, axis in itertools.product(views, range(2)):
        assert ks_2samp(view(fast)[:, axis], view(slow)[:, axis]).pvalue > 1e-4
