"""A pool of labels from 1, which lists those that are open and hands out the others."""

import numpy as np

from bnphawkes.core.compiled import Ints, Struct, inner
from bnphawkes.core.errors import InputError


class Labels(Struct):
    order: Ints  # the open labels, then the closed ones that have been issued
    position: Ints  # [label] in `order`
    n_open: int
    n_issued: int


def empty_labels(most: int) -> Labels:
    return Labels(order=np.zeros(most, np.int32), position=np.zeros(most + 1, np.int32))


@inner
def opened(labels: Labels) -> np.ndarray:
    return labels.order[: labels.n_open]


@inner
def unused(labels: Labels, count: int) -> np.ndarray:
    """Closed labels, beginning with the one that closed last."""
    stop = labels.n_open + count
    if stop > len(labels.order):
        raise InputError("The prior opened more features than there is room for. Give it a lower rate.")
    for position in range(labels.n_issued, stop):
        labels.order[position], labels.position[position + 1] = position + 1, position
    labels.n_issued = max(labels.n_issued, stop)
    return labels.order[labels.n_open : stop]


@inner
def _move_to(labels: Labels, label: int, position: int) -> None:
    other, vacated = labels.order[position], labels.position[label]
    labels.order[vacated], labels.position[other] = other, vacated
    labels.order[position], labels.position[label] = label, position


@inner
def open_label(labels: Labels, label: int) -> None:
    unused(labels, label - labels.n_open)  # so that it has been issued
    _move_to(labels, label, labels.n_open)
    labels.n_open += 1


@inner
def close_label(labels: Labels, label: int) -> None:
    labels.n_open -= 1
    _move_to(labels, label, labels.n_open)
