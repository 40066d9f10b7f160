"""The plain Hawkes process, against its definition written out over all pairs of events."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest

import bnphawkes as bh
from bnphawkes.core.hawkes import likelihood
from bnphawkes.core.timeline import timeline

ONE = (np.array([0.5]), np.array([[[0.6]]]), [1.5])
THREE = (
    np.array([0.4, 0.1, 0.0]),
    np.array(
        [[[0.2, 0.1], [0, 0], [0.3, 0]], [[0, 0.5], [0.1, 0], [0, 0]], [[0.1, 0], [0.4, 0.3], [0, 0.2]]]
    ),
    [4.0, 0.3],
)


def by_pairs(function, at, time, node, weights):
    """[moment, node] the sum of a kernel's `function` over the events before each moment."""
    lag = np.subtract.outer(at, time)
    return np.einsum("mej,iej->mi", function(lag) * (lag > 0)[..., None], weights[:, node])


def integrals(at, time, node, base_rates, weights, decays):
    kernel = bh.kernels.Exponential(decays)
    return np.outer(at, base_rates) + by_pairs(kernel.integrals, at, time, node, weights)


def brute_force(time, node, end, base_rates, weights, decays):
    rates = base_rates + by_pairs(bh.kernels.Exponential(decays).components, time, time, node, weights)
    spent = integrals([end], time, node, base_rates, weights, decays).sum()
    return np.log(rates[np.arange(len(time)), node]).sum() - spent


def nodes_of(events):
    return np.zeros(len(events), int) if events.user is None else events.user.astype(int)


def test_a_case_small_enough_for_paper():
    rates, spent = 0.5 * (0.5 + 0.8 * np.exp(-2)), 1.5 + 0.4 * (2 - np.exp(-4) - np.exp(-2))
    found = bh.hawkes_log_likelihood([1, 2], 0.5, 0.4, 2.0, start=0, end=3)
    assert found == pytest.approx(np.log(rates) - spent, abs=1e-14)


