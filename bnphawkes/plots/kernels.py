"""How much each pattern excites itself, and how soon."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bnphawkes.core.arguments import as_count
from bnphawkes.core.figures import GREY, axes, colour, lag_axis, legend
from bnphawkes.core.kernels import Exponential
from bnphawkes.plots.names import others, pattern_names
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.summary import INTERVAL

MOST_CURVES = 200


def kernels(post: Patterns, top: int = 8, ax: Axes | None = None) -> Axes:
    """Each pattern's kernel, integrated up to a lag. A curve levels off at its branching ratio.

    The `top` largest patterns are coloured and have 90% bands, and the next largest are grey.
    """
    patterns, decays = post.patterns.head(as_count(top, "top") + MOST_CURVES), post.stream.decays
    weights = post.pattern_samples[1][:, np.searchsorted(np.sort(post.patterns.index), patterns.index)]
    lags = np.geomspace(0.05 / decays.max(), 8 / decays.min(), 100)
    mass = Exponential(decays).integrals(lags).T
    means = weights.mean(axis=0) @ mass

    ax = axes(ax, 4.0)
    entries: list[tuple[Artist, str]] = []
    for rank, name in enumerate(pattern_names(patterns.head(top))):
        low, high = np.quantile(weights[:, rank] @ mass, INTERVAL, axis=0)
        ax.fill_between(lags, low, high, color=colour(rank), alpha=0.09, linewidth=0)
        entries.append((ax.plot(lags, means[rank], color=colour(rank), linewidth=1.8)[0], name))
    if rest := [np.column_stack([lags, mean]) for mean in means[top:]]:
        lines = LineCollection(rest, colors=GREY, linewidths=0.6, alpha=0.5, zorder=0.8)
        entries.append((ax.add_collection(lines), others(len(rest))))
    if post.stream.resolution > lags[0]:
        blind = ax.axvspan(lags[0], post.stream.resolution, color="#f1efe9", zorder=0)
        entries.append((blind, "finer than the clock"))
    lag_axis(ax, "time since an event", lags[0], lags[-1], dated=post.events.dated)
    ax.set(ylabel="events it has triggered, on average", ylim=(0, None))
    legend(ax, entries)
    return ax
