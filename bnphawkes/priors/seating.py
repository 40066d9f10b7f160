"""Seating events in a room, and the probability of a seat. All users of a prior go through here."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner, pick
from bnphawkes.core.counts import add_count, count_of
from bnphawkes.priors.room import (
    EVERY,
    NEW,
    NOTHING,
    OPTIONS,
    ROOT,
    SEAT,
    UNSEAT,
    Room,
    list_children,
    table_list,
)

EXOGENOUS = -1
"""The cause of an event that no earlier event triggered. Other causes index the kernel's decays."""

_ANY_TABLE = -1


@compiled
def consult(room: Room, restaurant: int, event: int) -> float:
    """Have the prior make one restaurant's offers to an event. Returns their total weight."""
    room.n_listed = EVERY
    return _take_offers(room, restaurant, event)


@inner
def _consult_about(room: Room, restaurant: int, event: int, nodes: np.ndarray) -> float:
    """The same, where only the offers of these nodes and of a new one are needed."""
    room.n_listed = list_children(room, restaurant, nodes) if room.returns_total else EVERY
    return _take_offers(room, restaurant, event)


@inner
def _take_offers(room: Room, restaurant: int, event: int) -> float:
    room.restaurant, room.n_offers, room.asked, room.asked_about = restaurant, 0, OPTIONS, event
    returned = room.options(room, room.settings[room.level[restaurant]], room.user[event], room.time[event])
    weights, nodes, customers, parent = room.offered_weight, room.offered_node, room.customers, room.parent
    total = 0.0
    for index in range(room.n_offers):
        node = nodes[index]
        if not weights[index] >= 0.0:
            raise ValueError("The prior offered a weight that is negative or not a number.")
        if node != NEW and not (0 < node < len(customers) and customers[node] and parent[node] == restaurant):
            raise ValueError("The prior offered a pattern that is not open in this restaurant.")
        total += weights[index]
    total = total if room.n_listed == EVERY else returned
    if not 0.0 < total < math.inf:
        raise ValueError("The prior's weights must have a positive, finite sum.")
    room.asked = NOTHING
    return total


@inner
def receiver_probability(room: Room, event: int, node: int) -> float:
    """Under a pattern's Dirichlet shares of the users. Any other node stands for a new pattern."""
    n_users, smoothing = len(room.user_state), room.receiver_smoothing
    if room.level[node] < room.depth:
        return 1.0 / n_users
    return (count_of(room.received, room.receiver[event], node) + smoothing) / (
        room.customers[node] + smoothing * n_users
    )


@compiled
def list_destinations(room: Room, event: int, nodes: np.ndarray, probabilities: np.ndarray) -> int:
    """Write each place that the prior may send an event, with its probability, and count them.

    A place is an open pattern, or an inner node, which stands for a new branch below it. If the
    event has a receiver, the probability is of that too.
    """
    return list_destinations_among(room, event, nodes[:0], False, nodes, probabilities)


@inner
def list_destinations_among(
    room: Room, event: int, shortlist: np.ndarray, narrow: bool, nodes: np.ndarray, probabilities: np.ndarray
) -> int:
    """The same, but if `narrow`, the patterns that are not on the shortlist may be missing or underweight."""
    nodes[0], probabilities[0] = ROOT, 1.0
    count, place = 1, room.place
    for visited in range(len(nodes)):
        if visited == count or room.level[nodes[visited]] == room.depth:
            break
        scale = probabilities[visited]
        if room.customers[nodes[visited]] == 0:
            continue
        if narrow and room.level[nodes[visited]] == room.depth - 1:
            scale /= _consult_about(room, nodes[visited], event, shortlist)
        else:
            scale /= consult(room, nodes[visited], event)
        probabilities[visited] = 0.0
        weights, offered = room.offered_weight, room.offered_node
        for index in range(room.n_offers):
            node, probability = offered[index], scale * weights[index]
            if node == NEW:
                probabilities[visited] += probability
            elif place[node] < count and nodes[place[node]] == node:
                probabilities[place[node]] += probability
            else:
                place[node], nodes[count], probabilities[count] = count, node, probability
                count += 1
    for index in range(count if len(room.receiver) else 0):
        probabilities[index] *= receiver_probability(room, event, nodes[index])
    return count


@inner
def _unused(occupancy: np.ndarray, cursor: int) -> int:
    label = cursor % (len(occupancy) - 1) + 1
    while occupancy[label]:
        label = label % (len(occupancy) - 1) + 1
    return label


@compiled
def fresh_node(room: Room) -> int:
    """An unused label. Labels come round in a cycle, so one handed out stays reserved for long."""
    room.node_cursor = _unused(room.customers, room.node_cursor)
    return room.node_cursor


@inner
def reserve_labels(room: Room) -> None:
    """Pass over as many unused nodes and tables as one event can open."""
    for _ in range(room.depth):
        fresh_node(room)
        if room.franchise:
            room.table_cursor = _unused(room.diners, room.table_cursor)


@compiled
def trace_path(room: Room, node: int, path: np.ndarray) -> None:
    """Write the path from the root to `node`, and on through fresh nodes to a pattern."""
    for level in range(room.level[node], room.depth):
        path[level] = fresh_node(room)
    while node != ROOT:
        path[room.level[node] - 1] = node
        node = room.parent[node]


@inner
def _keep_offers(room: Room, node: int, table: int) -> float:
    """Zero the offers that do not lead to this node and table, and sum the rest."""
    node = node if room.customers[node] else NEW
    table = NEW if table != _ANY_TABLE and room.diners[table] == 0 else table
    weights, nodes, tables = room.offered_weight, room.offered_node, room.offered_table
    total = 0.0
    for index in range(room.n_offers):
        if nodes[index] != node or (table != _ANY_TABLE and tables[index] != table):
            weights[index] = 0.0
        total += weights[index]
    return total


