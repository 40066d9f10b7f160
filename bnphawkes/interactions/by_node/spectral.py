"""A spectral cut of some nodes, from which a split can start."""

import numpy as np

from bnphawkes.core.compiled import Generator, inner
from bnphawkes.interactions.by_node.blocks import Blocks

_POWER_STEPS = 40


@inner
def _links_among(blocks: Blocks, members: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Where each member's partners start, and the partners as indices into `members`, which are lifted."""
    first, partners = np.zeros(len(members) + 1, np.int64), [0][:0]
    for index, node in enumerate(members):
        blocks.rank[node] = index
    for index, node in enumerate(members):
        for link in blocks.partner_link[blocks.first_partner[node] : blocks.first_partner[node + 1]]:
            partner = blocks.ends[link, 0] + blocks.ends[link, 1] - node
            if partner < blocks.n_nodes and not blocks.seated[partner]:
                partners.append(blocks.rank[partner] + 0)
        first[index + 1] = len(partners)
    return first, partners


@inner
def spectral_scores(blocks: Blocks, members: np.ndarray, rng: Generator) -> np.ndarray:
    """[member] nearly the second eigenvector of a lazy walk on the links among these lifted nodes."""
    first, partners = _links_among(blocks, members)
    scores, sums = np.empty(len(members)), np.empty(len(members))
    for index in range(len(members)):
        scores[index] = rng.random()
    typical = 1.0 + len(partners) / len(members)  # added to each degree, or a stray twig would win
    for _ in range(_POWER_STEPS):
        mean = 0.0
        for index in range(len(members)):
            sums[index] = scores[index]
            for entry in range(first[index], first[index + 1]):
                sums[index] += scores[partners[entry]]
            mean += sums[index] / (len(members) + len(partners))
        for index in range(len(members)):
            degree = 1.0 + first[index + 1] - first[index]
            scores[index] = (sums[index] - mean * degree) / (degree + typical)
    return scores
