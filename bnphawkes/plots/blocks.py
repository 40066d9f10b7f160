"""A rate between every two communities, as a matrix."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from bnphawkes.core.arguments import as_choice, as_count
from bnphawkes.core.figures import axes
from bnphawkes.interactions.communities import Communities

_MEANINGS = {
    "base_rate": "exogenous events a pair, per unit of time",
    "repetition": "repeats that an event triggers",
    "reciprocity": "replies that an event triggers",
    "events": "events",
    "links": "pairs in contact",
}


def blocks(
    post: Communities,
    value: str = "base_rate",
    level: int | None = None,
    top: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """A column of `block_rates`, for the `top` largest communities."""
    table = post.block_rates(level)
    as_choice(value, "value", (name for name in _MEANINGS if name in table))
    sizes = _largest_by_lineage(post, level, as_count(top, "top"))
    table = table[table.index.to_frame().isin(list(sizes.index)).all(axis=1)]
    matrix = table[value].unstack().reindex(index=sizes.index, columns=sizes.index).to_numpy(float)
    if not post.contacts.directed:
        matrix = np.fmax(matrix, matrix.T)
    ax = axes(ax, 5.5, 7.0)
    is_weight = value in ("repetition", "reciprocity") or np.isnan(matrix).all()
    scale: Any = Normalize(0.0) if is_weight else LogNorm()
    image = ax.imshow(matrix, cmap="YlGnBu", norm=scale)
    ax.figure.colorbar(image, ax=ax, label=_MEANINGS[value], shrink=0.85)
    ax.set_xticks(range(len(sizes)), sizes.index, fontsize=8)
    ax.set_yticks(range(len(sizes)), [f"{own} ({size:,})" for own, size in sizes.items()], fontsize=8)
    roles = ("sender's ", "receiver's ") if post.contacts.directed else ("", "")
    ax.set(ylabel=f"{roles[0]}community (nodes)", xlabel=f"{roles[1]}community")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def _largest_by_lineage(post: Communities, level: int | None, top: int) -> pd.Series:
    """The sizes of the `top` communities, with relatives side by side."""
    communities = post.communities_at(level)
    sizes = communities.value_counts().head(top)
    lineage = pd.concat([post.communities_at(each) for each in post.levels.index], axis=1, ignore_index=True)
    by_lineage = communities[lineage.sort_values(list(lineage)).index].unique()
    return sizes[[own for own in by_lineage if own in sizes]]
