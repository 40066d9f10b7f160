"""Streams of interactions whose communities are known."""

import math

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import bnphawkes as bh

EQUALS = bh.InteractionHawkes(activity_shape=math.inf)


def blocks(seed=0, size=15, horizon=200.0, directed=True):
    """Four communities whose members start contacts twenty times as often with each other."""
    base_rates = 0.0005 + 0.0095 * np.eye(4)
    return bh.InteractionHawkes(activity_shape=5.0).simulate(
        horizon=horizon,
        directed=directed,
        communities=np.repeat(range(4), size),
        base_rates=base_rates,
        seed=seed,
    )


def timing_only(seed=0):
    """Every pair expects as many events. Within a community they are quick replies; across, slow repeats."""
    weights = np.where(np.eye(3, dtype=bool)[..., None], [0.0, 0.0, 0.5, 0.0], [0.0, 0.5, 0.0, 0.0])
    return EQUALS.simulate(
        horizon=400.0,
        communities=np.repeat(range(3), 12),
        base_rates=np.full((3, 3), 0.005),
        weights=weights,
        seed=seed,
    )


def tree(seed=0):
    """Three branches of three communities. A community's branch is its number // 3."""
    branch = np.arange(9) // 3
    base_rates = 0.0002 + 0.003 * (branch[:, None] == branch) + 0.02 * np.eye(9)
    return EQUALS.simulate(
        horizon=150.0, communities=np.repeat(range(9), 10), base_rates=base_rates, seed=seed
    )


def truth(events):
    ends = np.append(events.sender, events.receiver)
    return (
        pd.Series(np.append(events.extra["sender_community"], events.extra["receiver_community"]), ends)
        .groupby(level=0)
        .first()
    )


def agreement(found, expected):
    return adjusted_rand_score(expected[found.index], found)
