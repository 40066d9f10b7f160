"""With hundreds of patterns, shortlists at their default sizes find what weighing every pattern does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import bnphawkes as bh
from bnphawkes.inference.chain import Chain, ChainState
from bnphawkes.inference.shortlist import NEVER
from bnphawkes.inference.traces import rewind
from bnphawkes.inference.workspace import rate_terms, retrace
from bnphawkes.models.stream import prepare
from bnphawkes.models.traces import TOLERANCE
from bnphawkes.scoring.learning import wait_for


class ListedInFull(bh.priors.CRP):
    returns_total = False


@pytest.mark.parametrize("marks", [bh.marks.Words(smoothing=4e-4), bh.marks.Gaussian(1e-7, 10.0)], ids=repr)
def test_no_accuracy_is_lost(marks):
    events = bh.HawkesMixture(bh.priors.CRP(300.0), marks=marks).simulate(3000, 20, seed=0, words=20_000)
    short, full = (
        bh.fit(bh.HawkesMixture(kind(300.0), marks=marks), events, chains=1, draws=3)
        for kind in (bh.priors.CRP, ListedInFull)
    )
    assert len(short.patterns) > 400
    found, possible = (adjusted_rand_score(events.extra["pattern"], post.labels) for post in (short, full))
    assert found > possible - 0.01


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 99), st.sampled_from(["user", "shared"]))
def test_traces_that_fade_only_when_read_end_up_the_same(seed, excitation):
    model = bh.HawkesMixture(bh.priors.CRP(20.0), bh.kernels.Exponential([5.0, 0.3]), excitation=excitation)
    post = bh.fit(model, model.simulate(200, 3, seed=seed), chains=1, moves=False)
    space, found = Chain(post.stream, post.runs[0].state, 1, lambda _: None).space, []
    for crowd in (NEVER, 0):
        space.shortlist.crowd, traces = crowd, space.traces
        rewind(traces)
        retrace(space)
        table = np.zeros((len(traces.first), len(space.room.customers), len(traces.decays)))
        for channel, entries in enumerate(map(slice, traces.first, traces.stop)):
            left = np.exp(-np.outer(traces.stamp[channel] - traces.faded_to[entries], traces.decays))
            table[channel, traces.pattern[entries]] = traces.trace[entries] * left
        found.append(table)
    assert found[0].sum() > 1.0
    assert np.abs(found[0] - found[1]).max() < TOLERANCE


def test_survival_through_recent_events_is_that_of_every_pattern():
    model = bh.HawkesMixture(bh.priors.Vanishing(), bh.kernels.Exponential([5.0, 1.0]))
    stream = prepare(model, model.simulate(400, 3, seed=0), 0)
    values = np.array([law.centre for law in stream.hyperparameters.values()])
    chain = Chain(
        stream, ChainState.before_any_event(stream, values, np.random.default_rng(0)), 1, lambda _: None
    )
    for event in range(300, 400):
        chain.filter(event)
        before = rate_terms(chain.space, False)
        assert wait_for(chain.space, event) == pytest.approx(
            rate_terms(chain.space, False) - before, abs=1e-9
        )
