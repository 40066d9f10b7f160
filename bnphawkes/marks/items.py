"""Marks as arrays. An event's mark is a list of items, and each item comes from one of its topics."""

import copy
from dataclasses import dataclass

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.laws import Law
from bnphawkes.marks.base import Conjugate, Marks, Product, Tokens
from bnphawkes.marks.categories import Categories
from bnphawkes.marks.gaussian import Gaussian
from bnphawkes.marks.words import Words

VECTOR = -1
"""The field of the item that holds an event's `Conjugate` marks. They come from its pattern alone.

Were they to come from any topic on the path, one pattern could pass for two distant clusters.
"""

LEVEL_PRIOR = 5.0
"""The Dirichlet parameter of the shares in which a nested pattern's tokens come from its topics."""


@dataclass(frozen=True)
class Items:
    """The marks of a stream's events, in the stream's order."""

    fields: tuple[Tokens, ...]  # with their vocabularies
    vectors: tuple[Conjugate, ...]  # adapted to the training data
    start: np.ndarray  # [event + 1] event i has the items from start[i] to start[i + 1]
    field: np.ndarray  # [item] an index into `fields`, or VECTOR
    token: np.ndarray  # [item] an index into its field's vocabulary
    statistics: tuple[np.ndarray, ...]  # for each of `vectors`, [event, statistic]; zero where missing
    log_base: np.ndarray  # [event]

    @property
    def hyperparameters(self) -> dict[str, Law]:
        """The laws of the fields' smoothings, then of the vectors' settings."""
        laws: dict[str, Law] = {}
        for part in (*self.fields, *self.vectors):
            prefix = type(part).__name__.lower()
            while any(name.startswith(f"{prefix}_") for name in laws):
                prefix += "2"
            laws |= {f"{prefix}_{name}": law for name, law in part.laws.items()}
        return laws

    @property
    def event(self) -> np.ndarray:
        """[item] the event that it belongs to."""
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))

    def extend(self, later: Events, order: np.ndarray, *, grow: bool) -> "Items":
        """Append the marks of `later`, in this order. Unless `grow`, unknown tokens add nothing."""
        n_events = len(self.start) - 1 + len(later)
        added = _encode(self.fields, self.vectors, later, order, n_events, grow=grow)
        return Items(
            added.fields,
            self.vectors,
            np.concatenate([self.start, self.start[-1] + added.start[1:]]),
            np.concatenate([self.field, added.field]),
            np.concatenate([self.token, added.token]),
            tuple(np.concatenate(pair) for pair in zip(self.statistics, added.statistics, strict=True)),
            np.concatenate([self.log_base, added.log_base]),
        )


def marks_for(events: Events) -> Marks:
    """A model for each kind of mark that the events have."""
    kinds = {"text": Words, "category": Categories, "features": Gaussian}
    return Product(*(kind() for role, kind in kinds.items() if getattr(events, role) is not None))


def encode(marks: Marks, events: Events, order: np.ndarray) -> Items:
    """The items of the events, in this order, with vocabularies and scales taken from them."""
    fields = tuple(part for part in marks.parts if isinstance(part, Tokens))
    vectors = tuple(copy.copy(part) for part in marks.parts if isinstance(part, Conjugate))
    for part in vectors:
        values, present = _values(part, events, order)
        if not present.any():
            raise InputError(f"{type(part).__name__} marks need at least one event with no value missing.")
        part.adapted = part.adapt(values[present])
    return _encode(fields, vectors, events, order, len(events), grow=True)


def _values(part: Conjugate, events: Events, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(part.values(events), float)[order]
    if np.isinf(values).any():
        raise InputError(f"Row {order[np.isinf(values).any(axis=1)][0] + 1} has an infinite mark.")
    return values, ~np.isnan(values).any(axis=1)


def _encode(
    fields: tuple[Tokens, ...],
    vectors: tuple[Conjugate, ...],
    events: Events,
    order: np.ndarray,
    n_events: int,
    *,
    grow: bool,
) -> Items:
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    grown, blocks = [], []
    for index, part in enumerate(fields):
        part, rows, tokens = part.encode(events, n_events, grow=grow)
        grown.append(part)
        blocks.append((rank[rows], np.full(len(rows), index), tokens))

    statistics, log_base, has_vector = [], np.zeros(len(order)), np.zeros(len(order), bool)
    for vector in vectors:
        values, present = _values(vector, events, order)
        found = np.asarray(vector.statistics(values[present]), float)
        statistics.append(np.zeros((len(order), found.shape[1])))
        statistics[-1][present] = found
        log_base[present] += vector.log_base(values[present])
        has_vector |= present
    rows = np.flatnonzero(has_vector)
    blocks.append((rows, np.full(len(rows), VECTOR), np.zeros(len(rows), int)))

    # Sorting within each event too makes the items independent of the order of the input's rows.
    event, field, token = (np.concatenate(column) for column in zip(*blocks, strict=True))
    keys = np.sort((event << 36) | ((field - VECTOR) << 28) | token)
    start = np.concatenate([[0], np.cumsum(np.bincount(event, minlength=len(order)))])
    field, token = (((keys >> 28) & 0xFF) + VECTOR).astype(np.int8), (keys & 0xFFFFFFF).astype(np.int32)
    return Items(tuple(grown), vectors, start, field, token, tuple(statistics), log_base)
