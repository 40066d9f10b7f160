"""Absorbing later events, and the ids that survive it."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest
from cases import CASES
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from user_priors import Sticky

import bnphawkes as bh
from bnphawkes.inference.chain import Chain
from bnphawkes.posterior.naming import Naming


def batches(events, *edges):
    """Slices of a stream in time order, each with the window that a live feed would give it."""
    for start, stop in zip((0, *edges), (*edges, len(events)), strict=True):
        part = events.take(slice(start, stop))
        yield bh.Events.from_arrays(part.time, **{role: getattr(part, role) for role in part.roles})


def assert_same(first, second):
    assert first.log_evidence == pytest.approx(second.log_evidence, abs=1e-6)
    np.testing.assert_array_equal(first.p_exogenous, second.p_exogenous)
    np.testing.assert_array_equal(first.reference.path, second.reference.path)


@pytest.fixture(scope="module")
def events():
    return bh.HawkesMixture(bh.priors.CRP(2.0)).simulate(1200, users=5, seed=3, words=80)


def assert_unbiased_evidence(post, case):
    ratios = np.exp([run.state.log_evidence - case.exact().log_evidence for run in post.runs])
    assert ratios.mean() == pytest.approx(1.0, abs=4.5 * ratios.std() / math.sqrt(len(ratios)))
    assert post.log_evidence == pytest.approx(case.exact().log_evidence + math.log(ratios.mean()))


@pytest.mark.parametrize("name", ["crp", "crf", "sticky", "nested_crp", "shared"])
def test_updates_reach_the_exact_posterior(name):
    case = CASES[name]
    early, later = case.events.split(at=3.0)
    post = bh.fit(case.model, early, chains=40, draws=25)
    for part in later.split(at=3.5):
        post.update(part)
    assert_unbiased_evidence(post, case)
    np.testing.assert_allclose(post.p_exogenous, case.exact().p_exogenous, atol=4.5 * 0.7 / math.sqrt(1000))
    np.testing.assert_allclose(post.coclustering(), case.exact().coclustering[-1], atol=0.1)


def test_a_stream_fed_from_two_events_ends_like_one_fit(events):
    first, *rest = batches(events, 2, 3, 4, *range(10, 1200, 37))
    post = bh.fit(bh.HawkesMixture(), first, draws=10)
    for part in rest:
        assert post.update(part) is post
    whole, truth = bh.fit(bh.HawkesMixture(), events, draws=10), events.extra["pattern"]
    assert adjusted_rand_score(truth, post.labels) > adjusted_rand_score(truth, whole.labels) - 0.05
    assert post.patterns["size"].sum() == len(post.p_exogenous) == len(events)


@pytest.mark.parametrize("prior", [bh.priors.CRP(), bh.priors.NestedCRF(), Sticky()], ids=repr)
@pytest.mark.parametrize("excitation", ["user", "shared"])
def test_neither_kept_chains_nor_reading_changes_the_result(prior, excitation):
    events = bh.HawkesMixture().simulate(330, users=120, seed=4, words=60, text_length=4)
    first, *rest = batches(events, *range(200, 230), 240, 262, 263, 264, 300, 301)
    kept = bh.fit(bh.HawkesMixture(prior, excitation=excitation), first, chains=1, draws=2)
    rebuilt = copy.copy(kept)
    for index, part in enumerate(rest):
        kept.update(part)
        rebuilt = copy.copy(rebuilt).update(part)  # a copy has no live chains
        if index == 5:
            assert len(kept.labels) == 206
    assert_same(kept, rebuilt)


def test_new_users_and_words_are_absorbed_and_ids_are_kept(events):
    post = bh.fit(bh.HawkesMixture(), events, draws=5)
    before, time = post.labels, events.end[0] + np.arange(1, 21) / 10
    post.update(bh.Events.from_arrays(time, user=["newcomer"] * 20, text=["quake tremor fault rubble"] * 20))
    provisional = post.provisional_labels
    assert (provisional[-5:] == -1).all() and np.mean(provisional[:-20] == before) > 0.85
    assert np.mean(post.labels[:-20] == before) > 0.9
    assert post.labels[-1] > before.max() and "quake" in post.patterns.loc[post.labels[-1], "top_words"]
    assert post.labels[-1] in post.changes.query("change == 'new'")["after"].to_numpy()


def test_any_number_of_events_can_arrive_singly_on_one_date():
    days = np.datetime64("2024-01-01") + np.sort(np.random.default_rng(0).integers(0, 60, 300))
    post = bh.fit(bh.HawkesMixture(), bh.Events.from_arrays(days), chains=1, draws=1)
    for _ in range(100):
        post.update(bh.Events.from_arrays(days[-1:]))
    assert (np.diff(post.stream.time) > 0).all() and post.stream.time[-1] < 60


def test_a_quiet_spell_is_absorbed():
    case = CASES["no_marks"]
    early, quiet = case.events.split(at=3.9)
    post = bh.fit(case.model, early, chains=100, draws=1).update(quiet)
    assert_unbiased_evidence(post, case)


def test_a_failed_update_changes_nothing(events, monkeypatch):
    first, second, third = batches(events, 1100, 1150)
    post = bh.fit(bh.HawkesMixture(), first, draws=2)
    untouched = copy.copy(post).update(second)
    post.update(second)
    with pytest.raises(bh.InputError, match="before the events already seen"):
        post.update(second)
    with pytest.raises(bh.InputError, match="the later ones have"):
        post.update(replace(third, text=None))

    def interrupt(chain):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Chain, "collapse", interrupt)  # by then a live chain has filtered the batch
        post.update(third)
    assert len(post.events) == 1150
    assert_same(post.update(third), untouched.update(third))


def test_the_larger_part_keeps_its_id():
    naming = Naming.first(np.array([0, 0, 0, 0, 0, 1, 1, 1, 2, 2]))
    naming = naming.followed_by(np.array([2, 2, 1, 1, 1, 0, 0, 0, 0, 0, 3]))
    assert naming.labels.tolist() == [3, 3, 0, 0, 0, 1, 1, 1, 1, 1, 4]
    assert set(naming.changes().itertuples(index=False)) == {
        (0, 3, 2, "split"),
        (2, 1, 2, "merged"),
        (-1, 4, 1, "new"),
    }


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=12), min_size=2, max_size=6))
def test_ids_name_the_partition_and_are_never_reused(partitions):
    first, *rest = map(np.array, sorted(partitions, key=len))
    naming, retired = Naming.first(first), set()
    for groups in rest:
        earlier, naming = naming.labels, naming.followed_by(groups)
        np.testing.assert_array_equal(naming.labels[:, None] == naming.labels, groups[:, None] == groups)
        assert not retired & set(naming.labels)
        retired |= set(earlier) - set(naming.labels)
        moved = naming.changes().query("change != 'new'")["events"].sum()
        assert moved == np.count_nonzero(naming.labels[: len(earlier)] != earlier)
