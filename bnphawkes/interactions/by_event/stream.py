"""A network as the activity engine's stream."""

import numpy as np
import pandas as pd

from bnphawkes.interactions.network import Network
from bnphawkes.models import exposure
from bnphawkes.models.cycle import FLAT
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.newcomers import Newcomers
from bnphawkes.models.stream import Pairs, Stream


def as_stream(network: Network) -> Stream:
    """The sender is the user, every node is there throughout, and rows are the contacts themselves."""
    model, contacts, links = network.model, network.contacts, network.links
    if network.items is None:
        raise ValueError("Only a network whose membership is by event has a stream.")
    link, nothing = links.in_time_order(links.arc // links.sides), np.zeros(len(contacts))
    return Stream(
        model=HawkesMixture(model.prior, model.kernel, model.base_rate, model.marks),
        order=np.arange(len(contacts)),
        time=contacts.time,
        sequence=contacts.sequence,
        closes=contacts.closes,
        shift=contacts.shift,
        resolution=contacts.resolution,
        users=contacts.nodes,
        user=contacts.sender,
        account=contacts.sender,
        channel=pd.factorize(link * len(contacts.closes) + contacts.sequence)[0],
        exposure=exposure.constant(contacts.time, contacts.end, len(contacts.nodes)),
        items=network.items,
        decays=np.tile(network.decays, 2),
        rate_laws=network.rate_laws,
        log_user=nothing,
        log_quiet=nothing,
        cycle=FLAT,
        leaving=0.0,
        lingering=nothing,
        newcomers=Newcomers(0.0, 0.0, expected=False),
        pairs=Pairs(contacts.receiver, model.receiver_law),
    )
