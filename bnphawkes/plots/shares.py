"""Each user's mix of patterns."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bnphawkes.core.arguments import as_count
from bnphawkes.core.display import printable
from bnphawkes.core.figures import GREY, axes, colour, label_rows, legend
from bnphawkes.plots.names import others, pattern_names
from bnphawkes.posterior import Patterns


def user_shares(post: Patterns, users: int = 20, top: int = 10, ax: Axes | None = None) -> Axes:
    """A bar for each of the busiest `users`, split between the `top` patterns that they use most."""
    table = post.user_shares()
    busiest = table.index.unique("user")[: as_count(users, "users")]
    counts = table["events"].loc[busiest].unstack(fill_value=0).reindex(busiest)
    shares = counts.div(counts.sum(axis=1), axis=0)
    shown = post.patterns[post.patterns.index.isin(counts.sum().nlargest(as_count(top, "top")).index)]
    parts = [
        (shares[label], colour(rank), name)
        for rank, (label, name) in enumerate(zip(shown.index, pattern_names(shown), strict=True))
    ]
    if (rest := shares.drop(columns=shown.index)).size:
        parts.append((rest.sum(axis=1), GREY, others(rest.shape[1])))

    ax = axes(ax, 1.0 + max(0.26 * len(busiest), 0.2 * len(parts)))
    left = np.zeros(len(busiest))
    entries: list[tuple[Artist, str]] = []
    for share, shade, name in parts:
        entries.append((ax.barh(range(len(left)), share, left=left, color=shade)[0], name))
        left = left + share.to_numpy()
    pieces = -np.sort(-rest.to_numpy())
    rows, ranks = np.nonzero(pieces > 0.005)
    edges = 1 - pieces[:, ::-1].cumsum(axis=1)[:, ::-1]
    ax.vlines(edges[rows, ranks], rows - 0.4, rows + 0.4, color="white", linewidth=0.7)
    totals = counts.sum(axis=1).items()
    label_rows(ax, [f"{printable(user, 28) or '(no name)'}  ({total:,})" for user, total in totals])
    ax.set(xlim=(0, 1), xlabel="share of the user's events")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries)
    return ax
