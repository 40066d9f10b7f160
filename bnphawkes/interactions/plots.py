"""The graph of who contacts whom, and the matrix of blocks."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize

from bnphawkes.core import InputError
from bnphawkes.core.display import counted, printable
from bnphawkes.core.figures import COLOURS, GREY, LITERAL, axes, check_top, colour, legend
from bnphawkes.interactions.posterior import InteractionPosterior

MOST_NAMED = 40
_PULL_WITHIN = 8.0  # so that communities are drawn apart
_MEANINGS = {
    "base_rate": "exogenous events a pair, per unit of time",
    "repetition": "repeats that an event triggers",
    "reciprocity": "replies that an event triggers",
    "events": "events",
    "links": "pairs in contact",
}


def graph(post: InteractionPosterior, level: int | None, top: int, ax: Axes | None) -> Axes:
    contacts, links, communities = post.contacts, post.network.links, post.communities_at(level)
    labels, events = communities.to_numpy(), np.bincount(np.append(contacts.sender, contacts.receiver))
    shown = np.argsort(-events, kind="stable")[: check_top(top)]
    kept = np.isin(links.ends, shown).all(axis=1)
    ends, strength = links.ends[kept], np.log1p(np.bincount(links.arc // links.sides)[kept])
    pull = strength * np.where(labels[ends[:, 0]] == labels[ends[:, 1]], _PULL_WITHIN, 1.0)
    layout = nx.Graph()
    layout.add_nodes_from(shown)
    layout.add_weighted_edges_from(zip(*ends.T, pull, strict=True))
    # A weak tie from everyone to one hidden hub keeps loose parts from drifting off the page.
    layout.add_weighted_edges_from((-1, node, 1.0) for node in shown)
    places, position = (
        nx.spring_layout(layout, k=4 / len(shown) ** 0.5, iterations=120, seed=0),
        np.zeros((len(labels), 2)),
    )
    position[shown] = [places[node] for node in shown]

    ax = axes(ax, 7.0)
    opacity = min(0.5, 8 / max(len(ends), 1) ** 0.5)
    ax.add_collection(
        LineCollection(list(position[ends]), colors="#7d8590", linewidths=0.25 * strength, alpha=opacity)
    )
    area, sizes = 10 + 110 * np.sqrt(events / events.max()), communities.value_counts()
    named, entries = sizes.index[: len(COLOURS)], []
    groups = [
        (labels == own, colour(rank), f"{own}: {counted(sizes[own], 'node')}")
        for rank, own in enumerate(named)
    ]
    if len(sizes) > len(named):
        groups.append((~np.isin(labels, named), GREY, f"{len(sizes) - len(named):,} more"))
    for members, shade, name in groups:
        nodes = shown[members[shown]]
        ax.scatter(
            position[nodes, 0],
            position[nodes, 1],
            s=area[nodes],
            c=shade,
            edgecolors="white",
            linewidths=0.5,
            zorder=2,
        )
        entries.append((ax.plot([], [], "o", color=shade)[0], name))
    for node in shown if len(shown) <= MOST_NAMED else []:
        name = printable(contacts.nodes[node], 16)
        ax.annotate(
            name, position[node], (0, 6), textcoords="offset points", ha="center", fontsize=8, **LITERAL
        )
    if len(shown) < len(labels):
        ax.set_title(f"The {len(shown):,} busiest of {len(labels):,} nodes", loc="left", fontsize=10)
    ax.set_axis_off()
    legend(ax, list(entries))
    return ax


def blocks(post: InteractionPosterior, value: str, level: int | None, top: int, ax: Axes | None) -> Axes:
    table = post.block_rates(level)
    if value not in (known := [name for name in _MEANINGS if name in table]):
        raise InputError(f"value must be one of {', '.join(known)}, not {value!r}.")
    sizes = post.communities_at(level).value_counts().head(check_top(top))
    # Relatives go side by side.
    lineage = pd.concat([post.communities_at(each) for each in post.levels.index], axis=1, ignore_index=True)
    by_lineage = post.communities_at(level)[lineage.sort_values(list(lineage)).index].unique()
    sizes = sizes[[own for own in by_lineage if own in sizes]]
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
