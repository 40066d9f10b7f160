"""The recent past, and what may follow it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bnphawkes.core import InputError
from bnphawkes.core.figures import GREY, axes, colour, legend, time_axis
from bnphawkes.forecasting import Forecast
from bnphawkes.posterior import Patterns

PAST = 2  # horizons


def forecast(post: Patterns, ahead: Forecast, ax: Axes | None = None) -> Axes:
    """The running count of events: as observed, in each kept continuation, and its final interval."""
    if not isinstance(ahead, Forecast):
        raise InputError(f"plot_forecast needs what post.forecast(horizon) returns, not {ahead!r}.")
    events, now = post.events, ahead.continuations[0].start[0]
    length = (ahead.end - ahead.start) / np.timedelta64(1, "D") if events.dated else ahead.end - ahead.start
    seen = np.sort(events.time[(events.sequence == post.stream.sequence[-1]) & (events.time <= now)])
    since = max(now - PAST * length, events.start[-1])
    recent = seen[seen >= since]

    ax = axes(ax, 4.0)

    def count_up(times: np.ndarray, first: float, last: float, before: int, **style: Any) -> Any:
        counts = before + np.append(np.arange(len(times) + 1), len(times))
        return ax.step(time_axis(ax, events, np.r_[first, times, last]), counts, where="post", **style)[0]

    observed = count_up(recent, since, now, len(seen) - len(recent), color="#1d2430")
    paths = [
        count_up(path.time, now, path.end[0], len(seen), color=colour(0), alpha=0.4, linewidth=0.9)
        for path in ahead.continuations
    ]
    start, end = time_axis(ax, events, np.array([now, now + length]))
    low, median, high = ahead.totals.loc["all", ["low", "median", "high"]]
    spread = [[median - low], [high - median]]
    interval = ax.errorbar(end, len(seen) + median, spread, fmt="o", color=colour(1), capsize=4, zorder=3)
    ax.axvline(start, color=GREY, linewidth=0.8)
    # One explosive continuation would flatten all the rest.
    floor = len(seen) - len(recent)
    ax.set(ylabel="events so far", ylim=(floor, floor + 1.15 * (len(recent) + high + 1)))
    summary = f"{median:,.0f} more (90%: {low:,.0f} to {high:,.0f})"
    legend(ax, [(observed, "observed"), (paths[0], "continuations"), (interval, summary)], beside=False)
    return ax
