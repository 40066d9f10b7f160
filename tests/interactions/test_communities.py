"""What a user gets from an interaction fit."""

import math
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import agreement, truth
from scipy import stats

import bnphawkes as bh
from bnphawkes import priors
from bnphawkes.interactions.by_node import building, schedule
from bnphawkes.interactions.contacts import first_contacts
from bnphawkes.interactions.hierarchy import dendrogram, modularity

QUICK = {"chains": 1, "draws": 4}


class OneBlock(priors.Prior):
    exchangeable = True

    @staticmethod
    def options(room, settings, user, time):
        priors.offer(room, 1.0, priors.patterns(room)[0])


@pytest.fixture(scope="module")
def parts():
    return planted.blocks().split()


@pytest.fixture(scope="module")
def net(parts):
    return bh.fit(bh.InteractionHawkes(), parts[0], draws=10)


def contacts_of(rows, **options):
    time, sender, receiver = zip(*rows, strict=True)
    return bh.Events.from_arrays(time, sender=sender, receiver=receiver, **options)


def test_planted_blocks_are_found(net, parts):
    assert agreement(net.communities, truth(parts[0])) >= 0.95
    assert net.shares().groupby("node").sum().to_numpy() == pytest.approx(1.0)
    assert net.main_shares().min() > 0.5
    assert [net.communities_at(level).nunique() for level in (1, 2, 3)] == [1, 2, 3]


def test_undirected_blocks_are_found_whichever_end_comes_first():
    events = planted.blocks(directed=False, horizon=400.0)
    swapped = replace(events, sender=events.receiver, receiver=events.sender)
    found, again = (
        bh.fit(bh.InteractionHawkes(priors.PitmanYor()), each, **QUICK) for each in (events, swapped)
    )
    assert agreement(found.communities, truth(events)) >= 0.95
    pd.testing.assert_series_equal(found.communities, again.communities)
    assert "reciprocity" not in found.block_rates()
    assert not found.to_networkx().is_directed()


def test_blocks_that_differ_only_in_timing_are_found():
    events = planted.timing_only()
    found = bh.fit(bh.InteractionHawkes(), events, **QUICK)
    assert agreement(found.communities, truth(events)) >= 0.9
    groups = nx.community.louvain_communities(found.to_networkx().to_undirected(), seed=0)
    louvain = pd.Series({node: label for label, group in enumerate(groups) for node in group})
    assert agreement(louvain, truth(events)) < 0.2
    rates = found.block_rates()
    within, across = rates.query("sender == receiver"), rates.query("sender != receiver")
    assert within["reciprocity"].to_numpy() == pytest.approx(0.5, abs=0.1)
    assert across["repetition"].to_numpy() == pytest.approx(0.5, abs=0.1)
    assert rates["base_rate"].to_numpy() == pytest.approx(0.005, rel=0.25)
    assert (rates["reciprocity_low"] < rates["reciprocity_high"]).all()


def test_reciprocity_is_the_replies_that_a_blocks_events_bring():
    weights = np.zeros((2, 2, 4))
    weights[1, 0, 2] = 0.7  # community 1 answers community 0
    events = planted.EQUALS.simulate(
        horizon=300.0,
        communities=[0] * 6 + [1] * 6,
        base_rates=[[0.03, 0.02], [0, 0]],
        weights=weights,
        seed=0,
    )
    found = bh.fit(bh.InteractionHawkes(), events, **QUICK)
    asker, answerer = found.communities[["node0", "node11"]]
    reciprocity = found.block_rates()["reciprocity"]
    assert reciprocity[asker, answerer] == pytest.approx(0.7, abs=0.12)
    assert reciprocity[answerer, asker] < 0.15


