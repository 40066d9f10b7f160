"""The tree of a nested prior, drawn as an outline so that each node has a whole line for its words."""

from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
from matplotlib.axes import Axes

from bnphawkes.core.arguments import as_count
from bnphawkes.core.display import counted, printable
from bnphawkes.core.figures import GREY, LITERAL, axes, colour
from bnphawkes.plots.names import marks_of
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.structure import ROOT

Node = tuple[int, int]


class Line(NamedTuple):
    level: int
    size: int
    text: str
    shade: str


def tree(post: Patterns, top: int = 25, ax: Axes | None = None) -> Axes:
    """The paths to the `top` largest patterns, with each node's size and its own top words."""
    graph, depth = post.tree(), post.model.prior.depth
    leaves = post.patterns.head(as_count(top, "top"))
    for label, means in leaves.filter(regex="^mean_").to_dict("index").items():
        graph.nodes[depth, label].update(means)
    kept = {node for label in leaves.index for node in nx.shortest_path(graph, ROOT, (depth, label))}
    total = len(post.events)
    lines = [Line(0, total, counted(total, "event"), "#555c66"), *_outline(graph, ROOT, kept, None)]

    ax = axes(ax, 0.3 + 0.24 * len(lines))
    latest: dict[int, int] = {}  # the row of the last line at each level
    for row, (level, size, text, shade) in enumerate(lines):
        latest[level] = row
        if level:
            elbow = [level - 1, level - 1, level], [latest[level - 1], row, row]
            ax.plot(*elbow, color="#d0d4da", linewidth=1, zorder=1)
        ax.plot(level, row, "o", color=shade, markersize=3 + 11 * (size / total) ** 0.5)
        weight = "bold" if level < depth and shade != GREY else "normal"
        ink = "#737a85" if shade == GREY else "black"
        ax.text(level + 0.4, row, text, va="center", fontsize=9, weight=weight, color=ink, **LITERAL)
    ax.set(xlim=(-0.5, 24 + depth), ylim=(len(lines) - 0.4, -0.6))
    ax.set_axis_off()
    return ax


def _outline(graph: nx.DiGraph, parent: Node, kept: set[Node], inherited: str | None) -> Iterator[Line]:
    """The lines below `parent`. Each branch of the root has a colour."""
    for rank, node in enumerate(child for child in graph[parent] if child in kept):
        about, shade = graph.nodes[node], inherited or colour(rank)
        text = f"{node[1]}: {printable(marks_of(about), 80)}".rstrip(": ") + f"  ({about['size']:,})"
        yield Line(about["level"], about["size"], text, shade)
        yield from _outline(graph, node, kept, shade)
    if sizes := [graph.nodes[child]["size"] for child in graph[parent] if child not in kept]:
        yield Line(parent[0] + 1, sum(sizes), f"{len(sizes):,} more  ({sum(sizes):,})", GREY)
