"""Scores of later events, against the oracle and against arithmetic done by hand."""

import math
from dataclasses import replace

import numpy as np
import oracle
import pytest
from cases import CASES, events_of

import bnphawkes as bh
from bnphawkes.inference.chain import Chain, Moment
from bnphawkes.inference.workspace import rate_terms
from bnphawkes.posterior.updating import with_later
from bnphawkes.scoring.learning import wait_for

LEFT_OUT = ("gaussian", "product", "nested_product")  # the oracle scales vectors by all the events


def log_evidence(case, keep, windows, marks=True):
    changes = {"windows": windows} | ({} if marks else {"words": None, "categories": None})
    nodes = [(replace(w, events=w.events[:keep], **changes), mass, value) for w, mass, value in case.nodes]
    return oracle.solve(*nodes).log_evidence


def parts_of(case):
    """The training events, which are half or the first sequence, the later ones, and the training windows."""
    world = case.nodes[0][0]
    if len(world.windows) > 1:
        later = case.events.only_sequences(np.arange(len(world.windows)) > 0)
        return (
            events_of(replace(world, events=world.events[:3], windows=world.windows[:1])),
            later,
            world.windows[:1],
        )
    cut = world.events[2].time + 0.1
    return *case.events.split(at=cut), ((world.windows[0][0], cut),)


@pytest.mark.parametrize("name", [name for name in CASES if name not in LEFT_OUT])
def test_scores_sum_to_the_difference_of_exact_evidences(name):
    case = CASES[name]
    early, later, windows = parts_of(case)
    post = bh.fit(case.model, early, chains=1, draws=100, particles=32)
    scores = post.score_parts(later, starts=100)
    exact = case.exact().log_evidence - log_evidence(case, len(early), windows)
    assert abs(scores.total.sum() - exact) < 4.5 * scores.sampler_error + 0.005


def test_the_time_part_leaves_out_the_marks():
    case = CASES["shared"]
    world = case.nodes[0][0]
    last = world.events[4]
    early, later = case.events.split(at=3.0)
    post = bh.fit(case.model, early, chains=1, draws=200)
    scores = post.score_parts(replace(later, end_given=False), starts=200)
    silent = replace(world, events=(*world.events[:4], last._replace(text="")), windows=((0.0, last.time),))
    exact = oracle.solve((silent, 1.0, 0.0)).log_evidence - log_evidence(case, 4, ((0.0, 3.0),))
    assert scores.time[0] == pytest.approx(exact, abs=0.03)


@pytest.fixture(scope="module")
def fitted():
    early, later = bh.HawkesMixture().simulate(700, users=4, seed=1, words=60).split(0.15)
    return bh.fit(bh.HawkesMixture(), early, draws=4), later


@pytest.mark.parametrize("prior", [bh.priors.CRP(), bh.priors.Vanishing()], ids=repr)
@pytest.mark.parametrize("sequences", [1, 6])
def test_survival_gap_by_gap_is_the_engines_own(prior, sequences):
    events = bh.HawkesMixture().simulate(900, users=3, sequences=sequences, seed=2, words=20, text_length=2)
    early, later = events.split(0.5, by="time" if sequences == 1 else "sequence")
    post = bh.fit(bh.HawkesMixture(prior), early, chains=1, draws=1)
    stream = with_later(post, later, grow=False)[1]
    chain, twin = (Chain(stream, post.feed.states[0], 1, lambda _: None) for _ in range(2))
    for event in range(len(early), len(stream)):
        before = rate_terms(twin.space, False)
        twin._go_to(Moment(stream.time[event], stream.exposure.clock[event], stream.sequence[event]))
        assert wait_for(chain.space, event) == pytest.approx(rate_terms(twin.space, False) - before, abs=1e-9)
        chain.filter(event + 1)
        twin.filter(event + 1)


