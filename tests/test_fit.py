"""`fit` and the posterior, as a user meets them."""

import itertools
import logging
import traceback

import numpy as np
import pandas as pd
import pyro.distributions as dist
import pytest
from cases import CASES
from pyro import poutine
from sklearn.metrics import adjusted_rand_score
from user_priors import Counts, Recency

import bnphawkes as bh
from bnphawkes.priors import NEW, Prior, Setting, offer, patterns


@pytest.fixture(scope="module")
def events():
    return bh.HawkesMixture(bh.priors.CRP(2.0)).simulate(800, users=4, seed=1, words=200)


def quick(model, events, **options):
    return bh.fit(model, events, **{"chains": 1, "draws": 5} | options)


def test_defaults_recover_the_patterns_and_their_excitation(events):
    post = bh.fit(bh.HawkesMixture(), events, draws=30)
    truth = events.extra
    assert adjusted_rand_score(truth["pattern"], post.labels) > 0.9
    assert post.branching_ratio == pytest.approx(truth["branching_ratio"].mean(), abs=0.1)
    assert (
        post.p_exogenous[truth["exogenous"]].mean() > 0.7 > 0.3 > post.p_exogenous[~truth["exogenous"]].mean()
    )
    assert post.patterns["size"].sum() == len(events)
    assert f"{len(post.patterns)} patterns in 800 events" in repr(post)


@pytest.mark.parametrize(
    "options", [{"draws": 1500}, {"moves": False, "particles": 5000, "draws": 2000}], ids=["moves", "filter"]
)
def test_a_fit_gives_the_exact_posterior(options):
    case = CASES["crp"]
    post = bh.fit(case.model, case.events, **options)
    np.testing.assert_allclose(post.coclustering(), case.exact().coclustering[-1], atol=0.04)
    np.testing.assert_allclose(post.p_exogenous, case.exact().p_exogenous, atol=0.04)


@pytest.mark.parametrize(
    "prior", [bh.priors.CRP(), bh.priors.Vanishing(), bh.priors.NestedCRF(), Recency()], ids=repr
)
def test_draws_replay_through_the_pyro_program_with_every_setting_learned(prior):
    rng = np.random.default_rng(0)
    events = bh.Events.from_arrays(
        np.cumsum(rng.exponential(size=25) ** 3),
        user=rng.choice(["a", "b"], 25),
        text=[" ".join(rng.choice(["oak", "oak", "oak", "elm", "ash"], 2)) for _ in range(25)],
        category=rng.choice(["x", "y"], 25),
        features=rng.normal(size=(25, 2)),
    )
    post = quick(bh.HawkesMixture(prior), events, draws=2)
    program = post.model.program(events)
    for history, log_joint in zip(post.draws, post.runs[0].log_joint, strict=True):
        trace = poutine.trace(poutine.condition(program, program.sites(history))).get_trace()
        assert float(trace.log_prob_sum()) == pytest.approx(log_joint, abs=1e-8)


@pytest.mark.parametrize(("scale", "shift"), [(86_400.0, 0.0), (1e-3, 0.0), (64.0, 1.7e9)])
def test_the_unit_and_origin_of_time_change_only_the_jacobian(events, scale, shift):
    time = np.round(events.time * 2**16) / 2**16  # so that shifting it loses no digits
    before, after = (
        quick(bh.HawkesMixture(), bh.Events.from_arrays(times, user=events.user, text=events.text))
        for times in (time, time * scale + shift)
    )
    assert (before.labels == after.labels).all()
    assert after.log_evidence == pytest.approx(before.log_evidence - len(events) * np.log(scale), abs=1e-4)


def test_shuffled_rows_get_the_same_answers_even_when_tied(events):
    frame = events.to_frame().assign(time=np.floor(events.time))
    shuffled = frame.sample(frac=1.0, random_state=0)
    first, second = (
        quick(bh.HawkesMixture(), bh.read_events(f, user="user", text="text")) for f in (frame, shuffled)
    )
    assert (first.labels[shuffled.index] == second.labels).all()
    assert (first.p_exogenous[shuffled.index] == second.p_exogenous).all()


