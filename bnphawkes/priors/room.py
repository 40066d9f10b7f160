"""What a prior sees and does: the room of seated events, and the offers it makes to the next one.

Patterns are the leaves of a tree. A flat prior has one restaurant, at the root. A nested prior has
one at every inner node, and an event passes through them from the root down. A franchise also
seats each user's events at tables, and each table serves one pattern.
"""

from typing import Annotated, Any

import numpy as np
from numba import types

from bnphawkes.core.compiled import Callback, Floats, FloatTable, Ints, IntTable, Struct, compiled
from bnphawkes.core.counts import Counts

ROOT = 0
NEW = 0
"""Stands for a pattern, or a table, that is not open yet."""
EVERY = -1
NOTHING, OPTIONS, SEAT, UNSEAT = range(4)


def signature(*extra: Any) -> Any:
    """A prior's functions take (room, settings, user, time), then `extra`, and may return a number."""
    context = (Room._numba_type_, types.float64[::1], types.int64, types.float64)
    return types.float64(*context, *extra)


class Room(Struct):
    # For priors to read.
    restaurant: int  # the node whose children are on offer; ROOT in a flat prior
    customers: Ints  # [node] seated events at or below it
    branches: Ints  # [node] its open children
    level: Ints  # [node] 0 at the root, `depth` at a pattern
    parent: Ints  # [node]
    servings: Ints  # [node] tables that serve it
    n_tables: Ints  # [node] tables in its restaurant, over all users
    diners: Ints  # [table] events seated at it
    dish: Ints  # [table] the node that it serves
    # For priors to keep, in `seat` and `unseat`. A node's row is zero when it opens.
    state: FloatTable  # [node, Prior.state_size]
    user_state: FloatTable  # [user, Prior.user_state_size]

    # The prior.
    depth: int
    franchise: bool
    stateful: bool
    returns_total: bool
    settings: FloatTable  # [level, setting]
    options: Annotated[Callback, lambda: signature()]
    seat: Annotated[Callback, lambda: signature(types.int64)]
    unseat: Annotated[Callback, lambda: signature(types.int64, types.float64)]

    asked: int  # which of the three is running, if any
    asked_about: int  # for which event

    # The events. An event that takes no seat still has its pattern's path.
    user: Ints  # [event]
    time: Floats  # [event]
    path: IntTable  # [event, level] its node at each level below the root
    table: IntTable  # [event, level]
    token: FloatTable  # [event, level] what the prior's `seat` returned

    # Between pairs, an event that takes a seat also draws its receiver from its pattern.
    receiver: Ints  # [event] one of the users; empty if events have none
    receiver_smoothing: float
    received: Counts  # how often each pattern has drawn each receiver

    # Open nodes and tables.
    nodes: IntTable  # [level - 1, position]
    n_nodes: Ints  # [level - 1]
    position: Ints  # [node] in `nodes`
    owner: Ints  # [table] its user
    first_table: Ints  # [`table_list`] head of a linked list that ends at NEW
    next_table: Ints  # [table]
    previous_table: Ints  # [table]
    node_cursor: int  # where the search for an unused label goes on from
    table_cursor: int

    # The offers of one restaurant.
    n_offers: int
    offered_weight: Floats
    offered_node: Ints
    offered_table: Ints
    n_listed: int  # EVERY, or the length of the shortlist that the prior is shown
    listed_nodes: Ints  # what `patterns` returns
    listed_tables: Ints  # what `tables` returns
    place: Ints  # [node] where it stands in a list being built


@compiled
def patterns(room: Room) -> np.ndarray:
    """The open patterns of this restaurant: in a nested prior, the children of its node.

    A prior that declares `returns_total` may be shown only some of them.
    """
    if room.n_listed != EVERY:
        return room.listed_nodes[: room.n_listed]
    level = room.level[room.restaurant]
    nodes = room.nodes[level, : room.n_nodes[level]]
    return nodes if level == 0 else room.listed_nodes[: list_children(room, room.restaurant, nodes)]


@compiled
def list_children(room: Room, restaurant: int, nodes: np.ndarray) -> int:
    """Write to `listed_nodes` those of these nodes that are open in a restaurant, and count them."""
    count = 0
    for node in nodes:
        room.listed_nodes[count] = node
        count += room.parent[node] == restaurant and room.customers[node] > 0
    return count


@compiled
def table_list(room: Room, user: int, restaurant: int) -> int:
    """Which list holds a user's tables in a restaurant. Now and then it holds others too."""
    return (user + restaurant * 2654435761) % len(room.first_table)


@compiled
def tables(room: Room, user: int) -> np.ndarray:
    """The user's open tables in this restaurant."""
    listed, following, restaurant = room.listed_tables, room.next_table, room.restaurant
    count, table = 0, room.first_table[table_list(room, user, restaurant)]
    while table != NEW:
        listed[count] = table
        count += room.depth == 1 or (
            room.owner[table] == user and room.parent[room.dish[table]] == restaurant
        )
        table = following[table]
    return listed[:count]


@compiled
def offer(room: Room, weight: float, pattern: int, table: int = NEW) -> None:
    """Offer an open pattern or a NEW one, at an open table or a NEW one. Weights need not sum to 1."""
    index = room.n_offers
    if index == len(room.offered_weight):
        raise ValueError("The prior made more offers than twice the number of events.")
    room.offered_weight[index] = weight
    room.offered_node[index] = pattern
    room.offered_table[index] = table
    room.n_offers = index + 1