@pytest.mark.parametrize("frozen", [False, True])
def test_scores_follow_the_rows_and_leave_the_posterior_alone(fitted, frozen):
    post, later = fitted
    labels, scores = post.labels, post.score(later, frozen, starts=2)
    shuffle = np.random.default_rng(0).permutation(len(later))
    np.testing.assert_array_equal(post.score(later.take(shuffle), frozen, starts=2), scores[shuffle])
    np.testing.assert_array_equal(post.labels, labels)
    assert np.isfinite(scores).all() and len(post.events) == len(labels)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_score_does_not_depend_on_what_follows(fitted, frozen):
    post, later = fitted
    later = replace(later, end_given=False)
    whole, head = (post.score(part, frozen, starts=2) for part in (later, later.take(slice(40))))
    np.testing.assert_allclose(head, whole[:40], atol=1e-8)


def test_frozen_scores_are_close_to_those_that_learn(fitted):
    post, later = fitted
    learning, frozen = post.score_parts(later), post.score_parts(later, frozen=True)
    assert frozen.time.mean() == pytest.approx(learning.time.mean(), abs=0.05)
    assert frozen.marks.mean() == pytest.approx(learning.marks.mean(), rel=0.05)


@pytest.mark.parametrize("frozen", [False, True])
def test_fixed_rates_give_the_hawkes_likelihood(frozen):
    time, base, weight, decay = np.array([0.5, 0.8, 2.0, 2.1, 3.0]), 0.7, 0.4, 2.0
    model = bh.HawkesMixture(kernel=bh.kernels.Exponential([decay], weight), base_rate=base)
    early, later = bh.Events.from_arrays(time, start=0, end=4).split(at=1.0)
    mass = [base * t - weight * np.expm1(-decay * (t - time[time < t])).sum() for t in (1.0, 2.0, 2.1, 4.0)]
    intensity = [base + weight * decay * np.exp(-decay * (t - time[time < t])).sum() for t in time[2:]]
    np.testing.assert_allclose(
        bh.fit(model, early, draws=2).score(later, frozen), np.log(intensity) - np.diff(mass)
    )


@pytest.mark.parametrize("prior", [bh.priors.CRP(), bh.priors.NestedCRP()], ids=repr)
def test_frozen_marks_are_a_distribution_that_does_not_learn(prior):
    early = bh.Events.from_arrays([1.0, 2.0, 2.2, 4.0], category=list("xyxz"), start=0, end=5)
    post = bh.fit(bh.HawkesMixture(prior, bh.kernels.Exponential([3.0])), early, draws=4)

    def marks(times, categories):
        return post.score_parts(bh.Events.from_arrays(times, category=categories), frozen=True).marks

    assert sum(np.exp(marks([5.1, 5.2], ["x", last])[1]) for last in "xyz") == pytest.approx(1.0)
    assert np.ptp(marks([100.0, 200.0, 300.0, 400.0], list("yyyy"))[1:]) < 1e-9


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("excitation", ["user", "shared"])
def test_new_users_and_words_are_scored_in_the_datas_units(frozen, excitation):
    def scores(unit):
        time = unit * np.array([0.1, 0.5, 0.62, 1.7, 2.0, 2.4, 2.5])
        events = bh.Events.from_arrays(
            time, user=list("abaabca"), text=["oak", "elm"] * 2 + ["fir", "oak", ""]
        )
        early, later = events.split(at=1.9 * unit)
        return bh.fit(bh.HawkesMixture(excitation=excitation), early, draws=4).score(later, frozen)

    np.testing.assert_allclose(scores(1.0), scores(1024.0) + math.log(1024.0), atol=1e-6)


def test_bad_input_is_refused_by_name(fitted):
    post, later = fitted
    with pytest.raises(bh.InputError, match="before the events already seen"):
        post.score(post.events)
    with pytest.raises(bh.InputError, match="must be Events"):
        post.score(later.to_frame())
    with pytest.raises(bh.InputError, match="starts"):
        post.score(later, starts=0)
    assert post.score(later.take([])).shape == (0,)
