"""An interaction posterior's parts in a saved file, and the checks that compiled code needs of them."""

import os
from typing import Any

import numpy as np

from bnphawkes.core import Events
from bnphawkes.interactions.by_node.chain import MOST_COMMUNITIES
from bnphawkes.interactions.by_node.posterior import NodePosterior
from bnphawkes.interactions.network import Draw, Network
from bnphawkes.interactions.posterior import InteractionPosterior
from bnphawkes.posterior.storage import are_indices, write_parts
from bnphawkes.priors.seating import EXOGENOUS


def save(post: InteractionPosterior, path: str | os.PathLike[str]) -> None:
    write_parts(post, ("network", "options", "runs", "naming"), path)


def restore(events: Events, parts: dict[str, Any]) -> InteractionPosterior | None:
    """The posterior, unless its parts do not fit together."""
    network = parts["network"]
    post = NodePosterior(events, network, parts["options"], parts["runs"])
    post.naming = parts["naming"]
    sound = _is_sound(network, len(events)) and all(_belongs(draw, network) for draw in post.draws)
    return post if sound and len(post.naming.labels) == len(post.nodes) else None


def _is_sound(network: Network, n_rows: int) -> bool:
    contacts, n = network.contacts, len(network.contacts)
    return (
        are_indices(contacts.order, n, n_rows)
        and are_indices(contacts.sequence, n, len(contacts.closes))
        and all(are_indices(ends, n, len(contacts.nodes)) for ends in (contacts.sender, contacts.receiver))
        and bool(np.all(contacts.sender != contacts.receiver))
    )


def _belongs(draw: Draw, network: Network) -> bool:
    n_nodes, depth = len(network.contacts.nodes), network.model.prior.depth
    return (
        are_indices(
            draw.cause, len(network.contacts), network.n_causes - 1 + len(network.spillover_decays), EXOGENOUS
        )
        and are_indices(draw.path, n_nodes, MOST_COMMUNITIES + 1, 1)
        and draw.path.shape == (n_nodes, depth)
        and draw.activity.shape == (n_nodes,)
        and draw.hyperparameters.shape == (len(network.hyperparameters),)
    )