def test_a_planted_tree_is_found_at_both_levels():
    events = planted.tree()
    found = bh.fit(bh.InteractionHawkes(priors.NestedCRP(2)), events, draws=4)
    assert agreement(found.communities_at(1), truth(events) // 3) >= 0.9
    assert agreement(found.communities_at(2), truth(events)) >= 0.9


def test_communities_predict_better_than_one_block(parts):
    models = {"one": bh.InteractionHawkes(OneBlock()), "crp": bh.InteractionHawkes()}
    table = bh.compare(models, parts[0], **QUICK)
    assert table["verdict"].to_dict() == {"crp": "best", "one": "worse"}
    assert table["communities"].to_dict() == {"crp": 4, "one": 1}
    with pytest.raises(bh.InputError, match="models pairs"):
        bh.compare(models | {"users": bh.HawkesMixture()}, parts[0])


@pytest.mark.parametrize("frozen", [True, False])
def test_scores_under_known_rates_are_the_plain_likelihood(frozen):
    """With a tie, a self-loop, and a node that only the later events name."""
    earlier = [(0.3, "a", "b"), (0.5, "b", "a"), (1.0, "b", "c")]
    later = [(2.5, "b", "a"), (1.5, "a", "b"), (1.5, "a", "b"), (1.7, "c", "c"), (2.0, "d", "a")]
    kernel = bh.kernels.Exponential([2.0], 0.3)
    model = bh.InteractionHawkes(kernel=kernel, base_rate=0.1, activity_shape=math.inf, spillover=0.2)
    found = bh.fit(model, contacts_of(earlier, start=0.0, end=1.2), **QUICK)
    scores = found.score(contacts_of(later, start=1.2, end=3.0), frozen)
    rows = [row for row in earlier + later if row[1] != row[2]]

    def intensity(now, sender, receiver):
        past = [(2 * math.exp(2 * (time - now)), ends) for time, *ends in rows if time < now]
        own = sum(value for value, ends in past if {*ends} == {sender, receiver})
        partners = [receiver in ends for _, ends in past if sender in ends] or [0]
        return 0.1 + 0.3 * own + 0.2 * np.mean(partners) * sum(v for v, ends in past if ends[0] == sender)

    def mass(now):
        return 12 * 0.1 * now + 0.8 * sum(1 - math.exp(2 * (time - now)) for time, *_ in rows if time < now)

    expected = sum(math.log(intensity(*row)) for row in rows[3:]) - mass(3.0) + mass(1.2)
    assert scores.sum() == pytest.approx(expected)
    assert scores[3] == 0.0
    assert scores[4] == pytest.approx(math.log(0.1) - mass(2.0) + mass(1.5))


def test_a_frozen_score_ignores_what_comes_after(net, parts):
    head = parts[1].take(slice(100))
    assert net.score(head, frozen=True)[:-1] == pytest.approx(net.score(parts[1], frozen=True)[:99])


def test_a_saved_posterior_updates_like_the_original(parts, tmp_path):
    earlier, later = parts
    later = replace(later, sender=np.where(later.sender == "node3", "newcomer", later.sender))
    found = bh.fit(bh.InteractionHawkes(), earlier, **QUICK)
    before = found.communities
    found.save(tmp_path / "net")
    loaded = bh.load(tmp_path / "net").update(later)
    pd.testing.assert_series_equal(loaded.communities, found.update(later).communities)
    assert loaded.log_evidence == found.log_evidence
    assert (found.communities[before.index] == before).mean() > 0.95
    assert found.communities["newcomer"] == before["node3"]
    with pytest.raises(bh.InputError, match="row 1 is not later"):
        found.update(earlier)
    found.runs[0].draws[0].path[0] = 10_000
    found.save(tmp_path / "net")
    with pytest.raises(bh.InputError, match="damaged"):
        bh.load(tmp_path / "net")


def test_forecasts_and_ranked_links_match_what_follows(net, parts):
    later = parts[1]
    length = later.end[0] - later.start[0]
    ahead = net.forecast(length, samples=100)
    assert len(later) == pytest.approx(ahead.totals.loc["all", "median"], abs=4 * ahead.counts.std())
    assert ahead.p_supercritical == ahead.p_cut_off == 0.0
    assert net.score(ahead.continuations[0]).mean() == pytest.approx(net.score(later).mean(), abs=0.6)
    ranked = net.predict_links(length, top=10_000)
    happened = pd.MultiIndex.from_frame(ranked[["sender", "receiver"]]).isin(
        set(zip(later.sender, later.receiver, strict=True))
    )
    assert len(ranked) == 60 * 59
    assert ranked["probability"].is_monotonic_decreasing
    assert happened[:200].mean() > 4 * happened.mean()
    assert (net.predict_links(length, new=True)["past_events"] == 0).all()


def test_a_supercritical_forecast_is_cut_off_and_says_so():
    model = bh.InteractionHawkes(kernel=bh.kernels.Exponential([1.0], 0.8), base_rate=0.01)
    ahead = bh.fit(model, model.simulate(60, 5, seed=0), **QUICK).forecast(100, samples=5, max_events=500)
    assert ahead.p_supercritical == ahead.p_cut_off == 1.0
    with pytest.raises(bh.InputError, match="can explode"):
        model.simulate(nodes=5, horizon=500.0, seed=0, max_events=1000)


@pytest.mark.parametrize("directed", [True, False])
def test_simulation_passes_time_rescaling_and_its_causes_are_recovered(directed):
    kernel = bh.kernels.Exponential([4.0, 0.5], 0.1)
    model = bh.InteractionHawkes(kernel=kernel, base_rate=0.02, activity_shape=math.inf, spillover=0.08)
    events = model.simulate(6000, 6, directed=directed, seed=0)
    found = bh.fit(model, events, **QUICK)
    assert stats.kstest(found.residuals().values, "expon").pvalue > 1e-3
    assert found.p_exogenous.mean() == pytest.approx(events.extra["exogenous"].mean(), abs=0.02)
    learned = bh.fit(bh.InteractionHawkes(kernel=bh.kernels.Exponential(kernel.decays)), events, **QUICK)
    assert learned.hyperparameters["median"].filter(like="spillover").sum() == pytest.approx(0.16, abs=0.04)


def test_diagnostics_accept_the_model_and_notice_a_cycle(net, parts):
    diagnosis = net.diagnose(replicas=40)
    assert diagnosis.checks["p_value"].min() > 0.04
    assert diagnosis.residuals.p_value > 1e-3
    assert diagnosis.ari_between > 0.95
    assert net.to_datatree()["posterior"].sizes == {"chain": 2, "draw": 10}
    crowded = replace(parts[0], time=parts[0].time // 40 * 40 + parts[0].time % 40 / 20)
    assert bh.fit(bh.InteractionHawkes(), crowded, **QUICK).residuals().p_value < 0.01


def test_units_and_row_order_change_nothing(parts):
    events = parts[0].take(slice(600))
    order = np.random.default_rng(0).permutation(len(events))
    scaled = replace(events, time=events.time * 1024, end=events.end * 1024).take(order)
    plain, other = (bh.fit(bh.InteractionHawkes(), each, **QUICK) for each in (events, scaled))
    pd.testing.assert_series_equal(plain.communities_at(-1), other.communities_at(-1))
    assert plain.p_exogenous[order] == pytest.approx(other.p_exogenous)
    assert plain.log_evidence - other.log_evidence == pytest.approx(600 * math.log(1024))


def test_rows_of_one_act_keep_their_time_and_a_coarse_clock_is_spread(parts):
    events, rng = parts[0], np.random.default_rng(0)
    twice = first_contacts(events.take(np.repeat(np.arange(len(events)), 2)), rng)
    assert twice.resolution == 0.0
    assert np.array_equal(twice.time[::2], events.time)
    coarse = replace(events, time=np.floor(events.time))
    assert first_contacts(coarse, rng).resolution == 1.0
    found = bh.fit(bh.InteractionHawkes(), coarse, **QUICK)
    assert found.p_exogenous.mean() == pytest.approx(events.extra["exogenous"].mean(), abs=0.06)


def test_recipient_lists_give_an_event_for_each_name():
    frame = pd.DataFrame({"time": [1, 2, 3], "from": ["a", "b", "c"], "to": ["b; c", "a", None]})
    listed = frame.assign(to=[["b", "c"], "a", []])
    for source, separator in ((frame, ";"), (listed, None)):
        events = bh.read_events(source, sender="from", receiver="to", receiver_sep=separator)
        assert events.to_frame().values.tolist() == [
            [1, "a", "b"],
            [1, "a", "c"],
            [2, "b", "a"],
            [3, "c", ""],
        ]
    assert bh.fit(bh.InteractionHawkes(), events, **QUICK).set_aside.tolist() == [3]


def test_sequences_do_not_excite_each_other():
    rows, window = [(0.9, "a", "b"), (0.1, "a", "b")], {"start": 0.0, "end": 1.0}
    found = bh.fit(bh.InteractionHawkes(), contacts_of(rows, sequence=[0, 1], **window), **QUICK)
    assert found.p_exogenous.tolist() == [1.0, 1.0]
    assert np.isfinite(found.score(contacts_of(rows, sequence=[2, 3], **window))).all()


def test_communities_stop_at_their_limit(monkeypatch, parts):
    monkeypatch.setattr(building, "MOST_COMMUNITIES", 3)
    assert len(bh.fit(bh.InteractionHawkes(priors.CRP(50.0)), parts[0], **QUICK).levels) == 3


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bh.InteractionHawkes(membership="pair"), "'node' or 'event'"),
        (lambda: bh.InteractionHawkes(priors.CRF(), membership="node"), "seats events"),
        (lambda: bh.InteractionHawkes(spillover=-1), "spillover"),
        (lambda: bh.fit(bh.InteractionHawkes(), bh.Events.from_arrays([1, 2])), "sender= and receiver="),
        (lambda: bh.fit(bh.InteractionHawkes(), contacts_of([(1, "a", "a")])), "two different nodes"),
        (lambda: bh.fit(bh.InteractionHawkes(), contacts_of([(1, "a", "b")])), "span no time"),
        (lambda: bh.fit(bh.InteractionHawkes(), planted.blocks(), backend="pyro"), "backend='pyro'"),
        (lambda: planted.EQUALS.simulate(5, communities=[0, 2]), "none left out"),
        (lambda: planted.EQUALS.simulate(5, communities=[0, 1], base_rates=[1.0]), "shape"),
    ],
)
def test_bad_input_is_refused_by_name(attempt, message):
    with pytest.raises(bh.InputError, match=message):
        attempt()


