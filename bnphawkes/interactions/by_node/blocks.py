"""The sampler's state when each node has one community, and what a node adds to the log joint.

Two nodes fall in the block of the communities where their paths part, or of their own if they never do.
So a flat prior has a block for every two communities, and a nested one for every two siblings. A block's
base rate and kernel weights are integrated out. Only seated nodes, and the events among them, count.
"""

import math

import numpy as np

from bnphawkes.core.compiled import (
    Bytes,
    Floats,
    FloatTable,
    Generator,
    Ints,
    IntTable,
    Longs,
    Struct,
    compiled,
    inner,
)
from bnphawkes.inference.rates import Rates
from bnphawkes.inference.workspace import accept
from bnphawkes.interactions.by_node.conjugate import log_predictive
from bnphawkes.interactions.links import BASE
from bnphawkes.priors.room import ROOT, Room
from bnphawkes.priors.seating import log_seat_probability, replay, seat, unseat, vacate

NOBODY = -1
UNCOUNTED = -2
"""The cause of an event that the sampler has yet to reach."""
_SENT, _RECEIVED, _EITHER = 0, 1, 2


class Blocks(Struct):
    _built_on: Rates  # so that an edit to the conjugate terms also recompiles this package

    # The events, as in `Links`.
    sides: int
    window: float
    ends: IntTable  # [link, (earlier node, later node)]
    first_link: Longs  # [node + 1] its links to earlier nodes run from here
    first_place: Longs  # [link + 1]
    first_partner: Longs  # [node + 1] in `partner_link`
    partner_link: Ints
    arc: Ints  # [place]
    trace: FloatTable  # [place, cause]
    arc_exposure: FloatTable  # [arc, cause]
    spillover_trace: FloatTable  # [place, decay]

    # The latent variables. The room holds the paths, with the lowest labels that are free.
    room: Room
    n_nodes: int  # that have arrived
    seated: Bytes  # [node]
    activity: Floats  # [node] θ
    cause: Bytes  # [place]
    activity_shape: float
    spillover: Floats  # [decay] the weights of the last causes, which belong to no block
    mean: Floats  # [cause] with `dispersion`, the Gamma prior of a block's rate or weight
    dispersion: Floats  # [cause]

    # Their statistics.
    width: int  # more than any label
    arc_count: IntTable  # [arc, cause]
    count: FloatTable  # [block, cause]
    exposure: FloatTable  # [block, cause] but for the base rate's, which is `base_exposure`
    mass: Floats  # [label] Σ θ
    squares: Floats  # [label] Σ θ²

    # What one node has with each community: sent, received, and both together.
    gathered: int
    n_bundled: int
    bundle_labels: Ints  # those with any link
    bundle_links: Floats  # [label]
    bundle_count: FloatTable  # [3 × label + way, cause]
    bundle_exposure: FloatTable

    # Under a prior that is not exchangeable, moves are proposed under a stand-in, then judged.
    exchangeable: bool
    judge: Room
    everyone: Bytes  # [node] EXOGENOUS, which tells `replay` that each takes a seat
    log_discrepancy: float

    # Scratch.
    destinations: Ints
    proposal: Floats
    gains: Floats
    by_cause: Floats
    kept_cause: Bytes  # [place]
    kept_path: Ints
    rank: Ints  # [node or label]


@inner
def block_of(blocks: Blocks, sender: int, receiver: int) -> int:
    """The row for events from one community to another."""
    if blocks.sides == 1 and sender > receiver:
        return receiver * blocks.width + sender
    return sender * blocks.width + receiver


@inner
def base_exposure(blocks: Blocks, first: int, second: int) -> float:
    """T Σ θ_i θ_j over the block's pairs."""
    if first != second:
        return blocks.window * blocks.mass[first] * blocks.mass[second]
    return blocks.window * max(blocks.mass[first] ** 2 - blocks.squares[first], 0.0) * blocks.sides / 2


