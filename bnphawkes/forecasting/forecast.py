"""Forecasts: counts with intervals, from continuations of many posterior draws."""

import datetime
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_generator, as_number, check_counts
from bnphawkes.core.errors import shown
from bnphawkes.core.limits import EVENT_LIMIT
from bnphawkes.forecasting.continuing import Continuation, Future
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.consensus import best_match
from bnphawkes.posterior.rates import spread_over
from bnphawkes.posterior.summary import INTERVAL

MOST_HISTORIES = 50
HEADROOM = 20  # A continuation is cut off at this many times the events that the past would suggest.
_LEAST_LIMIT = 2000
TOTALS = ("all", "in new patterns", "by new users")


@dataclass(frozen=True, repr=False)
class Forecast:
    """Counts of events from `start` to `end`: their median, 90% interval (`low` to `high`) and mean."""

    start: Any
    end: Any
    totals: pd.DataFrame  # a row for each of `TOTALS`
    patterns: pd.DataFrame  # a row for each of the posterior's labels
    users: pd.DataFrame  # a row for each known user
    counts: np.ndarray  # [sample] the total in each continuation
    continuations: list[Events]
    p_supercritical: float  # that some event belongs to a pattern with a branching ratio of 1 or more
    p_cut_off: float  # the share of continuations that reached `max_events`, whose counts are too low

    def __repr__(self) -> str:
        total, busiest = self.totals.loc["all"], self.patterns.nlargest(5, "median")
        cut_off = f"; {self.p_cut_off:.1%} of the continuations were cut off" if self.p_cut_off else ""
        return (
            f"Forecast from {self.start} to {self.end}: {total['median']:,.0f} events "
            f"(90%: {total['low']:,.0f} to {total['high']:,.0f})\n"
            f"Probability of being supercritical: {self.p_supercritical:.2f}{cut_off}\n"
            + pd.concat([self.totals, busiest.rename("pattern {}".format)[self.totals.columns]]).to_string(
                float_format="{:,.1f}".format
            )
        )


def forecast(
    post: Patterns,
    horizon: Any,
    *,
    samples: int = 500,
    keep: int = 10,
    seed: int | None = 0,
    max_events: int | None = None,
) -> Forecast:
    """Simulate the last sequence on from the end of its window.

    Args:
        horizon: How far, in the events' unit. For dates that is days, or a timedelta or text such as "7D".
        samples: How many continuations the counts come from.
        keep: How many of them to return as events.
        max_events: Where to cut a continuation off. The default is 20 times what the past suggests.
    """
    stream, length, rng = post.stream, as_length(horizon, post.events.dated), as_generator(seed)
    limit = event_limit(stream.time, stream.end, length) if max_events is None else max_events
    check_counts(samples=samples, keep=keep, max_events=limit)
    clock = stream.cycle.clock(stream.end, np.array([stream.end + length]), stream.shift[-1:])
    names, labels = np.unique(post.stream_labels, return_inverse=True)
    by_pattern = np.zeros((samples, len(names) + 1), np.int32)
    by_user = np.zeros((samples, len(stream.users) + 1), np.int32)
    supercritical, finished, kept = 0, np.zeros(samples, bool), {}

    histories = spread_over(post.draws, min(samples, MOST_HISTORIES))
    for index, history in enumerate(histories):
        future = Future(stream, history, clock, limit)
        match = np.append(best_match(future.rates.pattern, labels)[0], len(names))
        for sample in range(index, samples, len(histories)):
            drawn = future.draw(rng)
            label = match.take(drawn.pattern, mode="clip")
            by_pattern[sample] = np.bincount(label, minlength=len(names) + 1)
            by_user[sample] = np.bincount(drawn.user.clip(max=len(stream.users)), minlength=by_user.shape[1])
            supercritical += bool((drawn.branching_ratio >= 1.0).any())
            finished[sample] = drawn.finished
            if sample < keep:
                # New patterns count down from -1, so that they never clash with a label.
                ids = np.where(
                    label < len(names), names.take(label, mode="clip"), len(match) - 2 - drawn.pattern
                )
                kept[sample] = drawn._replace(pattern=ids)

    counts = by_pattern.sum(axis=1)
    table = partial(count_table, finished=finished)
    patterns = table(by_pattern[:, :-1], pd.Index(names, name="pattern"))
    patterns["p_supercritical"] = (post.pattern_samples[1].sum(axis=-1) >= 1.0).mean(axis=0)
    start, end = post.events.as_times(clock.edges[[0, -1]] + stream.shift[-1])
    return Forecast(
        start=start,
        end=end,
        totals=table(np.column_stack([counts, by_pattern[:, -1], by_user[:, -1]]), pd.Index(TOTALS)),
        patterns=patterns,
        users=table(by_user[:, :-1], pd.Index(stream.users, name="user")),
        counts=counts,
        continuations=[_as_events(post, kept[sample], length, rng) for sample in sorted(kept)],
        p_supercritical=supercritical / samples,
        p_cut_off=float(np.mean(~finished)),
    )


