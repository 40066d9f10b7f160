"""The arrays of a sampler over nodes, before any node is seated."""

import numpy as np

from bnphawkes.interactions.by_node.blocks import (
    NOBODY,
    UNCOUNTED,
    Blocks,
)
from bnphawkes.interactions.network import Network
from bnphawkes.priors.seating import EXOGENOUS

MOST_COMMUNITIES = 255
"""At all levels together. Blocks are dense in the communities, so the prior is cut off here."""


def empty_blocks(network: Network) -> Blocks:
    links, n_nodes, n_causes = network.links, len(network.contacts.nodes), network.n_causes
    prior, room = network.model.prior, network.open_room()
    judge = room if prior.exchangeable else network.open_room()
    judge.path, judge.settings = room.path, room.settings
    width, n_events = min(prior.depth * (n_nodes + 1), MOST_COMMUNITIES) + 1, len(links.event)
    return Blocks(
        sides=links.sides,
        window=network.contacts.end,
        ends=links.ends,
        first_link=np.searchsorted(links.ends[:, 1], np.arange(n_nodes + 1)),
        first_place=np.searchsorted(links.arc // links.sides, np.arange(len(links.ends) + 1)),
        first_partner=np.append(0, np.bincount(links.ends.ravel(), minlength=n_nodes).cumsum()),
        partner_link=np.argsort(links.ends.ravel(), kind="stable") // 2,
        arc=links.arc,
        trace=network.traces,
        arc_exposure=network.exposure,
        spillover_trace=network.spillover_traces,
        spillover=np.zeros(len(network.spillover_decays)),
        by_cause=np.zeros(n_causes + len(network.spillover_decays)),
        room=room,
        judge=judge,
        exchangeable=prior.exchangeable,
        everyone=np.full(n_nodes, EXOGENOUS),
        width=width,
        gathered=NOBODY,
        cause=np.full(n_events, UNCOUNTED),
        kept_cause=np.zeros(n_events),
        kept_path=np.zeros(prior.depth),
        arc_count=np.zeros(network.exposure.shape, np.int32),
        rank=np.zeros(n_nodes + width),
        **{name: np.zeros(n_nodes) for name in ("seated", "activity")},
        **{name: np.zeros(n_causes) for name in ("mean", "dispersion")},
        **{name: np.zeros((width**2, n_causes)) for name in ("count", "exposure")},
        **{name: np.zeros((3 * width, n_causes)) for name in ("bundle_count", "bundle_exposure")},
        **{
            name: np.zeros(width + 1)
            for name in (
                "mass",
                "squares",
                "bundle_links",
                "bundle_labels",
                "destinations",
                "proposal",
                "gains",
            )
        },
    )
