"""Spillover: a node that has just sent an event is likelier to send another, to anyone it knows.

The partner is that of one of the node's earlier events in the sequence, taken at random. Without direction,
both ends of an event count as sending it. The weights are the same in every block. Left out of the model,
a busy hour of one node would be put down to each of its pairs, and to communities that do not exist.
"""

import numpy as np

from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.links import Links, trace


def senders(contacts: Contacts) -> np.ndarray:
    """[event, end] the nodes that each event spills over from."""
    return np.column_stack([contacts.sender, contacts.receiver][: 2 - contacts.directed])


def _by_group(contacts: Contacts, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order that sorts [event, end] owners by owner and time; then the times, and where a run opens."""
    order = np.argsort(owners.ravel(), kind="stable")
    event = order // owners.shape[1]
    opens = (np.diff(owners.ravel()[order], prepend=-1) != 0) | (
        np.diff(contacts.sequence[event], prepend=-1) != 0
    )
    return order, contacts.time[event], opens


def _count_earlier(contacts: Contacts, owners: np.ndarray) -> np.ndarray:
    """[event, end] its owner's events in the same sequence and at an earlier time."""
    order, time, opens = _by_group(contacts, owners)
    place, counts = np.arange(len(order)), np.empty(len(order))
    starts_tie = opens | (np.diff(time, prepend=0.0) > 0)
    counts[order] = np.maximum.accumulate(place * starts_tie) - np.maximum.accumulate(place * opens)
    return counts.reshape(owners.shape)


def spillover_traces(contacts: Contacts, links: Links, decays: np.ndarray) -> np.ndarray:
    """[place, decay] the intensity that spillover would give each event's pair at a weight of 1."""
    sources = senders(contacts)
    order, time, opens = _by_group(contacts, sources)
    traces = np.empty((len(order), len(decays)))
    traces[order] = trace(time, opens, np.zeros(len(order), np.int64), decays, 1)[:, 1:]
    with_partner = _count_earlier(contacts, links.in_time_order(links.arc // links.sides)[:, None])
    with_anyone = _count_earlier(contacts, np.column_stack([contacts.sender, contacts.receiver]))
    shares = with_partner / np.maximum(with_anyone[:, : sources.shape[1]], 1.0)
    return np.einsum("ie,iej->ij", shares, traces.reshape(*sources.shape, len(decays)))[links.event]
