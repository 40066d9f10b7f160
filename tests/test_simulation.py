"""The simulator, by time rescaling and against textbook distributions. A false alarm has odds of 1e-4."""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import oracle
import pytest
import torch
from cases import CASES
from scipy.stats import chisquare, kstest
from user_priors import Counts

from bnphawkes import marks, priors
from bnphawkes.core import InputError
from bnphawkes.core.kernels import Exponential
from bnphawkes.models.cascades import open_cascades, run_cascades
from bnphawkes.models.mark_draws import draw_tokens
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.simulation import draw_simulation
from bnphawkes.models.stream import prepare
from bnphawkes.priors import Gamma, seating

ALARM = 1e-4
NO_ARRIVALS = (np.zeros(0), np.zeros(0, int))


def assert_frequencies(counts, probabilities):
    assert set(counts) <= set(probabilities)
    observed, expected = np.transpose([(counts[key], p * counts.total()) for key, p in probabilities.items()])
    assert len(observed) == 1 or chisquare(observed, expected).pvalue > ALARM


def partition(labels):
    return tuple(labels.index(label) for label in labels)


@pytest.mark.parametrize("excitation", ["user", "shared"])
def test_rescaled_gaps_are_exponential(excitation):
    model = HawkesMixture(
        kernel=Exponential([6.0, 0.3], Gamma(9.0, 36.0)), marks=marks.NoMarks(), excitation=excitation
    )
    truth = draw_simulation(model, users=3, horizon=500.0, sequences=8, seed=0)
    events, kernel = truth.events, model.kernel
    weights = truth.weights[events.extra.pattern]
    for user, rate in enumerate(truth.base_rates):
        own, share = events.user == f"user{user}", rate / truth.base_rates.sum()
        reach = np.full(len(events), share) if excitation == "shared" else own
        rescaled, elapsed = [], 0.0
        for sequence in range(8):
            rows = events.sequence == sequence
            times = np.append(events.time[rows & own], 500.0)
            integral = (
                rate * times
                + kernel.integral(times[:, None] - events.time[rows], weights[rows]) @ reach[rows]
            )
            rescaled += list(elapsed + integral[:-1])
            elapsed += integral[-1]
        assert len(rescaled) > 200
        assert kstest(np.diff(rescaled), "expon").pvalue > ALARM


def test_lags_and_numbers_of_children_follow_each_patterns_kernel():
    model = HawkesMixture(kernel=Exponential([6.0, 0.3], Gamma(9.0, 36.0)), marks=marks.NoMarks())
    truth = draw_simulation(model, 50_000, users=4, seed=1)
    events, extra = truth.events, truth.events.extra
    child, parent = np.flatnonzero(~extra.exogenous), extra.parent[~extra.exogenous]
    lags = (events.time[child] - events.time[parent]) * truth.decays[truth.cause[child]]
    assert kstest(lags, "expon").pvalue > ALARM
    assert (events.user[child] == events.user[parent]).all()
    assert (extra.pattern.to_numpy()[child] == extra.pattern.to_numpy()[parent]).all()
    assert extra.branching_ratio.to_numpy() == pytest.approx(truth.weights.sum(axis=1)[extra.pattern])
    expected, found = np.bincount(extra.pattern)[:, None] * truth.weights, np.zeros(truth.weights.shape)
    np.add.at(found, (extra.pattern[child], truth.cause[child]), 1)
    assert np.all(np.abs(found - expected) < 4.5 * np.sqrt(expected) + 3)


def test_given_priors_are_drawn_from():
    model = HawkesMixture(
        priors.Vanishing(), Exponential([1.0], Gamma(2.0, 9.0)), Gamma(3.0, 5.0), marks.NoMarks()
    )
    truth = draw_simulation(model, 4000, users=3000, seed=0)
    assert kstest(truth.base_rates * 5.0, "gamma", (3.0,)).pvalue > ALARM
    assert kstest(truth.weights[:, 0] * 9.0, "gamma", (2.0,)).pvalue > ALARM

    model = HawkesMixture(
        priors.NestedCRF(2, Gamma(2.0, 1.0), 0.7), marks=marks.Words() * marks.Gaussian(0.2)
    )
    drawn = [draw_simulation(model, 3, seed=seed) for seed in range(100)]
    concentrations = [truth.hyperparameters[f"concentration_{level}"] for truth in drawn for level in (1, 2)]
    assert kstest(concentrations, "gamma", (2.0,)).pvalue > ALARM
    assert len(set(concentrations)) == 200
    stream, known = prepare(model, drawn[0].events, 0), drawn[0].hyperparameters
    assert [*stream.rate_laws, *known] == list(stream.hyperparameters)
    assert (known["user_concentration_2"], known["gaussian_spread"]) == (0.7, 0.2)


