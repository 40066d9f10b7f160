"""Feature priors as a user meets them."""

import math
from dataclasses import replace

import cases
import feature_oracle
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyro import poutine
from scipy.optimize import linear_sum_assignment
from test_buffet_sampler import CASES, exact, filter_all, new_chain
from typer.testing import CliRunner

import bnphawkes as bh
from bnphawkes.cli.app import app
from bnphawkes.core import InputError
from bnphawkes.priors import IBP, FeaturePrior, Gamma, Setting, VanishingIBP
from bnphawkes.priors.features.buffet import draw_patterns, leave_all, log_probability, padded_sets

STANDARD_ERRORS = 4.5
QUICK = {"draws": 10, "seed": 0}
NO_EXCITATION = bh.kernels.Exponential([1.0], weight=1e-12)


class TwoParameter(FeaturePrior):
    mass = Setting(Gamma(2.0, 1.0))
    spread = Setting(Gamma(1.0, 0.2))

    def chance(settings, takers, seated):
        return takers / (seated + settings[1])

    def novelty(settings, seated):
        return settings[0] * settings[1] / (seated + settings[1])


def true_sets(events):
    return [listed.split() for listed in events.extra["feature_set"]]


def harmonic(n):
    return sum(1 / k for k in range(1, n + 1))


@pytest.fixture(scope="module")
def planted():
    events = bh.HawkesMixture(IBP(1.5), marks=bh.marks.Words(smoothing=0.02)).simulate(
        700, 3, seed=0, words=300
    )
    early, later = events.split(holdout=0.15)
    return early, later, bh.fit(bh.HawkesMixture(IBP()), early, **QUICK)


@pytest.mark.parametrize(
    ("prior", "mean"),
    [
        (IBP(2.0), 2 * harmonic(30)),
        (VanishingIBP(2.0), 60.0),
        (TwoParameter(2.0, 3.0), sum(6 / (3 + k) for k in range(30))),
    ],
)
def test_without_excitation_simulations_have_the_textbook_counts(prior, mean):
    model, runs = bh.HawkesMixture(prior, NO_EXCITATION, marks=bh.marks.NoMarks()), 150
    streams = [true_sets(model.simulate(30, seed=seed)) for seed in range(runs)]
    in_all, of_the_last = [len(set().union(*sets)) for sets in streams], [len(sets[-1]) for sets in streams]
    assert abs(np.mean(in_all) - mean) < STANDARD_ERRORS * math.sqrt(mean / runs)
    assert abs(np.mean(of_the_last) - 2.0) < STANDARD_ERRORS * math.sqrt(2.0 / runs)


def test_without_excitation_or_marks_the_posterior_has_the_textbook_counts():
    model = bh.HawkesMixture(IBP(2.0), NO_EXCITATION, base_rate=1.0)
    post = bh.fit(model, bh.Events.from_arrays(np.arange(1.0, 13.0)), chains=1, draws=4000)
    counts = np.array([(draw.sets.max(initial=0), len(draw.memberships()[0]) / 12) for draw in post.draws])
    batches = counts.reshape(20, -1, 2).mean(axis=1)
    error = batches.std(axis=0, ddof=1) / math.sqrt(len(batches))
    assert (np.abs(batches.mean(axis=0) - [2 * harmonic(12), 2.0]) < STANDARD_ERRORS * error).all()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 25), st.floats(0.1, 5.0), st.integers(0, 999))
def test_a_buffet_has_the_closed_form_probability_and_empties_in_any_order(n, concentration, seed):
    buffet, rng = IBP().open_buffet(n, np.array([concentration])), np.random.default_rng(seed)
    patterns = draw_patterns(buffet, n, rng)
    sets = padded_sets(buffet, patterns)
    takers = np.unique(sets[sets > 0], return_counts=True)[1]
    columns = sum(math.log(concentration / m / math.comb(n, m)) for m in takers)
    assert log_probability(buffet) == pytest.approx(columns - concentration * harmonic(n))
    assert len(set(patterns)) == len({tuple(row) for row in sets})
    leave_all(buffet, rng.permutation(patterns))
    assert (buffet.seated, buffet.features.n_open, buffet.patterns.n_open) == (0, 0, 0)
    assert not buffet.first_alike.any()


