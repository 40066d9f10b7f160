"""Exact posteriors of tiny streams under a buffet. Like `oracle`, it imports nothing from the package.

The package seats events one by one. This uses the closed form: for each group of exogenous events, the
number of features that just they have is Poisson, independently of the other groups.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np
import oracle
from oracle import EXOGENOUS

_TAIL = 1e-4  # of the prior on the number of features, which is left out


def textbook(concentration):
    return lambda takers, n: concentration / takers / math.comb(n, takers)


def vanishing(concentration):
    return lambda takers, n: concentration * (takers == 1)


def _density(world, owned):
    receivers = [value for _, kind, value in owned if kind == "receiver"]
    marks = oracle.topic_density(world, tuple(item for item in owned if item[1] != "receiver"))
    return marks * oracle.dirichlet_multinomial(receivers, len(oracle.everyone(world)), world.receivers or 1)


@cache
def _claims(world, items):
    """[before, after] as bit masks of the items explained: the density of those that one feature adds."""
    table = np.zeros((2 ** len(items),) * 2)
    for added in range(len(table)):
        before = np.flatnonzero(np.arange(len(table)) & added == 0)
        table[before, before | added] = _density(
            world, tuple(x for k, x in enumerate(items) if added >> k & 1)
        )
    return table


def _most_features(mean):
    most, covered = 0, math.exp(-mean)
    while 1 - covered > _TAIL:
        most += 1
        covered += math.exp(-mean) * mean**most / math.factorial(most)
    return most


@cache
def _sum_over_sets(world, block, exogenous):
    """Over all distinct sets for these blocks: the density of sets and items, and E[features in common]."""
    items = oracle.items(world)
    items += tuple(
        (i, "receiver", e.receiver) for i, e in enumerate(world.events) if e.receiver and exogenous[i]
    )
    n, n_blocks, owner = sum(exogenous), max(block) + 1, np.array([block[item[0]] for item in items], int)
    total = sum(math.comb(n, takers) * world.prior(takers, n) for takers in range(1, n + 1))
    masks, bits = np.arange(2 ** len(items)), 1 << np.arange(len(items))

    # One row for each way to choose the counts so far.
    explained, common = np.eye(1, len(masks)) * math.exp(-total), np.zeros((1, n_blocks, n_blocks), np.int8)
    used, most = np.zeros(1, int), _most_features(total)
    for column in map(np.array, list(itertools.product((0, 1), repeat=n_blocks))[1:]):
        rate = world.prior(int(column[list(block)] @ exogenous), n)
        step = _claims(world, items) * ((masks[:, None] ^ masks) & (bits @ (1 - column[owner])) == 0) * rate
        parts = [(explained, common, used)]
        while rate and (room := parts[-1][2] < most).any():
            a, b, c = (part[room] for part in parts[-1])
            parts.append((a @ step / len(parts), b + np.outer(column, column).astype(np.int8), c + 1))
        explained, common, used = map(np.concatenate, zip(*parts, strict=True))

    size = np.einsum("hii->hi", common)
    alike = (common == size[:, :, None]) & (common == size[:, None, :])
    noise = np.array([_density(world, (item,)) for item in items])
    empty = size[:, owner] == 0
    density = explained[np.arange(len(size)), ~empty @ bits] * (alike.sum(axis=(1, 2)) == n_blocks)
    density *= np.where(empty, noise, 1 / np.maximum(size[:, owner], 1)).prod(axis=1)
    return density.sum(), np.tensordot(density, common, 1)[np.ix_(block, block)]


class Exact(NamedTuple):
    log_evidence: float
    coclustering: np.ndarray  # [event, event]
    p_exogenous: np.ndarray
    common: np.ndarray  # [event, event] the mean number of features that both have
    mean_setting: float


def _timing_density(world, latent):
    exogenous = tuple(i for i, cause in enumerate(latent.cause) if cause == EXOGENOUS)
    density = oracle.exogenous_density(world, exogenous)
    for pattern in set(latent.path):
        members = tuple(i for i, path in enumerate(latent.path) if path == pattern)
        density *= oracle.excitation_density(world, members, tuple(latent.cause[i] for i in members))
    return density


def solve(*nodes):
    """The posterior. Each node is (world, prior mass, value of the learned hyperparameter)."""
    evidence = together = exogenous = common = setting = 0.0
    for world, mass, value in nodes:
        for latent in oracle.latents(world):
            block = np.unique(np.ravel(latent.path), return_inverse=True)[1]
            seated = np.equal(latent.cause, EXOGENOUS)
            weight = mass * _timing_density(world, latent)
            density, shared = _sum_over_sets(world, tuple(block.tolist()), tuple(seated.astype(int).tolist()))
            joint = weight * density
            evidence, setting, common = evidence + joint, setting + joint * value, common + weight * shared
            together, exogenous = together + joint * (block[:, None] == block), exogenous + joint * seated
    return Exact(math.log(evidence), *(sums / evidence for sums in (together, exogenous, common, setting)))
