"""The structure that a prior puts on patterns: the levels of a tree, and each user's mix."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnphawkes.models.history import compact
from bnphawkes.posterior.consensus import best_match, by_size
from bnphawkes.posterior.summary import top_marks

if TYPE_CHECKING:
    import networkx as nx

    from bnphawkes.posterior.patterns import Patterns

ROOT = (0, 0)


def label_paths(post: "Patterns") -> np.ndarray:
    """[event, level] in the stream's order. The last level is the labels; the others count from the largest.

    A pattern takes the ancestors of the reference draw's pattern that holds most of its events.
    """
    labels, reference = post.stream_labels, post.reference
    pattern = compact(labels)
    match = best_match(pattern, reference.pattern)[0][pattern]
    ancestors = np.zeros((reference.pattern.max() + 1, reference.path.shape[1] - 1), np.int64)
    ancestors[reference.pattern] = reference.path[:, :-1]
    return np.column_stack([*(by_size(nodes[match]) for nodes in ancestors.T), labels])


def labels_at(post: "Patterns", level: int) -> np.ndarray:
    return post.in_input_order(label_paths(post)[:, int(post.check_level(level)) - 1])


def user_shares(post: "Patterns") -> pd.DataFrame:
    """Only the pairs that occur are listed: users times patterns can run to billions."""
    user = np.array(post.stream.users, object)[post.stream.user]
    table = pd.DataFrame({"user": user, "pattern": post.stream_labels}).value_counts().to_frame("events")
    total = table["events"].groupby("user").transform("sum")
    table = table.assign(share=table["events"] / total, total=total)
    order = ["total", "user", "events", "pattern"]
    return table.sort_values(order, ascending=[False, True, False, True]).drop(columns="total")


def tree(post: "Patterns") -> "nx.DiGraph":
    import networkx as nx

    paths = label_paths(post)
    graph = nx.DiGraph()
    graph.add_node(ROOT, level=0, size=len(paths))
    for level, column in enumerate(paths.T, start=1):
        labels, first, group, sizes = np.unique(
            column, return_index=True, return_inverse=True, return_counts=True
        )
        own = _own_tokens(post, level, group)
        for index in np.argsort(-sizes, kind="stable"):
            node = (level, int(labels[index]))
            tokens = {name: values[index] for name, values in own.items()}
            graph.add_node(node, level=level, size=int(sizes[index]), **tokens)
            graph.add_edge(ROOT if level == 1 else (level - 1, int(paths[first[index], level - 2])), node)
    return graph


def _own_tokens(post: "Patterns", level: int, group: np.ndarray) -> dict[str, list[str]]:
    """Each node's commonest tokens among those that the reference draw takes from the node's own topic."""
    items, source = post.stream.items, post.reference.level
    owner = group[items.event]
    if len(source):
        owner = np.where(source == level - 1, owner, -1)
    return top_marks(items, owner, group.max() + 1)
