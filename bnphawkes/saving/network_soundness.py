"""The checks of `soundness`, for a network and its draws by node."""

from dataclasses import replace

import numpy as np

from bnphawkes.interactions.by_node.blocks import UNCOUNTED
from bnphawkes.interactions.by_node.building import MOST_COMMUNITIES
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.priors.seating import EXOGENOUS
from bnphawkes.saving.soundness import are_indices


def is_sound_network(network: Network, n_rows: int) -> bool:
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
    return n_nodes <= len(contacts.nodes) and belongs_to_network(counted, network, n_nodes)


def belongs_to_network(draw: Draw, network: Network, n_nodes: int) -> bool:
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
