"""The compiled engine against exact enumeration, one piece at a time."""

import itertools

import cases
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnphawkes.core.compiled import Struct
from bnphawkes.inference import moves, particles
from bnphawkes.inference.chain import Chain, ChainState
from bnphawkes.inference.forest import grow_forest
from bnphawkes.inference.resampling import resample

# Each comparison raises a false alarm about once in 150,000 seeds.
STANDARD_ERRORS = 4.5
CASES = cases.CASES | cases.PAIR_CASES
FIXED = [name for name, case in CASES.items() if not case.learned]


def new_chain(case, n_particles=4, history=None):
    stream, rng = case.stream(), np.random.default_rng(1)
    state = ChainState.before_any_event(
        stream, np.array([law.centre for law in stream.hyperparameters.values()]), rng
    )
    return Chain(stream, ChainState(history or state.history, 0.0, state.random), n_particles, lambda _: None)


def shortlisting(chain):
    """Shortlist at any size, and so briefly that many patterns are left to chance."""
    shortlist = chain.space.shortlist
    shortlist.crowd, shortlist.n_sampled = 1, 1.0
    shortlist.n_recent, shortlist.n_popular, shortlist.n_fitting = 1, 0, 1
    return chain


def fitted_chain(case):
    chain = new_chain(case)
    chain.filter(len(case.events))
    chain.reach_end()
    chain.collapse()
    return chain


def rewinder(*structs):
    """Putting every array back is much quicker than building a new chain for each run."""
    arrays, pending = {}, list(structs)
    while pending:
        for value in vars(pending.pop()).values():
            if isinstance(value, Struct):
                pending.append(value)
            elif isinstance(value, np.ndarray) and value.flags.writeable:
                arrays[id(value)] = value, value.copy()

    def rewind():
        for array, saved in arrays.values():
            array[...] = saved

    return rewind


def features(paths, causes):
    """[run, feature] whether each pair shares each level, and whether each event is exogenous."""
    first, second = np.triu_indices(causes.shape[1], 1)
    shared = (paths[:, first] == paths[:, second]).transpose(0, 2, 1).reshape(len(paths), -1)
    return np.column_stack([shared, causes < 0])


def exact_features(case):
    exact = case.exact()
    first, second = np.triu_indices(len(case.events), 1)
    return np.concatenate([exact.coclustering[:, first, second].ravel(), exact.p_exogenous])


def assert_means(samples, expected, batches=100):
    means = samples.reshape(batches, -1, samples.shape[1]).mean(axis=1)
    # The floor is for features so rare that the batches understate their spread.
    error = np.sqrt(
        np.maximum(means.var(axis=0, ddof=1) / batches, 1e-9 + expected * (1 - expected) / len(samples) / 4)
    )
    assert np.abs((means.mean(axis=0) - expected) / error).max() < STANDARD_ERRORS


def assert_unbiased(case, chain, run, n_runs):
    """mean(Ẑ/Z) = 1, and mean(Ẑ/Z · f) = E[f]."""
    rewind, paths, causes, logs = rewinder(chain.space, chain.particles), [], [], []
    for _ in range(n_runs):
        rewind()
        run()
        paths.append(chain.space.room.path[: chain.n_events].copy())
        causes.append(chain.space.rates.cause[: chain.n_events].copy())
        logs.append(chain.log_evidence)
    ratio = np.exp(np.array(logs) - case.exact().log_evidence)[:, None]
    found = np.column_stack([ratio, ratio * features(np.array(paths), np.array(causes))])
    assert_means(found, np.concatenate([[1.0], exact_features(case)]))


def filter_all(chain):
    chain.filter(len(chain.stream))
    chain.reach_end()
    chain.collapse()


@pytest.mark.parametrize("name", FIXED)
def test_filter_is_unbiased(name):
    chain = new_chain(CASES[name])
    assert_unbiased(CASES[name], chain, lambda: filter_all(chain), 6000)


def test_filter_is_unbiased_when_disputes_overflow(monkeypatch):
    monkeypatch.setattr(particles, "MAX_DISPUTED", 2)
    chain = new_chain(CASES["crf"])
    assert_unbiased(CASES["crf"], chain, lambda: filter_all(chain), 6000)


@pytest.mark.parametrize("name", [name for name in FIXED if CASES[name].model.prior.depth == 1])
def test_filter_converges_with_many_particles(name):
    case, chain = CASES[name], new_chain(CASES[name], 20_000)
    chain.filter(len(case.events))
    chain.reach_end()
    draws = chain.draw_particles(4000)
    chain.collapse()
    found = features(np.array([draw.path for draw in draws]), np.array([draw.cause for draw in draws]))
    assert chain.log_evidence == pytest.approx(case.exact().log_evidence, abs=0.02)
    assert found.mean(axis=0) == pytest.approx(exact_features(case), abs=0.03)


@pytest.mark.parametrize("name", ["crp", "crf", "nested_crp", "recency", "sequences", "pairs_crf"])
def test_filter_with_moves_between_events_is_unbiased(name):
    case, chain = CASES[name], new_chain(CASES[name])

    def run():
        chain.filter(len(case.events) - 2)
        chain.collapse()
        chain.move()
        filter_all(chain)

    assert_unbiased(case, chain, run, 3000)