def test_dates_alone_neither_erase_nor_invent_excitation():
    kernel = bh.kernels.Exponential([24.0], weight=0.6)
    hidden = bh.HawkesMixture(kernel=kernel, base_rate=0.1, marks=bh.marks.NoMarks()).simulate(
        3000, 3, seed=0
    )
    dates = pd.Timestamp("2000-01-01") + pd.to_timedelta(np.floor(hidden.time), "D")
    post = quick(bh.HawkesMixture(), bh.Events.from_arrays(dates, user=hidden.user), draws=20)
    assert post.branching_ratio == pytest.approx(0.6, abs=0.1)
    assert not post.patterns["time_scale_resolved"].iloc[0]


def test_a_chain_depends_on_the_seed_alone(events):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    alone, together, other = (
        quick(bh.HawkesMixture(), events, chains=chains, seed=seed)
        for chains, seed in [(1, 3), (3, 3), (1, 4)]
    )
    assert (alone.runs[0].log_joint == together.runs[0].log_joint).all()
    assert (alone.runs[0].log_joint != other.runs[0].log_joint).all()
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_one_event_and_empty_texts_get_the_priors_answer():
    assert quick(bh.HawkesMixture(), bh.Events.from_arrays([1.0], start=0, end=2)).p_exogenous == [1.0]
    blank = quick(bh.HawkesMixture(), bh.Events.from_arrays([1.0, 2.0, 4.0], text=["", None, "the"]))
    assert np.isfinite(blank.log_evidence) and blank.patterns["size"].sum() == 3


def test_long_texts_do_not_overflow():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=60)
    text = [" ".join(f"w{w}" for w in rng.integers(1500, size=3000) + 1000 * kind) for kind in kinds]
    post = quick(bh.HawkesMixture(), bh.Events.from_arrays(np.arange(60.0), text=text))
    assert adjusted_rand_score(kinds, post.labels) == 1.0


@pytest.mark.parametrize(
    ("prior", "size"),
    [*itertools.product([bh.priors.CRP(), bh.priors.NestedCRF()], [2]), (bh.priors.CRP(), 300)],
    ids=repr,
)
def test_gaussian_marks_find_clusters_of_places_and_embeddings(prior, size):
    rng = np.random.default_rng(0)
    kinds = rng.integers(4, size=300)
    centres = (
        9.0 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) if size == 2 else 0.5 * rng.normal(size=(4, size))
    )
    events = bh.Events.from_arrays(rng.random(300), features=centres[kinds] + rng.normal(size=(300, size)))
    assert adjusted_rand_score(kinds, quick(bh.HawkesMixture(prior), events, draws=20).labels) > 0.95


def test_vectors_that_repeat_exactly_form_one_pattern_each():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=300)
    events = bh.Events.from_arrays(rng.random(300), features=rng.normal(size=(3, 40))[kinds])
    assert adjusted_rand_score(kinds, quick(bh.HawkesMixture(), events).labels) == 1.0


def test_a_users_mark_model_multiplies_with_the_built_in_ones():
    class Likes(Counts):
        def values(self, events):
            return events.features[:, :1]

    class Place(bh.marks.Gaussian):
        def values(self, events):
            return events.features[:, 1:]

    rng = np.random.default_rng(0)
    many, far = rng.integers(2, size=(2, 200))
    features = np.column_stack([rng.poisson(1 + 29 * many), rng.normal(12 * far)])
    post = quick(
        bh.HawkesMixture(marks=Likes() * Place()),
        bh.Events.from_arrays(rng.random(200), features=features),
        chains=2,
        draws=20,
    )
    assert adjusted_rand_score(2 * many + far, post.labels) > 0.9