@inner
def _gather(blocks: Blocks, node: int) -> None:
    if blocks.gathered == node:
        return
    blocks.gathered, count, exposure = node, blocks.bundle_count, blocks.bundle_exposure
    room, sides, n_causes = blocks.room, blocks.sides, len(blocks.mean)
    for label in blocks.bundle_labels[: blocks.n_bundled]:
        blocks.bundle_links[label] = 0.0
        for row in range(3 * label, 3 * label + 3):
            for cause in range(n_causes):
                count[row, cause] = exposure[row, cause] = 0.0
    blocks.n_bundled = 0
    for link in blocks.partner_link[blocks.first_partner[node] : blocks.first_partner[node + 1]]:
        is_later = int(blocks.ends[link, 1] == node)
        partner = blocks.ends[link, 1 - is_later]
        for level in range(room.depth * blocks.seated[partner]):
            label = room.path[partner, level]
            blocks.bundle_labels[blocks.n_bundled] = label
            blocks.n_bundled += blocks.bundle_links[label] == 0.0
            blocks.bundle_links[label] += 1.0
            for side in range(sides):
                arc, row = link * sides + side, 3 * label + (side ^ is_later)
                for cause in range(n_causes):
                    count[row, cause] += blocks.arc_count[arc, cause]
                    exposure[row, cause] += blocks.arc_exposure[arc, cause]
    for label in blocks.bundle_labels[: blocks.n_bundled]:
        for cause in range(n_causes):
            row = 3 * label
            count[row + _EITHER, cause] = count[row + _SENT, cause] + count[row + _RECEIVED, cause]
            exposure[row + _EITHER, cause] = exposure[row + _SENT, cause] + exposure[row + _RECEIVED, cause]


@inner
def partners_by_community(blocks: Blocks, node: int) -> np.ndarray:
    """[label] how many seated nodes there the node has a link with."""
    _gather(blocks, node)
    return blocks.bundle_links


@inner
def _shift_block(blocks: Blocks, own: int, other: int, way: int, sign: int) -> None:
    """Add what the gathered node has with another community to their block, or take it out."""
    block, row = _block_towards(blocks, own, other, way), 3 * other + way
    for cause in range(len(blocks.mean)):
        blocks.count[block, cause] += sign * blocks.bundle_count[row, cause]
        blocks.exposure[block, cause] += sign * blocks.bundle_exposure[row, cause]


@inner
def _block_gain(blocks: Blocks, node: int, own: int, other: int, way: int) -> float:
    """What the log joint would gain by adding it."""
    block, row = _block_towards(blocks, own, other, way), 3 * other + way
    count, exposure, more, longer = blocks.count, blocks.exposure, blocks.bundle_count, blocks.bundle_exposure
    pairs = blocks.window * blocks.activity[node] * blocks.mass[other] * (blocks.sides if own == other else 1)
    before = base_exposure(blocks, own, other)
    total = log_predictive(
        blocks.mean[BASE], blocks.dispersion[BASE], count[block, BASE], before, more[row, BASE], pairs
    )
    for cause in range(1, len(blocks.mean) if blocks.bundle_links[other] else 0):
        if longer[row, cause] > 0.0 or more[row, cause] > 0.0:
            total += log_predictive(
                blocks.mean[cause],
                blocks.dispersion[cause],
                count[block, cause],
                exposure[block, cause],
                more[row, cause],
                longer[row, cause],
            )
    return total


@inner
def _block_towards(blocks: Blocks, own: int, other: int, way: int) -> int:
    return block_of(blocks, other, own) if way == _RECEIVED else block_of(blocks, own, other)


@inner
def _ways(blocks: Blocks, own: int, other: int, parent: int, level: int) -> tuple[int, int]:
    """The range of ways in which a node of `own`, a child of `parent`, meets another community in a block."""
    room = blocks.room
    if room.parent[other] != parent or (other == own and level < room.depth - 1):
        return 0, 0
    return (_EITHER, _EITHER + 1) if other == own or blocks.sides == 1 else (_SENT, _RECEIVED + 1)


