"""Who triggered whom: each event's most likely parent."""

import networkx as nx
import numpy as np

from bnphawkes.models.history import History
from bnphawkes.models.stream import Stream
from bnphawkes.models.traces import log_traces
from bnphawkes.posterior.patterns import Patterns
from bnphawkes.posterior.rates import spread_over
from bnphawkes.priors.seating import EXOGENOUS

MOST_DRAWS = 40


def cascade_forest(post: Patterns) -> nx.DiGraph:
    """Input rows, with an edge from its most likely parent to each one that was probably triggered."""
    stream, rows = post.stream, post.stream.order
    parent, probability = likeliest_parents(stream, spread_over(post.draws, MOST_DRAWS))
    children = np.flatnonzero((post.p_exogenous[rows] < 0.5) & (probability > 0))
    forest = nx.DiGraph()
    described = zip(
        post.events.as_times(post.events.time), post.labels.tolist(), post.p_exogenous.tolist(), strict=True
    )
    forest.add_nodes_from(
        (row, {"time": time, "pattern": pattern, "p_exogenous": p})
        for row, (time, pattern, p) in enumerate(described)
    )
    edges = rows[parent[children]].tolist(), rows[children].tolist(), probability[children].tolist()
    forest.add_weighted_edges_from(zip(*edges, strict=True), weight="probability")
    return forest


def likeliest_parents(stream: Stream, draws: list[History]) -> tuple[np.ndarray, np.ndarray]:
    """[event] the best of the parents that the draws nominate, and its probability over all of them."""
    nominees, log_totals = zip(*(_nominate(stream, history) for history in draws), strict=True)

    def chances(parent: np.ndarray, draw: int) -> np.ndarray:
        cause, pattern = draws[draw].cause, draws[draw].pattern
        possible = (cause != EXOGENOUS) & (pattern[parent] == pattern) & (parent < np.arange(len(parent)))
        log_share = -stream.decays[cause] * (stream.time - stream.time[parent]) - log_totals[draw]
        return np.exp(np.where(possible, np.minimum(log_share, 0.0), -np.inf))

    ballots = np.array(nominees)
    weights = np.array([chances(parent, draw) for draw, parent in enumerate(ballots)], np.float32)
    votes = [np.sum(weights, axis=0, where=ballots == parent) for parent in ballots]
    best = ballots[np.argmax(votes, axis=0), np.arange(len(stream))]
    return best, np.mean([chances(best, draw) for draw in range(len(draws))], axis=0)


def _nominate(stream: Stream, history: History) -> tuple[np.ndarray, np.ndarray]:
    """[event] the latest earlier event in its pattern and channel (or itself), and their log total weight.

    Given its decay, an event's parent is any of those, in proportion to exp(-decay × lag).
    """
    group = stream.channel.astype(np.int64) * (history.pattern.max() + 1) + history.pattern
    order = np.argsort(group, kind="stable")
    group, time, cause = group[order], stream.time[order], history.cause[order]
    latest, log_total = np.empty_like(order), np.zeros(len(order))
    latest[order] = np.where(np.diff(group, prepend=-1) == 0, np.roll(order, 1), order)
    for index, decay in enumerate(stream.decays):
        log_total[order[cause == index]] = log_traces(time, group, decay, 1.0)[cause == index]
    return latest, log_total