class OwnCRP(Prior):
    concentration = Setting(dist.Gamma(1.0, 0.2))
    exchangeable = True

    def options(room, settings, user, time):
        for pattern in patterns(room):
            offer(room, room.customers[pattern], pattern)
        offer(room, settings[0], NEW)


class Interpreted(OwnCRP):
    exchangeable = True

    def options(room, settings, user, time):
        for pattern, count in pd.Series(room.customers)[patterns(room)].items():
            offer(room, count, pattern)
        offer(room, settings[0], NEW)


def test_a_users_prior_gives_the_built_in_result_compiled_or_not(events, caplog):
    few = events.take(slice(12))
    with caplog.at_level(logging.WARNING):
        fits = [
            quick(bh.HawkesMixture(prior), few, draws=2)
            for prior in (bh.priors.CRP(), OwnCRP(), Interpreted())
        ]
    assert [fit.log_evidence for fit in fits] == pytest.approx([fits[0].log_evidence] * 3, abs=1e-9)
    (line,) = (message for message in caplog.messages if "interpreted" in message)
    assert "Interpreted.options" in line and "\n" not in line


def test_an_error_in_a_compiled_prior_shows_the_users_own_line(events):
    class Broken(OwnCRP):
        def options(room, settings, user, time):
            offer(room, settings[5], NEW)

    with pytest.raises(IndexError) as caught:
        quick(bh.HawkesMixture(Broken()), events, chains=2)
    assert "settings[5]" in "".join(traceback.format_exception(caught.value))


def test_a_negative_weight_is_refused_by_name(events):
    class Negative(OwnCRP):
        def options(room, settings, user, time):
            offer(room, -1.0, NEW)

    with pytest.raises(bh.InputError, match=r"Negative.*negative"):
        quick(bh.HawkesMixture(Negative()), events)


def test_any_pyro_distribution_can_be_a_settings_prior(events):
    post = quick(
        bh.HawkesMixture(bh.priors.PitmanYor(dist.HalfCauchy(1.0), dist.Uniform(0.2, 0.3))),
        events.take(slice(30)),
    )
    assert (
        0.2 < post.hyperparameters.loc["discount", "low"] < post.hyperparameters.loc["discount", "high"] < 0.3
    )


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda e: bh.priors.CRP(-1.0), "concentration"),
        (lambda e: bh.priors.PitmanYor(1.0, 1.0), "discount"),
        (lambda e: bh.priors.NestedCRP(0), "depth"),
        (lambda e: bh.priors.CRP(alpha=1.0), "alpha"),
        (lambda e: bh.HawkesMixture(bh.priors.CRP), "instance"),
        (lambda e: bh.HawkesMixture(base_rate=dist.LogNormal(0.0, 1.0)), "base_rate"),
        (lambda e: bh.HawkesMixture(kernel=bh.kernels.Exponential(range(1, 200))), "at most"),
        (lambda e: bh.HawkesMixture(excitation="all"), "excitation"),
        (lambda e: bh.fit(bh.HawkesMixture(), e, particles=0), "particles"),
        (lambda e: bh.fit(bh.HawkesMixture(), e, backend="jax"), "backend"),
        (lambda e: bh.fit(bh.HawkesMixture(), e.take([])), "no events"),
        (lambda e: bh.fit(bh.HawkesMixture(marks=bh.marks.Gaussian()), e), "features="),
        (lambda e: bh.fit(type("Mine", (bh.HawkesMixture,), {"program": None})(), e), "overrides"),
    ],
)
def test_bad_settings_are_refused_by_name(events, attempt, cause):
    with pytest.raises(bh.InputError, match=cause):
        attempt(events)


def test_the_franchise_predicts_better_when_users_differ():
    events = bh.HawkesMixture(bh.priors.CRF(5.0, 0.7)).simulate(1500, users=20, seed=0, words=200)
    models = {"crp": bh.HawkesMixture(bh.priors.CRP()), "crf": bh.HawkesMixture(bh.priors.CRF())}
    assert bh.compare(models, events, draws=10).index[0] == "crf"