@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    st.lists(st.tuples(st.integers(0, 5), *[st.sampled_from("abcd")] * 2), max_size=8),
    st.booleans(),
    st.integers(1, 2),
)
def test_any_tiny_stream_fits(rows, directed, depth):
    events = contacts_of([(0, "a", "b"), *rows], directed=directed, end=6)
    found = bh.fit(bh.InteractionHawkes(priors.CRP(depth=depth)), events, **QUICK)
    assert np.isfinite(found.log_evidence)
    assert found.block_rates()["events"].sum() == len(events) - len(found.set_aside)
    assert found.to_networkx().size("weight") == len(found.contacts)
    assert len(found.forecast(1.0, samples=2).counts) == 2
    assert found.diagnose(replicas=2).warnings


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(1, 6))
def test_dendrogram_levels_nest_and_modularity_is_newmans(seed, n_blocks):
    graph = nx.gnm_random_graph(12, 25, seed)
    ends, blocks = np.array(graph.edges), np.arange(12) % n_blocks
    levels = dendrogram(blocks, ends)
    assert [len(set(labels)) for labels in levels] == list(range(1, n_blocks + 1))
    assert all(len(set(zip(a, b, strict=True))) == len(set(b)) for a, b in pairwise(levels))
    groups = [np.flatnonzero(blocks == block) for block in range(n_blocks)]
    assert modularity(blocks, ends) == pytest.approx(nx.community.modularity(graph, groups))


def test_a_large_graph_is_first_moved_once_a_third_of_it_has_arrived(monkeypatch):
    monkeypatch.setattr(schedule, "LARGE", 10)
    events = planted.blocks()
    net = bh.fit(bh.InteractionHawkes(), events, **QUICK)
    steps = schedule.plan(0, len(net.nodes), schedule.WARM_UP, net.options)
    assert [step.rounds > 0 for step in steps] == [3 * step.stop >= len(net.nodes) for step in steps]
    assert agreement(net.communities, truth(events)) >= 0.95