@pytest.mark.parametrize(
    "name", ["crp", "vanishing", "pitman_yor", "crf", "nested_crp", "nested_crf", "recency", "sticky"]
)
def test_without_excitation_partitions_have_their_textbook_distribution(name):
    world = CASES[name].nodes[0][0]
    world, expected = replace(world, events=world.events[:4], decays=()), defaultdict(float)
    for latent in oracle.latents(world):
        if probability := oracle.seating_probability(world, latent):
            expected[tuple(map(partition, zip(*latent.path, strict=True)))] += probability

    time, user = np.array([(event.time, event.user == "bob") for event in world.events]).T.copy()
    room = CASES[name].model.prior.open_room(np.zeros(4), np.zeros(4), 2)
    cascades, rng, counts = (
        open_cascades(room, [1.0], math.inf, [0.0], None),
        np.random.default_rng(0),
        Counter(),
    )
    for _ in range(10_000):
        cascades.n_events = 0
        assert run_cascades(cascades, (0.0, 9.0), (time, user.astype(int)), np.zeros((0, 1)), 4, rng)
        counts[tuple(map(partition, room.path.T.tolist()))] += 1
        seating.vacate(room, cascades.cause)
    assert_frequencies(counts, expected)


def test_a_seated_room_goes_on_from_its_excitation():
    room, rng = priors.CRP().open_room(np.ones(9000), np.zeros(9000), 2), np.random.default_rng(0)
    cascades = open_cascades(room, [2.0], math.inf, [0.3], None)
    room.path[0], cascades.n_events = 7, 1
    seating.seat(room, 0)
    assert run_cascades(cascades, (5.0, 5.5), NO_ARRIVALS, np.array([[8000.0]]), 9000, rng)
    new, within = slice(1, cascades.n_events), 1 - math.exp(-1)
    assert cascades.n_events - 1 == pytest.approx(8000 * within, abs=4.5 * math.sqrt(8000 * within))
    assert kstest(2 * (room.time[new] - 5), "truncexpon", (1.0,)).pvalue > ALARM
    assert (set(room.path[new, 0]), set(room.user[new]), set(cascades.parent[new])) == ({7}, {1}, {0})


def test_tokens_are_dirichlet_multinomial_within_a_topic():
    topic = np.tile(np.arange(20_000, dtype=np.int32), 3)
    known = np.ones(20_000, np.int32)
    tokens = draw_tokens(topic, known, 3, 0.4, np.random.default_rng(0)).reshape(3, -1)
    triples = [(1, *rest) for rest in itertools.product(range(3), repeat=2)]
    expected = {triple: 3 * oracle.dirichlet_multinomial(triple, 3, 0.4) for triple in triples}
    assert_frequencies(Counter(map(tuple, tokens.T.tolist())), expected)


def test_siblings_share_the_words_of_their_parent_topic():
    model = HawkesMixture(priors.NestedCRP(2, 2.0), marks=marks.Words(smoothing=1e-12))
    frame = model.simulate(300, seed=0, words=100_000, text_length=40).to_frame()
    assert frame.text.str.split().map(set).map(len).eq(2).all()
    for _, branch in frame.groupby("level_1"):
        assert len(set(" ".join(branch.text).split())) == 1 + branch.level_2.nunique()
    assert frame.pattern.equals(frame.level_2)


def test_the_default_stream_is_subcritical_and_has_texts():
    events = HawkesMixture().simulate(n_events=1000, users=5, seed=0)
    assert (len(events), len(set(events.user)), events.roles) == (1000, 5, ("user", "text"))
    assert (events.start[0], events.end[0]) == (0.0, events.time[-1])
    assert np.all(np.diff(events.time) > 0)
    assert events.extra.branching_ratio.max() < 1
    assert 0.3 < events.extra.exogenous.mean() < 0.7


def test_sequences_share_the_events_and_empty_ones_survive():
    assert np.bincount(HawkesMixture().simulate(11, sequences=3, seed=0).sequence).tolist() == [3, 4, 4]
    events = HawkesMixture().simulate(horizon=0.7, sequences=30, seed=0)
    assert events.end.tolist() == [0.7] * 30
    assert 0 < len(set(events.sequence)) < 30
    nothing = HawkesMixture(marks=marks.Words() * marks.Gaussian() * Counts()).simulate(
        5, horizon=1e-9, seed=0
    )
    assert (len(nothing), nothing.features.shape) == (0, (0, 3))


def test_a_seed_repeats_and_global_state_is_left_alone():
    model, before = HawkesMixture(marks=marks.Words() * Counts()), torch.get_rng_state()
    first, second, other = (model.simulate(30, seed=seed).to_frame() for seed in (1, 1, 2))
    assert first.equals(second)
    assert not first.equals(other)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (
            HawkesMixture(kernel=Exponential([1.0], 1e9)),
            {"horizon": 1e3, "max_events": 500},
            "=500 .* explodes",
        ),
        (HawkesMixture(), {"horizon": 1e300, "max_events": 500}, "raise max_events"),
        (HawkesMixture(base_rate=Gamma(1e-9, 1.0)), {"n_events": 5}, "too near zero"),
        (HawkesMixture(marks=marks.Words() * marks.Words()), {"n_events": 5}, "text twice"),
        (HawkesMixture(), {}, "n_events, horizon"),
        (HawkesMixture(), {"n_events": 2.5}, "n_events must be"),
        (HawkesMixture(), {"n_events": 5, "users": 0}, "users must be"),
        (HawkesMixture(), {"n_events": 2, "sequences": 3}, "too few"),
        (HawkesMixture(), {"horizon": -1}, "horizon must be"),
    ],
)
def test_what_cannot_be_simulated_says_why(model, options, message):
    with pytest.raises(InputError, match=message):
        model.simulate(seed=0, **options)
