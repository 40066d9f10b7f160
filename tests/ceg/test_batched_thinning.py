"""Thinning many sequences at once draws what thinning each one does."""

import math

import numpy as np
import torch
from generator_cases import ALARM, scrambled
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp, kstest

import ceg
from bnphawkes.core.thinning import next_time
from ceg.baselines.rmtpp import Gompertz
from ceg.baselines.thinning import next_lags
from ceg.curves import curves


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.floats(-3, 3), st.floats(-2, 3), st.floats(0, 1), st.floats(0.1, 6))
def test_it_agrees_with_the_core(level, slope, start, length):
    def rate(lag):
        return math.exp(level + slope * lag)

    def bound(lag):
        return max(rate(lag), rate(lag + 0.5)), lag + 0.5

    size, rng = 2000, np.random.default_rng(0)
    levels, edges = torch.full((size,), level), torch.tensor([start, start + length], dtype=torch.float64)
    found = next_lags(lambda rows: Gompertz(levels[rows], torch.tensor(slope)), *edges.expand(size, 2).T, rng)
    expected = [next_time(rate, bound, start, start + length, rng) or 99.0 for _ in range(size)]
    assert ks_2samp(found.clamp(max=99.0), expected, method="asymp").pvalue > ALARM


def test_histories_of_different_lengths_each_get_their_own_continuations():
    counts = [5, 3, 4, 2, 3, 6]
    times = np.concatenate([3.0 * code + 0.1 * np.arange(1, n + 1) for code, n in enumerate(counts)])
    events = ceg.Events.from_arrays(times, sequence=np.repeat(range(6), counts), start=0)
    model = scrambled(ceg.baselines.Hawkes(), events)
    model.log_base.data -= 2.0  # So that the history decides
    made, levels = model.generate(300, history=events, n_events=1, seed=0), []
    for code in range(6):
        times = np.append(made.time[made.sequence // 300 == code], events.end[code] + 1e-9)
        survival = curves(model, events, times, events.sequence_names[code]).survival
        levels += list(survival[:-1] / survival[-1])
    assert kstest(levels, "uniform").pvalue > ALARM
