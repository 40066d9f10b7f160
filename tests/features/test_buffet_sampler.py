"""The filter and the moves under a feature prior, against exact enumeration."""

from functools import cache

import cases
import feature_oracle
import numpy as np
import pytest
from oracle import Event
from test_engine import assert_means, rewinder

from bnphawkes import priors
from bnphawkes.inference.chain import ChainState
from bnphawkes.inference.chains import open_chain
from bnphawkes.inference.features.split_merge import split_and_merge_features
from bnphawkes.inference.forest import grow_forest

ROWS = (
    Event(0.4, "ann", "oak oak", "x", (0.1, 12.0)),
    Event(0.7, "bob", "elm", "y", (1.3, 9.0)),
    Event(1.1, "ann", "oak elm", None, (0.5, 13.5)),
    Event(1.8, "ann", "", "y", (1.1, 10.0)),
)
SHARP = {"events": ROWS, "words": (cases.WORDS[0], 0.1)}
BUFFET = {"prior": feature_oracle.textbook(0.6)}
THREE = {"events": ROWS[:3]}
CASES = {
    "ibp": cases.case(priors.IBP(0.6), **BUFFET, **SHARP),
    "large_sets": cases.case(priors.IBP(1.7), prior=feature_oracle.textbook(1.7), **SHARP | THREE),
    "vanishing": cases.case(priors.VanishingIBP(0.9), prior=feature_oracle.vanishing(0.9), **SHARP),
    "no_marks": cases.case(priors.IBP(0.6), **BUFFET, events=ROWS, words=None),
    "product": cases.case(
        priors.IBP(0.6), **BUFFET, **THREE, words=None, categories=cases.CATEGORIES, gaussian=cases.GAUSSIAN
    ),
    "pairs": cases.case(priors.IBP(0.6), **BUFFET, **cases.FEW_PAIRS | {"words": None}),
    "pairs_words": cases.case(priors.IBP(0.6), **BUFFET, **cases.FEW_PAIRS | {"events": cases.MESSAGES[:3]}),
}
PAIR = {"events": ROWS[:3:2]}
LEARNING = {
    "concentration": cases.learning(
        "concentration",
        priors.IBP(cases.LEARNED),
        lambda x: {"prior": feature_oracle.textbook(x)},
        **SHARP | PAIR,
    ),
    "smoothing": cases.learning(
        "words_smoothing", priors.IBP(0.6), lambda x: {"words": (cases.WORDS[0], x)}, **BUFFET, **PAIR
    ),
    "receivers": cases.learning(
        "receiver_smoothing",
        priors.IBP(0.6),
        lambda x: {"receivers": x},
        **BUFFET,
        **cases.PAIRS | {"events": cases.MESSAGES[2:5]},
    ),
}
SCALE = 4.0  # brings counts of features into the range of probabilities


@cache
def exact(case):
    return feature_oracle.solve(*case.nodes)


def summary(together, exogenous, common):
    upper = np.triu_indices(len(exogenous))
    return np.concatenate([together[upper], exogenous, common[upper] / SCALE])


def expected(case):
    return summary(exact(case).coclustering, exact(case).p_exogenous, exact(case).common)


def summaries(histories):
    found = []
    for pattern, cause, sets in histories:
        common = ((sets[:, None, :, None] == sets[None, :, None, :]) & (sets > 0)[:, None, :, None]).sum(
            axis=(2, 3)
        )
        found.append(summary(pattern[:, None] == pattern, cause < 0, common))
    return np.array(found)


def glimpse(chain):
    pattern, buffet = chain.space.room.path[: chain.n_events, 0].copy(), chain.tray.buffet
    width = buffet.size[pattern].max()
    sets = buffet.sets[pattern, :width] * (np.arange(width) < buffet.size[pattern, None])
    return pattern, chain.space.rates.cause[: chain.n_events].copy(), sets


def new_chain(case):
    stream = case.stream()
    centres = np.array([law.centre for law in stream.hyperparameters.values()])
    return open_chain(
        stream, ChainState.before_any_event(stream, centres, np.random.default_rng(1)), 4, lambda _: None
    )


def filter_all(chain):
    chain.filter(len(chain.stream))
    chain.reach_end()
    chain.collapse()
    return chain


@pytest.mark.parametrize(
    ("name", "moved"), [*((name, False) for name in CASES), ("ibp", True), ("pairs", True)]
)
def test_filter_is_unbiased(name, moved):
    case, chain, seen, logs = CASES[name], new_chain(CASES[name]), [], []
    rewind = rewinder(chain.tray, chain.particles)
    for _ in range(4000):
        rewind()
        if moved:
            chain.filter(len(case.events) - 1)
            chain.collapse()
            chain.move()
        logs.append(filter_all(chain).log_evidence)
        seen.append(glimpse(chain))
    ratio = np.exp(np.array(logs) - exact(case).log_evidence)[:, None]
    assert_means(np.column_stack([ratio, ratio * summaries(seen)]), np.append(1.0, expected(case)))


def walk(chain, step, n_steps=8000):
    seen = []
    for _ in range(n_steps):
        step()
        seen.append(glimpse(chain))
    return summaries(seen)


@pytest.mark.parametrize("name", CASES)
def test_moves_keep_the_posterior(name):
    chain = filter_all(new_chain(CASES[name]))
    assert_means(walk(chain, chain._move_once), expected(CASES[name]))


@pytest.mark.parametrize("name", ["ibp", "large_sets", "product", "pairs", "pairs_words"])
def test_splits_and_merges_keep_the_posterior(name):
    """Repeating one move just before looking leaves the other no chance to hide its faults."""
    chain = filter_all(new_chain(CASES[name]))

    def step():
        chain._move_once()
        grow_forest(chain.space, chain.forest, chain.rng)
        split_and_merge_features(chain.takers, 12.0, chain.rng)

    assert_means(walk(chain, step), expected(CASES[name]))


@pytest.mark.parametrize("name", LEARNING)
def test_hyperparameters_reach_their_posterior(name):
    case, values = LEARNING[name], []
    chain = filter_all(new_chain(case))
    index = list(chain.stream.hyperparameters).index(case.learned)

    def step():
        chain.move()
        values.append(chain.hyperparameters.values[index] / (2 * exact(case).mean_setting))

    found = walk(chain, step, 3000)
    assert_means(np.column_stack([values, found]), np.append(0.5, expected(case)))


@pytest.mark.parametrize("name", CASES)
def test_a_chain_rebuilt_from_a_history_is_the_same_chain(name):
    chain = filter_all(new_chain(CASES[name]))
    for _ in range(20):
        chain.move()
        again = open_chain(chain.stream, chain.state(), 4, lambda _: None)
        assert again.log_joint() == pytest.approx(chain.log_joint(), abs=1e-9)
        assert (summaries([glimpse(again)]) == summaries([glimpse(chain)])).all()
