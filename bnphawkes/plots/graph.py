"""The graph of who contacts whom."""

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bnphawkes.core.arguments import as_count
from bnphawkes.core.display import counted, printable
from bnphawkes.core.figures import COLOURS, GREY, LITERAL, axes, colour, legend
from bnphawkes.interactions.communities import Communities

MOST_NAMED = 40
_PULL_WITHIN = 8.0  # so that communities are drawn apart


def graph(post: Communities, level: int | None = None, top: int = 400, ax: Axes | None = None) -> Axes:
    """The `top` busiest nodes and their links, coloured by community."""
    links, labels = post.network.links, post.communities_at(level).to_numpy()
    events = post.contacts.events_by_node()
    shown = np.argsort(-events, kind="stable")[: as_count(top, "top")]
    kept = np.isin(links.ends, shown).all(axis=1)
    ends, strength = links.ends[kept], np.log1p(np.bincount(links.arc // links.sides)[kept])
    position = _lay_out(shown, labels, ends, strength)

    ax = axes(ax, 7.0)
    opacity = min(0.5, 8 / max(len(ends), 1) ** 0.5)
    ax.add_collection(
        LineCollection(list(position[ends]), colors="#7d8590", linewidths=0.25 * strength, alpha=opacity)
    )
    area, entries = 10 + 110 * np.sqrt(events / events.max()), []
    for members, shade, name in _colour_groups(labels):
        nodes = shown[members[shown]]
        x, y = position[nodes].T
        ax.scatter(x, y, s=area[nodes], c=shade, edgecolors="white", linewidths=0.5, zorder=2)
        entries.append((ax.plot([], [], "o", color=shade)[0], name))
    for node in shown if len(shown) <= MOST_NAMED else []:
        name = printable(post.contacts.nodes[node], 16)
        ax.annotate(
            name, position[node], (0, 6), textcoords="offset points", ha="center", fontsize=8, **LITERAL
        )
    if len(shown) < len(labels):
        ax.set_title(f"The {len(shown):,} busiest of {len(labels):,} nodes", loc="left", fontsize=10)
    ax.set_axis_off()
    legend(ax, list(entries))
    return ax


def _lay_out(shown: np.ndarray, labels: np.ndarray, ends: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """[node, (x, y)], for the nodes that are shown."""
    pull = strength * np.where(labels[ends[:, 0]] == labels[ends[:, 1]], _PULL_WITHIN, 1.0)
    springs = nx.Graph()
    springs.add_nodes_from(shown)
    springs.add_weighted_edges_from(zip(*ends.T, pull, strict=True))
    # A weak tie from everyone to one hidden hub keeps loose parts from drifting off the page.
    springs.add_weighted_edges_from((-1, node, 1.0) for node in shown)
    places = nx.spring_layout(springs, k=4 / len(shown) ** 0.5, iterations=120, seed=0)
    position = np.zeros((len(labels), 2))
    position[shown] = [places[node] for node in shown]
    return position


def _colour_groups(labels: np.ndarray) -> list[tuple[np.ndarray, str, str]]:
    """A mask of nodes, a colour and a name for each of the largest communities, and one for the rest."""
    sizes = pd.Series(labels).value_counts()
    named = sizes.index[: len(COLOURS)]
    groups = [
        (labels == own, colour(rank), f"{own}: {counted(sizes[own], 'node')}")
        for rank, own in enumerate(named)
    ]
    if len(sizes) > len(named):
        groups.append((~np.isin(labels, named), GREY, f"{len(sizes) - len(named):,} more"))
    return groups
