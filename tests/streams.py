"""Streams with rhythms, turnover, holes and bursts, drawn without the package's own simulator."""

import numpy as np

from bnphawkes import Events

MONDAY = np.datetime64("2024-01-01", "us")


def with_children(time, user, ratio, lag, end, rng):
    """These exogenous events and all their descendants before `end`."""
    times, users = [time], [user]
    while len(times[-1]):
        parent = np.repeat(np.arange(len(times[-1])), rng.poisson(ratio, len(times[-1])))
        born = times[-1][parent] + rng.exponential(lag, len(parent))
        times.append(born[born < end])
        users.append(users[-1][parent][born < end])
    return np.concatenate(times), np.concatenate(users)


def draw(kind, users, each, ratio=0.0, lag=1 / 24, days=70, seed=0, dated=False, whole_days=False):
    """About `each` events for each of `users`, whose exogenous events follow the `kind` of base rate."""
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), rng.poisson(each * (1 - ratio), users))
    share = rng.random(len(user))
    if kind == "office":
        day = rng.choice(np.flatnonzero(np.arange(days) % 7 < 5), len(user))
        time = day + (9 + 8 * share) / 24
    elif kind == "turnover":
        time = days * (0.9 * rng.random(users)[user] + 0.1 * share)
    elif kind == "hole":
        time = days * (0.5 * share + 0.5 * (share > 0.4))
    else:
        time = days * share
    time, user = with_children(time, user, ratio, lag, days, rng)
    time, edges = np.floor(time) if whole_days else time, np.array([0.0, days])
    if dated or whole_days:
        time, edges = (MONDAY + (values * 86_400e6).astype("m8[us]") for values in (time, edges))
    return Events.from_arrays(time, user=user, start=edges[0], end=edges[1])
