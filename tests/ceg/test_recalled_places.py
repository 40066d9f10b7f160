"""The long memory of places: its densities, its draws, and the archive behind them."""

import numpy as np
import pytest
import torch
from generator_cases import ALARM, scrambled
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare, kstest, multivariate_t, t

import ceg
from bnphawkes.core.seeding import seeded_torch
from ceg.marks import Archive, Vectors, recall


@pytest.fixture(autouse=True)
def short_windows(monkeypatch):
    monkeypatch.setattr(recall, "WINDOWS", (3, 20))


def wandering(n=60, seed=0):
    """Two sequences on a line, with some places missing."""
    rng = np.random.default_rng(seed)
    places = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n).cumsum())
    return ceg.Events.from_arrays(
        np.arange(n) + 1.0, features=places, sequence=np.arange(n) * 2 // n, start=0
    )


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 50), st.integers(1, 4), st.integers(0, 99))
def test_densities_are_the_mean_of_the_kernels_on_earlier_points(n, dimensions, seed):
    rng = np.random.default_rng(seed)
    points, sequence = rng.normal(size=(n, dimensions)), np.sort(rng.integers(2, size=n))
    points[rng.random(n) < 0.1] = np.nan
    log_scales = rng.normal(-1, 1, (2, 2))
    found = recall.Recall({"recall": log_scales})(torch.tensor(points).float(), sequence).view(n, 2, 2)
    whole = ~np.isnan(points).any(axis=1)
    assert found.isfinite().all()
    for row in np.flatnonzero(whole):
        earlier = points[:row][(whole & (sequence == sequence[row]))[:row]]
        for window, width in np.ndindex(2, 2) if len(earlier) else []:
            kernel = multivariate_t(points[row], np.exp(2 * log_scales[window, width]), df=2)
            expected = np.log(np.mean(kernel.pdf(earlier[-recall.WINDOWS[window] :])))
            assert found[row, window, width] == pytest.approx(expected, abs=1e-3)


def test_the_archive_reads_through_drawn_marks_into_observed_ones():
    archive = Archive(torch.arange(10.0), torch.tensor([4, 10]), torch.tensor([4, 3]), torch.empty(0, 2))
    for step in range(5):
        archive = archive.pushed(torch.tensor([100.0, 200.0]) + step)
    assert archive.length.tolist() == [9, 8]
    assert archive.at(torch.tensor([[0, 4, 5, 8], [1, 4, 5, 7]])).tolist() == [
        [104, 100, 3, 0],
        [203, 200, 9, 7],
    ]


@torch.no_grad()
def test_each_earlier_point_of_a_window_is_drawn_equally_often():
    size, memory = 6000, recall.Recall({"recall": np.zeros((2, 1))})
    rows = torch.zeros(size, dtype=torch.int64)
    archive = Archive(torch.arange(12.0)[:, None], rows + 12, rows + 7, torch.empty(0, size, 1))
    with seeded_torch(0):
        centres = memory.kernels(archive, 1)[0][..., 0]
    for column, expected in zip(centres.T, (range(9, 12), range(5, 12)), strict=True):
        values, counts = column.unique(return_counts=True)
        assert values.tolist() == list(expected) and chisquare(counts).pvalue > ALARM


def test_generated_places_follow_the_estimate_over_history_and_generated_ones():
    events = wandering()
    model = scrambled(ceg.CVAE(Vectors(memory=2, low=-1e9, high=1e9)), events)
    mark, history = model.marks[0], events.only_sequences(np.array([False, True]))
    widest = mark.background.size + len(recall.QUANTILES) + 1
    mark.plan[-1].bias.data[widest] = 50.0  # Only the longer window, at one bandwidth
    made = model.generate(300, history=history, n_events=10, seed=0).features.reshape(300, 10)
    seen = history.features[~np.isnan(history.features)]
    places = np.column_stack([np.tile(seen, (300, 1)), made])
    scale = np.exp(mark.facts["recall"][1, 1]) * mark.facts["spread"]
    levels = [t.cdf((places[:, [k]] - places[:, k - 20 : k]) / scale, 2).mean(1) for k in range(-10, 0)]
    assert kstest(np.ravel(levels), "uniform").pvalue > ALARM


@torch.no_grad()
def test_a_drawn_value_scores_as_an_observed_one_does():
    events = wandering()
    model = scrambled(ceg.CVAE(Vectors(memory=2), latent=0), events)
    stream = model.read(events, np.random.default_rng(0))
    condition, observed = model.encode(stream.batch(stream.pieces(stream.present[0].numpy(), 100, 100)))
    context = model.mark_context(condition, observed.gap, condition.summary[:, :0])
    law, value = model.marks[0].decode(context.following([], *condition.pasts)), observed.values[0]
    bare = torch.cat([value[:, :1], torch.nan * value[:, 1:]], 1)
    assert torch.allclose(*(law.log_prob(x)[observed.present[0]] for x in (value, bare)), atol=1e-3)
    assert np.isfinite(model.generate(3, n_events=30, seed=0).features).all()