@inner
def _shift_node(blocks: Blocks, node: int, sign: int) -> None:
    """Add an unseated node to the blocks on its path, or take it out."""
    _gather(blocks, node)
    room, parent = blocks.room, ROOT
    for level in range(room.depth):
        own = room.path[node, level]
        for other in blocks.bundle_labels[: blocks.n_bundled]:
            first, stop = _ways(blocks, own, other, parent, level)
            for way in range(first, stop):
                _shift_block(blocks, own, other, way, sign)
        stays_open = sign > 0 or room.customers[own] > 0  # else exactly zero, whatever rounding has left
        blocks.mass[own] = max(blocks.mass[own] + sign * blocks.activity[node], 0.0) * stays_open
        blocks.squares[own] = (blocks.squares[own] + sign * blocks.activity[node] ** 2) * stays_open
        parent = own


@inner
def gain(blocks: Blocks, node: int) -> float:
    """What the log joint would gain if an unseated node took its path, but for terms in its θ alone."""
    for label in blocks.room.path[node]:
        if label >= blocks.width:
            return -math.inf
    _gather(blocks, node)
    room, parent = blocks.room, ROOT
    total = log_seat_probability(room, node, False)
    for level in range(room.depth):
        own = room.path[node, level]
        for other in room.nodes[level, : room.n_nodes[level]]:
            first, stop = _ways(blocks, own, other, parent, level)
            for way in range(first, stop):
                total += _block_gain(blocks, node, own, other, way)
        parent = own
    return total


@inner
def place(blocks: Blocks, node: int) -> None:
    _shift_node(blocks, node, 1)
    seat(blocks.room, node)
    blocks.seated[node] = 1


@inner
def lift(blocks: Blocks, node: int) -> None:
    unseat(blocks.room, node)
    _shift_node(blocks, node, -1)
    blocks.seated[node] = 0


@compiled
def rate_terms(blocks: Blocks, first: int, stop: int) -> float:
    """The log joint's terms for every block's rates, of the causes from `first` up to `stop`."""
    room, total = blocks.room, 0.0
    for level in range(room.depth):
        labels = room.nodes[level, : room.n_nodes[level]]
        for sender in labels:
            for receiver in labels:
                block = block_of(blocks, sender, receiver)
                if block != sender * blocks.width + receiver or not is_block(room, sender, receiver):
                    continue
                blocks.exposure[block, BASE] = base_exposure(blocks, sender, receiver)
                for cause in range(first, stop):
                    count, exposure = blocks.count[block, cause], blocks.exposure[block, cause]
                    if exposure > 0.0 or count > 0.0:
                        total += log_predictive(
                            blocks.mean[cause], blocks.dispersion[cause], 0.0, 0.0, count, exposure
                        )
    return total


@inner
def is_block(room: Room, first: int, second: int) -> bool:
    """Whether two open communities are siblings, or one leaf."""
    return room.parent[first] == room.parent[second] and (first != second or room.level[first] == room.depth)


@compiled
def log_seating(room: Room, everyone: np.ndarray) -> float:
    """The log probability of the seats in a full room."""
    vacate(room, everyone)
    return replay(room, everyone, True)


@compiled
def discrepancy(blocks: Blocks) -> float:
    """The log of the seats' probability under the prior, over that under its stand-in."""
    everyone = blocks.everyone[: blocks.n_nodes]
    log_prior = replay(blocks.judge, everyone, True)
    vacate(blocks.judge, everyone)
    return log_prior - log_seating(blocks.room, everyone)


@inner
def upheld(blocks: Blocks, rng: Generator) -> bool:
    """Metropolis-correct a change of seats that was accepted under the stand-in prior."""
    if blocks.exchangeable:
        return True
    proposed = discrepancy(blocks)
    if not accept(proposed - blocks.log_discrepancy, rng):
        return False
    blocks.log_discrepancy = proposed
    return True