@pytest.mark.parametrize("name", ["ibp", "large_sets", "vanishing", "product", "no_marks"])
def test_the_program_gives_a_history_the_engines_density(name):
    case, chain = CASES[name], filter_all(new_chain(CASES[name]))
    program = case.model.program(case.events)
    for _ in range(12):
        chain.move()
        sites = program.sites(chain.history())
        trace = poutine.trace(poutine.condition(program, sites)).get_trace()
        orders = sum(
            math.lgamma(value + 1) for site, value in sites.items() if site.startswith("new_features")
        )
        assert set(trace.observation_nodes) > set(sites)
        assert not trace.stochastic_nodes
        assert float(trace.log_prob_sum()) + orders == pytest.approx(chain.log_joint(), abs=1e-6)


def test_pyros_filter_finds_the_evidence():
    case = CASES["ibp"]
    post = bh.fit(case.model, case.events, backend="pyro", particles=600, chains=1, draws=50)
    assert post.log_evidence == pytest.approx(exact(case).log_evidence, abs=0.5)
    assert len(post.feature_matrix()) == len(case.events)


def test_planted_features_are_recovered(planted):
    early, _, post = planted
    truth = pd.Series(true_sets(early)).explode().pipe(lambda s: pd.get_dummies(s).groupby(level=0).sum())
    found = post.feature_matrix() >= 0.5
    overlap = truth.to_numpy().T @ found.to_numpy()
    matched = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    assert 2 * matched / (truth.to_numpy().sum() + found.to_numpy().sum()) >= 0.9
    assert found.sum().tolist() == post.features["size"].tolist() == sorted(post.features["size"])[::-1]
    assert post.feature_sets.tolist() == [" ".join(map(str, np.flatnonzero(row))) for row in found.to_numpy()]
    assert post.feature_matrix(top=2).equals(post.feature_matrix().iloc[:, :2])
    word = post.features["top_words"][0].split(", ")[0]
    assert found[0][[word in text.split() for text in early.text]].mean() > 0.9


def test_the_matrix_follows_the_inputs_rows(planted):
    early, _, post = planted
    order = np.random.default_rng(0).permutation(len(early))
    shuffled = bh.fit(post.model, early.take(order), **QUICK)
    assert np.array_equal(shuffled.feature_matrix(), post.feature_matrix().iloc[order])


def test_where_features_return_the_valid_form_beats_the_vanishing_one(planted):
    models = {"ibp": bh.HawkesMixture(IBP()), "vanishing": bh.HawkesMixture(VanishingIBP())}
    table = bh.compare(models, planted[0], **QUICK)
    assert table["verdict"].to_dict() == {"ibp": "best", "vanishing": "worse"}
    assert table["revival_share"]["ibp"] > table["revival_share"]["vanishing"] == 0.0


@pytest.mark.parametrize("name", ["ibp", "vanishing", "product", "pairs_words"])
def test_scores_add_up_to_the_ratio_of_evidences(name):
    case, world = CASES[name], CASES[name].nodes[0][0]
    cut = (world.events[-2].time + world.events[-1].time) / 2
    before = replace(world, events=world.events[:-1], windows=((0.0, cut),))
    later = replace(world, events=world.events[-1:], windows=((cut, world.windows[0][1]),))
    if world.gaussian:  # its scale is taken from the training events, so leave it out
        case = cases.case(IBP(0.6), **{**vars(world), "gaussian": None})
        before, later = (replace(part, gaussian=None) for part in (before, later))
    post = bh.fit(case.model, cases.events_of(before), chains=4, draws=200)
    ratio = (
        feature_oracle.solve(*case.nodes).log_evidence - feature_oracle.solve((before, 1.0, 0.0)).log_evidence
    )
    assert post.score(cases.events_of(later), starts=100).sum() == pytest.approx(ratio, abs=0.1)


def test_frozen_scores_are_near_those_that_learn(planted):
    _, later, post = planted
    learning, frozen = post.score_parts(later), post.score_parts(later, frozen=True)
    assert frozen.time.mean() == pytest.approx(learning.time.mean(), abs=0.1)
    assert frozen.marks.mean() == pytest.approx(learning.marks.mean(), abs=1.0)


def test_a_saved_posterior_goes_on_as_the_original_would(planted, tmp_path):
    _, later, post = planted
    post.save(tmp_path / "post.bnph")
    loaded, twin = bh.load(tmp_path / "post.bnph"), bh.load(tmp_path / "post.bnph")
    assert loaded.features.equals(post.features)
    assert np.array_equal(loaded.score(later), post.score(later))
    assert loaded.update(later).feature_matrix().equals(twin.update(later).feature_matrix())
    assert len(loaded.feature_matrix()) == len(post.events) + len(later)