@compiled
def log_seat_probability(room: Room, event: int, with_tables: bool) -> float:
    """The log probability that an unseated event takes its path, and if asked its tables too."""
    restaurant, probability = ROOT, 1.0
    for level in range(room.depth):
        if room.customers[restaurant] == 0:
            break
        node = room.path[event, level]
        total = _consult_about(room, restaurant, event, room.path[event, level : level + 1])
        table = room.table[event, level] if with_tables and room.franchise else _ANY_TABLE
        probability *= _keep_offers(room, node, table) / total
        restaurant = node
    if len(room.receiver):
        probability *= receiver_probability(room, event, room.path[event, room.depth - 1])
    return math.log(probability) if probability > 0.0 else -math.inf


@compiled
def draw_tables(room: Room, event: int, rng: Generator) -> None:
    """Draw an unseated event's tables, given its path."""
    restaurant = ROOT
    for level in range(room.depth if room.franchise else 0):
        node, table = room.path[event, level], NEW
        if room.customers[node]:
            _consult_about(room, restaurant, event, room.path[event, level : level + 1])
            if _keep_offers(room, node, _ANY_TABLE) > 0.0:
                table = room.offered_table[pick(room.offered_weight[: room.n_offers], rng)]
        if table == NEW:
            table = room.table_cursor = _unused(room.diners, room.table_cursor)
        elif not (0 < table < len(room.diners) and room.diners[table] and room.dish[table] == node):
            raise ValueError("The prior offered a table that is not open, or that serves another pattern.")
        room.table[event, level] = table
        restaurant = node


@inner
def _open_node(room: Room, node: int, parent: int) -> None:
    level = room.level[parent]
    room.parent[node], room.level[node] = parent, level + 1
    room.branches[parent] += 1
    room.position[node] = room.n_nodes[level]
    room.nodes[level, room.n_nodes[level]] = node
    room.n_nodes[level] += 1
    for column in range(room.state.shape[1]):
        room.state[node, column] = 0.0


@inner
def _close_node(room: Room, node: int) -> None:
    level = room.level[node] - 1
    room.branches[room.parent[node]] -= 1
    room.n_nodes[level] -= 1
    last = room.nodes[level, room.n_nodes[level]]
    room.nodes[level, room.position[node]] = last
    room.position[last] = room.position[node]


@inner
def _join_table(room: Room, table: int, node: int, user: int) -> None:
    room.diners[table] += 1
    if room.diners[table] == 1:
        room.dish[table], room.owner[table] = node, user
        room.servings[node] += 1
        room.n_tables[room.parent[node]] += 1
        head = table_list(room, user, room.parent[node])
        room.next_table[table], room.previous_table[table] = room.first_table[head], NEW
        room.previous_table[room.first_table[head]] = table
        room.first_table[head] = table


@inner
def _leave_table(room: Room, table: int, user: int) -> None:
    room.diners[table] -= 1
    if room.diners[table] == 0:
        room.servings[room.dish[table]] -= 1
        room.n_tables[room.parent[room.dish[table]]] -= 1
        following, preceding = room.next_table[table], room.previous_table[table]
        room.previous_table[following] = preceding
        if preceding == NEW:
            room.first_table[table_list(room, user, room.parent[room.dish[table]])] = following
        else:
            room.next_table[preceding] = following


@compiled
def seat(room: Room, event: int) -> None:
    """Seat an event on its path and at its tables, opening those that are closed."""
    user, restaurant = room.user[event], ROOT
    room.customers[ROOT] += 1
    if len(room.receiver):
        add_count(room.received, room.receiver[event], room.path[event, room.depth - 1], 1)
    for level in range(room.depth):
        node = room.path[event, level]
        if room.customers[node] == 0:
            _open_node(room, node, restaurant)
        room.customers[node] += 1
        if room.franchise:
            _join_table(room, room.table[event, level], node, user)
        if room.stateful:
            room.restaurant, room.asked, room.asked_about = restaurant, SEAT, event
            room.token[event, level] = room.seat(room, room.settings[level], user, room.time[event], node)
            room.asked = NOTHING
        restaurant = node


@compiled
def unseat(room: Room, event: int) -> None:
    """Undo `seat`. Unless the prior is exchangeable, this must be the last event seated."""
    user = room.user[event]
    for level in range(room.depth - 1, -1, -1):
        node = room.path[event, level]
        if room.stateful:
            room.restaurant, room.asked, room.asked_about = room.parent[node], UNSEAT, event
            room.unseat(room, room.settings[level], user, room.time[event], node, room.token[event, level])
            room.asked = NOTHING
        if room.franchise:
            _leave_table(room, room.table[event, level], user)
        room.customers[node] -= 1
        if room.customers[node] == 0:
            _close_node(room, node)
    room.customers[ROOT] -= 1
    if len(room.receiver):
        add_count(room.received, room.receiver[event], room.path[event, room.depth - 1], -1)


@compiled
def replay(room: Room, cause: np.ndarray, weigh: bool) -> float:
    """Seat the exogenous events in order in an empty room. If `weigh`, return the log probability."""
    room.state[ROOT] = 0.0
    room.user_state[:] = 0.0
    total = 0.0
    for event in range(len(cause)):
        if cause[event] == EXOGENOUS:
            if weigh:
                total += log_seat_probability(room, event, weigh)
            seat(room, event)
    return total


@compiled
def vacate(room: Room, cause: np.ndarray) -> None:
    """Undo `replay`."""
    for event in range(len(cause) - 1, -1, -1):
        if cause[event] == EXOGENOUS:
            unseat(room, event)
