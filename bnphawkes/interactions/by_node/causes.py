"""Gibbs updates given the communities: each event's cause, and each node's activity."""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner, pick
from bnphawkes.inference.rates import predictive_rate
from bnphawkes.interactions.by_node.blocks import NOBODY, UNCOUNTED, Blocks, base_exposure, block_of, is_block
from bnphawkes.interactions.links import BASE

LEAST_ACTIVITY = 1e-30  # a Gamma draw of small shape can round to zero


@inner
def _parting(blocks: Blocks, link: int) -> tuple[int, int]:
    """The communities whose block holds a link: its earlier node's, and its later node's."""
    path, earlier, later, level = blocks.room.path, blocks.ends[link, 0], blocks.ends[link, 1], 0
    while level < blocks.room.depth - 1 and path[earlier, level] == path[later, level]:
        level += 1
    return path[earlier, level], path[later, level]


@inner
def _count(blocks: Blocks, place: int, block: int, sign: int) -> None:
    column = blocks.cause[place] + 1
    if column < len(blocks.mean):
        blocks.count[block, column] += sign
        blocks.arc_count[blocks.arc[place], column] += sign


@inner
def recount(blocks: Blocks, first: int, stop: int, sign: int) -> None:
    """Count the events of these links under the causes that they have, or with a sign of -1 forget them."""
    blocks.gathered = NOBODY
    for link in range(first, stop):
        earlier, later = _parting(blocks, link)
        rows = block_of(blocks, earlier, later), block_of(blocks, later, earlier)
        for place in range(blocks.first_place[link], blocks.first_place[link + 1]):
            if blocks.cause[place] != UNCOUNTED:
                _count(blocks, place, rows[blocks.arc[place] - link * blocks.sides], sign)
                if sign < 0:
                    blocks.cause[place] = UNCOUNTED


@compiled
def draw_causes(blocks: Blocks, first: int, stop: int, again: bool, rng: Generator) -> float:
    """Draw a cause for the uncounted events of these links, or if `again` for all of them.

    Returns the log of the factor that the uncounted ones add to the joint, summed over their causes.
    """
    blocks.gathered, log_weight = NOBODY, 0.0
    weights, count, exposure = blocks.by_cause, blocks.count, blocks.exposure
    for link in range(first, stop):
        earlier, later = _parting(blocks, link)
        rows = block_of(blocks, earlier, later), block_of(blocks, later, earlier)
        exposure[rows[0], BASE] = exposure[rows[1], BASE] = base_exposure(blocks, earlier, later)
        activity = blocks.activity[blocks.ends[link, 0]] * blocks.activity[blocks.ends[link, 1]]
        for place in range(blocks.first_place[link], blocks.first_place[link + 1]):
            block, is_new = rows[blocks.arc[place] - link * blocks.sides], blocks.cause[place] == UNCOUNTED
            if not (is_new or again):
                continue
            if not is_new:
                _count(blocks, place, block, -1)
            for cause in range(len(blocks.mean)):
                weights[cause] = blocks.trace[place, cause] * predictive_rate(
                    blocks.mean[cause], blocks.dispersion[cause], count[block, cause], exposure[block, cause]
                )
            weights[BASE] *= activity
            for decay, weight in enumerate(blocks.spillover):
                weights[len(blocks.mean) + decay] = weight * blocks.spillover_trace[place, decay]
            blocks.cause[place] = pick(weights, rng) - 1
            _count(blocks, place, block, 1)
            if is_new:
                log_weight += math.log(weights.sum())
    return log_weight


@inner
def draw_activity(shape: float, count: float, exposure: float, rng: Generator) -> float:
    if shape == math.inf:
        return 1.0
    return max(rng.standard_gamma(shape + count) / (shape + exposure), LEAST_ACTIVITY)


@inner
def _draw_contact_rates(blocks: Blocks, rng: Generator) -> np.ndarray:
    """[label, label] a draw of the base rate between two communities, both ways together; 0 if no block."""
    room, dispersion, rates = blocks.room, blocks.dispersion[BASE], np.zeros((blocks.width, blocks.width))
    for level in range(room.depth):
        labels = room.nodes[level, : room.n_nodes[level]]
        for sender in labels:
            for receiver in labels:
                block = block_of(blocks, sender, receiver)
                if block == sender * blocks.width + receiver and is_block(room, sender, receiver):
                    count, exposure = blocks.count[block, BASE], base_exposure(blocks, sender, receiver)
                    rate = predictive_rate(blocks.mean[BASE], dispersion, count, exposure)
                    if dispersion > 0.0:
                        rate *= rng.standard_gamma(1.0 / dispersion + count) / (1.0 / dispersion + count)
                    rates[sender, receiver] += rate
                    rates[receiver, sender] += rate * (sender != receiver or blocks.sides == 2)
    return rates


@compiled
def draw_activities(blocks: Blocks, rng: Generator) -> None:
    """Draw the base rates, then each node's activity given them, and forget the rates again."""
    room, rates, exogenous = blocks.room, _draw_contact_rates(blocks, rng), np.zeros(blocks.n_nodes)
    for arc in range(blocks.first_link[blocks.n_nodes] * blocks.sides):
        for end in range(2):
            exogenous[blocks.ends[arc // blocks.sides, end]] += blocks.arc_count[arc, BASE]
    for node in range(blocks.n_nodes):
        old, exposure = blocks.activity[node], 0.0
        for level in range(room.depth):
            own = room.path[node, level]
            for other in room.nodes[level, : room.n_nodes[level]]:
                exposure += rates[own, other] * max(blocks.mass[other] - old * (other == own), 0.0)
        new = draw_activity(blocks.activity_shape, exogenous[node], blocks.window * exposure, rng)
        blocks.activity[node] = new
        for label in room.path[node]:
            blocks.mass[label] += new - old
            blocks.squares[label] += new**2 - old**2