def as_length(horizon: Any, dated: bool) -> float:
    if isinstance(horizon, str | datetime.timedelta | np.timedelta64):
        if not dated:
            raise InputError(f"horizon must be a number, as the events' times are, not {shown(horizon)}.")
        try:
            if isinstance(horizon, str) and not any(map(str.isalpha, horizon)) and ":" not in horizon:
                raise ValueError  # Pandas would read a bare number as nanoseconds.
            horizon = pd.Timedelta(horizon) / pd.Timedelta(days=1)
        except ValueError:
            raise InputError(
                f"horizon must be a duration such as '7D' or '12h', not {shown(horizon)}."
            ) from None
    return as_number(horizon, "horizon")


def event_limit(time: np.ndarray, end: float, length: float) -> int:
    """From the stream's rate overall or in its last tenth of events, whichever is higher."""
    recent = max(len(time) // 10, min(len(time), 20))
    since = time[-recent - 1] if recent < len(time) else 0.0
    overall = len(time) / end * length
    if overall > EVENT_LIMIT:
        raise InputError(
            f"At the past rate this horizon holds {overall:,.0f} events; shorten it, or give max_events."
        )
    lately = recent * length / max(end - since, 1e-12 * end)
    return int(min(_LEAST_LIMIT + HEADROOM * max(overall, lately), 2 * EVENT_LIMIT))


def count_table(counts: np.ndarray, index: pd.Index, finished: np.ndarray) -> pd.DataFrame:
    """One explosion would set the mean by where it was cut off, so the mean leaves those out."""
    mean = counts[finished].mean(axis=0) if finished.any() else np.nan
    low, median, high = np.quantile(counts, (INTERVAL[0], 0.5, INTERVAL[1]), axis=0, method="inverted_cdf")
    return pd.DataFrame({"median": median, "low": low, "high": high, "mean": mean}, index)


def _as_events(post: Patterns, drawn: Continuation, length: float, rng: np.random.Generator) -> Events:
    """Each event borrows the marks of a random earlier one in its pattern. In a new pattern it has none."""
    stream, is_new = post.stream, drawn.pattern < 0
    by_label = np.argsort(post.stream_labels, kind="stable")
    low, high = (
        np.searchsorted(post.stream_labels[by_label], drawn.pattern, side) for side in ("left", "right")
    )
    events = post.events.take(stream.order[by_label[rng.integers(low, np.maximum(high, low + 1))]])
    for role, missing in (("text", ""), ("category", None), ("features", np.nan)):
        if role in events.roles:
            getattr(events, role)[is_new] = missing

    prefix = "new user "
    while any(name.startswith(prefix) for name in stream.users):
        prefix = f"new {prefix}"
    newcomers = range(drawn.user.max(initial=0) + 1 - len(stream.users))
    users = np.array([*stream.users, *(f"{prefix}{k + 1}" for k in newcomers)], object)
    start = stream.end + stream.shift[-1]
    end = start + length if drawn.finished else drawn.time[-1] + stream.shift[-1]
    return replace(
        events,
        time=np.clip(drawn.time + stream.shift[-1], start, end),
        sequence=np.zeros(len(events), np.int64),
        sequence_names=events.sequence_names[-1:],
        start=np.array([start]),
        end=np.array([end]),
        start_given=True,
        end_given=True,
        user=None if events.user is None else users[drawn.user],
        extra=pd.DataFrame({"pattern": drawn.pattern, "exogenous": drawn.exogenous, "parent": drawn.parent}),
    )
