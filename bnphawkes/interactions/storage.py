"""An interaction posterior's parts in a saved file, and the checks that compiled code needs of them."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from bnphawkes.core import Events
from bnphawkes.interactions.by_event.posterior import EventPosterior
from bnphawkes.interactions.by_event.stream import as_stream
from bnphawkes.interactions.by_node.blocks import UNCOUNTED
from bnphawkes.interactions.by_node.building import MOST_COMMUNITIES
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.posterior.storage import are_indices, belongs, is_sound, write_parts
from bnphawkes.priors.seating import EXOGENOUS
from bnphawkes.results.by_node import NodePosterior
from bnphawkes.results.interactions import InteractionPosterior


def save(post: InteractionPosterior, path: str | os.PathLike[str]) -> None:
    write_parts(post, ("network", "options", "runs", "naming"), path)


def restore(events: Events, parts: dict[str, Any]) -> InteractionPosterior | None:
    """The posterior, unless its parts do not fit together."""
    network = parts["network"]
    post: InteractionPosterior
    if not _is_sound(network, len(events)):
        return None
    if network.model.membership == "node":
        post = NodePosterior(events, network, parts["options"], parts["runs"])
        sound = all(_belongs(draw, network, len(post.nodes)) for draw in post.draws)
    else:
        post, stream = EventPosterior(events, network, parts["options"], parts["runs"]), as_stream(network)
        histories = post.draws + [run.state.history for run in post.runs]
        sound = is_sound(stream, len(stream)) and all(belongs(history, stream) for history in histories)
    post.naming = parts["naming"]
    return post if sound and len(post.naming.labels) == len(post.nodes) else None


def _is_sound(network: Network, n_rows: int) -> bool:
    contacts, n = network.contacts, len(network.contacts)
    return (
        are_indices(contacts.order, n, n_rows)
        and are_indices(contacts.sequence, n, len(contacts.closes))
        and all(are_indices(ends, n, len(contacts.nodes)) for ends in (contacts.sender, contacts.receiver))
        and bool(np.all(contacts.sender != contacts.receiver))
    )


def can_go_on(draw: Draw, network: Network) -> bool:
    """Whether a chain can be built from a draw that may hold only the first nodes, and their events."""
    n_nodes, contacts = len(draw.path), network.contacts
    waiting = np.maximum(contacts.sender, contacts.receiver) >= n_nodes
    counted = replace(draw, cause=np.where(waiting & (draw.cause == UNCOUNTED), EXOGENOUS, draw.cause))
    return n_nodes <= len(contacts.nodes) and _belongs(counted, network, n_nodes)


def _belongs(draw: Draw, network: Network, n_nodes: int) -> bool:
    depth = network.model.prior.depth
    return (
        are_indices(
            draw.cause, len(network.contacts), network.n_causes - 1 + len(network.spillover_decays), EXOGENOUS
        )
        and are_indices(draw.path, n_nodes, MOST_COMMUNITIES + 1, 1)
        and draw.path.shape == (n_nodes, depth)
        and draw.activity.shape == (n_nodes,)
        and draw.hyperparameters.shape == (len(network.hyperparameters),)
    )
