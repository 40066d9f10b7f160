"""Pairs ranked by their probability of an event soon."""

from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core.arguments import as_count
from bnphawkes.forecasting.forecast import as_length
from bnphawkes.interactions.communities import Communities
from bnphawkes.interactions.forecast import MOST_DRAWS, children_due, last_sequence
from bnphawkes.interactions.links import link_keys
from bnphawkes.interactions.rates import PairRates
from bnphawkes.posterior.rates import spread_over

MOST_STRANGERS = 1000
"""Pairs that have never been in contact are ranked among this many of the best connected nodes."""


def predict_links(post: Communities, horizon: Any, top: int, new: bool) -> pd.DataFrame:
    """The probability counts the base rate and the events already seen, but not replies to events to come."""
    as_count(top, "top")
    links, length, n_nodes = post.network.links, as_length(horizon, post.events.dated), len(post.nodes)
    pairs = np.vstack([links.arcs, _strangers(post)])
    past = np.bincount(links.arc, minlength=len(pairs))
    draws, probability = spread_over(post.draws, MOST_DRAWS), np.zeros(len(pairs))
    for rates in map(post.rates, draws):
        mass = rates.base(*pairs.T) * length
        mass[: len(links.ends) * links.sides] += _triggered_by_arc(post, rates, length)
        probability -= np.expm1(-mass) / len(draws)
    rows = np.flatnonzero(past == 0) if new else np.arange(len(pairs))
    rows = rows[np.lexsort((pairs[rows] @ [n_nodes, 1], -probability[rows]))[:top]]
    sender, receiver = post.nodes.to_numpy()[pairs[rows].T]
    return pd.DataFrame(
        {"sender": sender, "receiver": receiver, "probability": probability[rows], "past_events": past[rows]}
    )


def _triggered_by_arc(post: Communities, rates: PairRates, length: float) -> np.ndarray:
    """[arc] the children due from the events seen, with spillover shared out as partners stand now."""
    contacts, links, live = post.contacts, post.network.links, last_sequence(post.contacts)
    due = children_due(rates, contacts, length).sum(axis=2)
    arc, arcs = links.in_time_order(links.arc)[live], links.arcs
    mass = sum(np.bincount(arc ^ kind, due[:, kind], len(arcs)) for kind in range(links.sides))
    ends = np.column_stack([contacts.sender, contacts.receiver])[live]
    spilling = np.bincount(
        ends[:, : len(rates.spillover)].ravel(), due[:, links.sides :].ravel(), rates.n_nodes
    )
    per_event = spilling / np.maximum(np.bincount(ends.ravel(), minlength=rates.n_nodes), 1)
    on_link = np.bincount(arc // links.sides, minlength=len(links.ends)).repeat(links.sides)
    return mass + on_link * per_event[arcs[:, : 3 - links.sides]].sum(axis=1)


def _strangers(post: Communities) -> np.ndarray:
    """[pair, 2] those with no link, among the nodes that have most."""
    ends, n_nodes = post.network.links.ends, len(post.nodes)
    busiest = np.sort(np.argsort(-np.bincount(ends.ravel()), kind="stable")[:MOST_STRANGERS])
    pairs = busiest[np.column_stack(np.triu_indices(len(busiest), 1))]
    pairs = pairs[~np.isin(link_keys(*pairs.T, n_nodes=n_nodes), link_keys(*ends.T, n_nodes=n_nodes))]
    return np.vstack([pairs, pairs[:, ::-1]]) if post.contacts.directed else pairs