@pytest.mark.parametrize("process", [ONE, THREE])
def test_events_and_arrays_score_as_the_sum_over_pairs(process, monkeypatch):
    monkeypatch.setattr(likelihood, "CHUNK", 37)
    events = bh.simulate_hawkes(*process, horizon=300, seed=0)
    node = nodes_of(events)
    expected = pytest.approx(brute_force(events.time, node, 300, *process), abs=1e-10)
    arrays = [events.time[node == k] for k in range(len(process[0]))]
    shuffled = events.take(np.random.default_rng(0).permutation(len(events)))
    assert bh.hawkes_log_likelihood(events, *process) == expected
    assert bh.hawkes_log_likelihood(shuffled, *process) == expected
    for layout in (arrays, [times[::-1] for times in arrays], [times.tolist() for times in arrays]):
        assert bh.hawkes_log_likelihood(layout, *process, start=0, end=300) == expected


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2)), max_size=15), st.integers(1, 5))
def test_kept_ties_do_not_excite_each_other(rows, chunk):
    time, node = np.array(rows, int).reshape(-1, 2).T
    process = (THREE[0] + 0.1, *THREE[1:])
    arrays = [time[node == k].astype(float) for k in range(3)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(likelihood, "CHUNK", chunk)
        found = bh.hawkes_log_likelihood(arrays, *process, start=0, end=8, ties="keep")
    assert found == pytest.approx(brute_force(time, node, 8, *process), abs=1e-11)


def test_ties_are_spread_by_the_rule_of_the_toolkit():
    exact = bh.simulate_hawkes(*THREE, horizon=100, seed=1)
    events = bh.Events.from_arrays(np.floor(exact.time), user=exact.user, start=0, end=100)
    process, line = (THREE[0] + 0.1, *THREE[1:]), timeline(events, np.random.default_rng(5))
    expected = brute_force(line.time, nodes_of(events)[line.order], line.end[0], *process)
    assert bh.hawkes_log_likelihood(events, *process, seed=5) == pytest.approx(expected, abs=1e-10)


def test_named_nodes_dates_and_sequences():
    names = ["c", "a", "b"]
    events = bh.simulate_hawkes(*THREE, horizon=4, sequences=30, nodes=names, seed=2)
    parts = [events.take(events.sequence == code) for code in range(30)]
    assert min(map(len, parts)) == 0
    expected = sum(brute_force(p.time, pd.Index(names).get_indexer(p.user), 4, *THREE) for p in parts)
    assert bh.hawkes_log_likelihood(events, *THREE, nodes=names) == pytest.approx(expected, abs=1e-10)
    dated = bh.Events.from_arrays(
        pd.Timestamp("2024-01-01") + pd.to_timedelta(events.time, unit="D"),
        category=events.user,
        sequence=events.sequence,
        sequence_names=range(30),
        start="2024-01-01",
        end="2024-01-05",
    )
    assert bh.hawkes_log_likelihood(dated, *THREE, nodes=names) == pytest.approx(expected, abs=1e-6)


def test_no_events_and_impossible_events():
    assert bh.hawkes_log_likelihood([], *ONE, start=2, end=10) == -4.0
    assert bh.hawkes_log_likelihood([[], [], []], *THREE, start=0, end=10) == -5.0
    assert bh.hawkes_log_likelihood([[2.0], [], [1.0]], *THREE) == -np.inf
    quiet = bh.simulate_hawkes([0, 0], np.eye(2), 1.0, horizon=5)
    assert (len(quiet), quiet.start[0], quiet.end[0]) == (0, 0.0, 5.0)


@pytest.mark.parametrize("process", [ONE, THREE])
@pytest.mark.parametrize(("horizon", "sequences"), [(5, 1500), (300, 12)])
def test_rescaled_times_are_a_poisson_process(process, horizon, sequences):
    """Sequences are laid end to end, so that short windows do not censor the long gaps."""
    events = bh.simulate_hawkes(*process, horizon=horizon, sequences=sequences, seed=3)
    node, cuts = nodes_of(events), np.searchsorted(events.sequence, range(1, sequences))
    clocks, spent = [], 0.0
    for time, own in zip(np.split(events.time, cuts), np.split(node, cuts), strict=True):
        assert (np.diff([0, *time, horizon]) > 0).all()
        clock = spent + integrals([*time, horizon], time, own, *process)
        clocks.append(clock[np.arange(len(own)), own])
        spent = clock[-1]
    for k, total in enumerate(spent):
        gaps = np.diff(np.concatenate(clocks)[node == k], prepend=0)
        assert kstest(gaps, "expon").pvalue > 1e-4
        assert abs(len(gaps) - total) < 4.5 * np.sqrt(total)


def test_the_seed_settles_the_draw():
    first, again, other = (bh.simulate_hawkes(*ONE, horizon=50, seed=seed).time for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("weight", [1.2, 1e30])
def test_an_explosion_stops_at_the_limit(weight):
    with pytest.raises(bh.InputError, match=r"limit of 5,000 events.*branching ratio.*max_events="):
        bh.simulate_hawkes(1.0, weight, 1.0, horizon=1000, seed=0, max_events=5000)


def test_the_limit_itself_is_allowed():
    count = len(bh.simulate_hawkes(*ONE, horizon=500, seed=0))
    assert len(bh.simulate_hawkes(*ONE, horizon=500, seed=0, max_events=count)) == count
    with pytest.raises(bh.InputError, match="limit"):
        bh.simulate_hawkes(*ONE, horizon=500, seed=0, max_events=count - 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("base_rates", value) for value in (-1, np.nan, "fast", [], [[1, 1]])),
        *(("weights", value) for value in (0.5, [0.1] * 4, [[0.1, -0.1], [0, 0]], [[0.1], [0, 0]], None)),
        *(("decays", value) for value in (0, -1, None, [], np.inf)),
        *(("nodes", value) for value in (["a"], ["a", "a"], "ab")),
        *(("horizon", 0), ("horizon", np.inf), ("sequences", 0), ("max_events", 1.5), ("seed", -1)),
    ],
)
def test_bad_parameters_are_refused_by_name(name, value):
    good = {"base_rates": [1, 1], "weights": np.eye(2) / 2, "decays": 1, "horizon": 1}
    with pytest.raises(bh.InputError, match=f"^{name} "):
        bh.simulate_hawkes(**good | {name: value})


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        (np.array([1.0, 2.0]), {}, "for each of 2 nodes"),
        ([np.array([1.0]), np.array([np.nan])], {}, "row 2.*missing"),
        ([np.array([1.0]), np.array([np.inf])], {}, "row 2.*finite"),
        ([np.array([1.0]), np.array([5.0])], {"end": 3}, "after end"),
        ([np.array([1.0]), np.array([5.0])], {"start": 3}, "before start"),
        ([[1.0], [2.0]], {"ties": "drop"}, "ties must be"),
        (pd.DataFrame({"time": [1.0]}), {}, "read_events"),
        (bh.Events.from_arrays([1, 2]), {}, "need a user"),
        (bh.Events.from_arrays([1, 2], user=[0, "bob"]), {}, "row 2: 'bob' is not a node"),
        (bh.Events.from_arrays([1, 2], user=[0, 1]), {"end": 3}, "their own windows"),
    ],
)
def test_bad_events_are_refused_with_the_cause(events, options, message):
    with pytest.raises(bh.InputError, match=message):
        bh.hawkes_log_likelihood(events, [1, 1], np.eye(2) / 2, 1, **options)