def test_a_file_whose_sources_are_not_in_their_sets_is_refused(planted, tmp_path):
    post = planted[2]
    run = post.runs[0]
    broken = replace(run.draws[0], source=run.draws[0].source[::-1])
    bh.Posterior(post.events, post.stream, post.options, [replace(run, draws=[broken])]).save(
        tmp_path / "p.bnph"
    )
    with pytest.raises(InputError, match="damaged"):
        bh.load(tmp_path / "p.bnph")


def test_the_report_and_the_forecast_work(planted, tmp_path):
    early, later, post = planted
    post.report(tmp_path / "report.html")
    assert post.features["top_words"][0] in (tmp_path / "report.html").read_text()
    counts = post.forecast(later.time.max() - early.time.max(), seed=0).counts
    assert np.quantile(counts, 0.01) < len(later) < np.quantile(counts, 0.99)


@pytest.mark.parametrize("prior", [IBP(), VanishingIBP()])
def test_interactions_have_features_of_receivers(prior, tmp_path):
    truth = bh.InteractionHawkes(IBP(1.5), receiver_smoothing=0.05)
    early, later = truth.simulate(400, nodes=12, seed=1).split(holdout=0.2)
    net = bh.fit(bh.InteractionHawkes(prior), early, **QUICK)
    assert net.model.membership == "event"
    assert len(net.feature_matrix()) == len(early)
    assert set(", ".join(net.features["top_receivers"]).replace(",", "").split()) <= set(early.receiver)
    net.save(tmp_path / "net.bnph")
    assert np.array_equal(bh.load(tmp_path / "net.bnph").score(later), net.score(later))
    assert net.score(later, frozen=True).mean() == pytest.approx(net.score(later).mean(), abs=0.5)
    net.update(later).report(tmp_path / "report.html")
    assert "Features" in (tmp_path / "report.html").read_text()


def test_a_users_own_feature_prior_is_checked_and_fitted(planted):
    assert "a dormant feature can return" in repr(bh.priors.check(TwoParameter()))
    assert bh.priors.check(VanishingIBP()).vanishes
    post = bh.fit(bh.HawkesMixture(TwoParameter()), planted[1], **QUICK)
    assert post.hyperparameters.loc["spread", "low"] < post.hyperparameters.loc["spread", "high"]


def test_what_cannot_be_honoured_is_refused_by_name(planted):
    class Impatient(IBP):
        def chance(settings, takers, seated):
            return takers / (2 * seated + 1)

    with pytest.raises(InputError, match="Impatient depends on the order"):
        Impatient()
    with pytest.raises(InputError, match="cannot be nested"):
        IBP(depth=2)
    with pytest.raises(InputError, match="membership='event'"):
        bh.InteractionHawkes(IBP(), membership="node")
    with pytest.raises(InputError, match="has no features"):
        bh.fit(bh.HawkesMixture(), planted[1], **QUICK).feature_matrix()
    with pytest.raises(InputError, match="more than 64 features"):
        bh.HawkesMixture(IBP(200.0)).simulate(10, seed=0)


@pytest.mark.parametrize("times", [[1.0], [1.0, 1.0, 2.0]])
def test_a_stream_too_short_for_any_feature_has_empty_summaries(times, tmp_path):
    events = bh.Events.from_arrays(times, text=["oak", "", "elm"][: len(times)], start=0.0, end=3.0)
    post = bh.fit(bh.HawkesMixture(IBP(1e-9)), events, **QUICK)
    assert post.feature_matrix().shape == (len(times), 0)
    assert post.features.empty
    assert set(post.feature_sets) == {""}
    post.report(tmp_path / "report.html")
    post.save(tmp_path / "post.bnph")
    assert bh.load(tmp_path / "post.bnph").features.empty


def test_the_command_writes_the_features(planted, tmp_path):
    planted[0].to_frame()[["time", "user", "text"]].to_csv(tmp_path / "posts.csv", index=False)
    options = f"--time time --user user --text text --prior ibp --draws 10 --out {tmp_path / 'out'}"
    result = CliRunner().invoke(app, ["fit", str(tmp_path / "posts.csv"), *options.split()])
    assert result.exit_code == 0, result.output
    features, rows = (pd.read_csv(tmp_path / "out" / name) for name in ("features.csv", "assignments.csv"))
    listed = rows["feature_set"].dropna().str.split().explode().astype(int)
    assert listed.value_counts().sort_index().tolist() == features["size"].tolist()
