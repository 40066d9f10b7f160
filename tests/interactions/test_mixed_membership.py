"""Membership by event, as a user meets it. `test_engine` holds its sampler to exact enumeration."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import planted
import pytest
from cases import PAIR_CASES
from pyro import poutine
from sklearn.metrics import adjusted_rand_score

import bnphawkes as bh
from bnphawkes import priors

QUICK = {"chains": 1, "draws": 4}


@pytest.fixture(scope="module")
def parts():
    return planted.blocks(size=25, horizon=100.0).split()


@pytest.fixture(scope="module")
def net(parts):
    return bh.fit(bh.InteractionHawkes(priors.CRF()), parts[0], draws=10)


@pytest.mark.parametrize("name", PAIR_CASES)
def test_the_program_has_the_enumerated_log_joint(name):
    case = PAIR_CASES[name]
    program = case.model.program(case.events)
    for history, log_joint in itertools.islice(case.histories(program.stream), 0, 1000, 211):
        trace = poutine.trace(poutine.condition(program, program.sites(history))).get_trace()
        assert float(trace.log_prob_sum()) == pytest.approx(log_joint, abs=1e-8)


def test_the_prior_and_the_marks_choose_the_membership():
    by_event = [{"prior": priors.NestedCRF()}, {"prior": priors.Vanishing()}, {"marks": bh.marks.Words()}]
    assert {bh.InteractionHawkes(**settings).membership for settings in by_event} == {"event"}
    assert bh.InteractionHawkes(priors.NestedCRP(), marks=bh.marks.NoMarks()).membership == "node"


def test_planted_blocks_are_found(net, parts):
    assert planted.agreement(net.communities, planted.truth(parts[0])) >= 0.95
    assert net.patterns["size"].sum() == len(parts[0])
    assert net.diagnose(replicas=10).checks.loc["events", "p_value"] > 0.1


def test_a_node_in_two_communities_has_a_share_of_each(parts):
    events = parts[0]
    twice = {
        role: np.where(getattr(events, role) == "node25", "node0", getattr(events, role))
        for role in ("sender", "receiver")
    }
    found = bh.fit(bh.InteractionHawkes(priors.CRF()), replace(events, **twice), **QUICK)
    assert found.shares()["node0"][found.communities[["node1", "node26"]]].min() > 0.2


@pytest.mark.parametrize("frozen", [True, False])
def test_scores_under_known_rates_are_the_plain_likelihood(frozen):
    kernel, smooth = bh.kernels.Exponential([2.0], 0.3), {"membership": "event", "receiver_smoothing": 1e9}
    by_event = bh.InteractionHawkes(kernel=kernel, base_rate=0.4, **smooth)
    by_node = bh.InteractionHawkes(kernel=kernel, base_rate=0.1, activity_shape=math.inf)
    events = bh.Events.from_arrays(
        [0.3, 0.5, 1.0, 1.5, 1.5, 2.0, 2.5], sender=list("abbaadb"), receiver=list("bacbbaa"), start=0, end=3
    )
    earlier, later = events.split(at=1.2)
    mixed, plain = (bh.fit(model, earlier, **QUICK).score(later, frozen) for model in (by_event, by_node))
    # By event, each of the four nodes also addresses itself.
    assert mixed == pytest.approx(plain - 4 * 0.1 * np.array([0.3, 0.0, 0.5, 1.0]), abs=1e-6)


def test_a_franchise_predicts_better_than_the_vanishing_prior(parts):
    models = {"vanishing": priors.Vanishing(), "crf": priors.CRF()}
    table = bh.compare(
        {name: bh.InteractionHawkes(prior) for name, prior in models.items()}, parts[0], **QUICK
    )
    assert table["verdict"].to_dict() == {"crf": "best", "vanishing": "worse"}


def test_forecasts_and_ranked_links_match_what_follows(net, parts):
    later = parts[1]
    ahead = net.forecast(later.end[0] - later.start[0], samples=60)
    assert len(later) == pytest.approx(ahead.totals.loc["all", "median"], abs=4 * ahead.counts.std())
    ranked, community = net.predict_links(10.0, new=True, top=300), planted.truth(parts[0])
    assert np.mean(community[ranked["sender"]].to_numpy() == community[ranked["receiver"]].to_numpy()) > 0.7


@pytest.mark.parametrize("prior", [priors.CRP(1.0), priors.NestedCRF(2, 0.7, 1.0)], ids=repr)
def test_simulated_patterns_with_words_are_found_saved_and_updated(prior, tmp_path):
    model = bh.InteractionHawkes(prior, marks=bh.marks.Words(smoothing=0.01))
    earlier, later = model.simulate(800, 12, seed=1).split()
    found = bh.fit(model, earlier, **QUICK)
    assert adjusted_rand_score(earlier.extra["pattern"], found.labels) > 0.85
    assert found.patterns["top_words"].iloc[0].startswith("word")
    later = replace(later, receiver=np.where(later.receiver == later.receiver[0], "newcomer", later.receiver))
    assert found.score_parts(later).marks.mean() < -1.0
    found.save(tmp_path / "net")
    loaded = bh.load(tmp_path / "net").update(later)
    pd.testing.assert_series_equal(loaded.shares(), found.update(later).shares())
    assert "newcomer" in loaded.communities


def test_an_update_reaches_the_enumerated_evidence():
    case = PAIR_CASES["pairs_crf"]
    earlier, later = case.events.split(at=1.5)  # a node is first seen after that
    found = bh.fit(case.model, earlier, chains=60, draws=1).update(later)
    assert found.log_evidence == pytest.approx(case.exact().log_evidence, abs=0.15)


def test_the_report_lists_the_patterns(tmp_path):
    found = bh.fit(bh.InteractionHawkes(priors.Vanishing()), planted.blocks(size=3), **QUICK)
    found.report(tmp_path / "report.html")
    assert "<h2>Patterns</h2>" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bh.InteractionHawkes(priors.CRF(), spillover=0.1), "spillover is a setting"),
        (lambda: bh.InteractionHawkes(marks=bh.marks.Words(), membership="node"), "does not model marks"),
        (
            lambda: bh.fit(bh.InteractionHawkes(), replace(e := planted.blocks(), text=e.sender)),
            "does not model marks",
        ),
        (lambda: bh.fit(bh.InteractionHawkes(priors.CRF()), planted.blocks(directed=False)), "undirected"),
        (lambda: bh.InteractionHawkes(priors.CRF()).simulate(5, directed=False), "undirected"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(attempt, message):
    with pytest.raises(bh.InputError, match=message):
        attempt()