def trajectory(chain, step, n_steps):
    paths, causes = [], []
    for _ in range(n_steps):
        step()
        paths.append(chain.space.room.path[: chain.n_events].copy())
        causes.append(chain.space.rates.cause[: chain.n_events].copy())
    return features(np.array(paths), np.array(causes))


def sweep(chain):
    moves.move(chain.space, chain.forest, chain.stream.model.prior, chain.rng, chain.tick)


@pytest.mark.parametrize("name", FIXED)
def test_moves_keep_the_posterior(name):
    chain = fitted_chain(CASES[name])
    assert_means(trajectory(chain, lambda: sweep(chain), 6000), exact_features(CASES[name]))


def test_moves_keep_the_posterior_when_most_choices_are_thinned():
    chain = fitted_chain(CASES["vanishing"])
    chain.space.faint = 0.5
    assert_means(trajectory(chain, lambda: sweep(chain), 8000), exact_features(CASES["vanishing"]))


def split_merge(chain):
    moves.split_and_merge(chain.space, chain.forest, 60, chain.rng)


def regraft(chain):
    moves.regraft_subtrees(chain.space, chain.forest, 30, chain.rng)


def tables(chain):
    roots = chain.forest.roots[: chain.forest.n_roots]
    by_table = roots[np.argsort(chain.space.room.table[roots, -1], kind="stable")]
    for _ in range(3):
        moves.move_tables(chain.space, chain.forest, by_table, chain.rng)


@pytest.mark.parametrize(
    ("move", "name"),
    [
        *itertools.product(
            [split_merge],
            ["crp", "pitman_yor", "crf", "nested_crf", "recency", "product", "no_marks", "pairs_crf"],
        ),
        *itertools.product(
            [regraft], ["nested_crp", "nested_crf", "nested_deep", "nested_product", "pairs_nested_crf"]
        ),
        *itertools.product([tables], ["crf", "nested_crf", "pairs_crf"]),
    ],
)
def test_each_large_move_keeps_the_posterior(move, name):
    assert_move_is_exact(fitted_chain(CASES[name]), move, CASES[name])


def assert_move_is_exact(chain, move, case):
    """Repeating one move just before looking leaves the other moves no chance to hide its faults."""

    def step():
        sweep(chain)
        if move:
            with moves.exchangeable_room(chain.space):
                grow_forest(chain.space, chain.forest, chain.rng)
                move(chain)

    assert_means(trajectory(chain, step, 8000), exact_features(case))


SHORTLISTED = [
    "crp",
    "pitman_yor",
    "crf",
    "nested_crf",
    "no_marks",
    "product",
    "shared_crf_sequences",
    "pairs_crf",
]


@pytest.mark.parametrize("name", SHORTLISTED)
def test_filter_is_unbiased_with_shortlists(name):
    chain = shortlisting(new_chain(CASES[name]))
    assert_unbiased(CASES[name], chain, lambda: filter_all(chain), 6000)


@pytest.mark.parametrize(
    ("move", "name"),
    [
        *itertools.product([None], SHORTLISTED),
        *itertools.product([split_merge], ["crp", "nested_crf", "no_marks", "gaussian"]),
        *itertools.product([tables], ["crf", "pairs_crf"]),
    ],
)
def test_moves_keep_the_posterior_with_shortlists(move, name):
    assert_move_is_exact(shortlisting(fitted_chain(CASES[name])), move, CASES[name])


@pytest.mark.parametrize("name", [name for name in CASES if name not in FIXED])
def test_hyperparameters_reach_their_posterior(name):
    case, values = CASES[name], []
    chain = fitted_chain(case)
    index = list(chain.stream.hyperparameters).index(case.learned)

    def step():
        chain.move()
        values.append(chain.hyperparameters.values[index] / (2 * case.exact().mean_setting))

    found = trajectory(chain, step, 3000)
    assert_means(np.column_stack([values, found]), np.concatenate([[0.5], exact_features(case)]))


@pytest.mark.parametrize("name", CASES)
def test_log_joint_is_the_enumerated_one(name):
    case = CASES[name]
    histories = list(itertools.islice(case.histories(case.stream()), 0, 5000, 211))
    for history, log_joint in histories:
        chain = new_chain(case, history=history)
        chain.reach_end()
        assert chain.log_joint() == pytest.approx(log_joint, abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.just(0.0) | st.floats(1e-30, 1e3), min_size=1, max_size=40),
    st.integers(1, 12),
    st.integers(0, 99),
)
def test_resampling_keeps_distinct_children_and_the_total_weight(weights, n, seed):
    before, kept = np.array([*weights, 1.0]), np.zeros(n, np.int32)
    after = before.copy()
    kept = kept[: resample(after, float(n), kept, np.random.default_rng(seed))]
    assert (np.diff(kept) > 0).all()
    assert (before[kept] > 0).all()
    assert (after[kept] >= before[kept]).all()
    assert abs(after[kept].sum() - before.sum()) <= before.sum() / n
