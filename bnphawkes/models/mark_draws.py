"""Drawing marks for events whose patterns are known."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bnphawkes.core import InputError
from bnphawkes.core.compiled import Generator, compiled
from bnphawkes.core.laws import Law
from bnphawkes.core.settings import Configurable
from bnphawkes.marks.base import Conjugate, Marks, Tokens
from bnphawkes.marks.items import LEVEL_PRIOR, Items


@dataclass(frozen=True)
class Sizes:
    """What a fit takes from the marks themselves, and a simulation must be told."""

    words: int
    text_length: int
    categories: int
    dimensions: int | None


def draw_settings(owner: Configurable, rng: Generator) -> list[float]:
    """A draw for each setting that was given, and the centre of its default prior for any other."""
    return [law.draw(rng) if name in owner.given else law.centre for name, law in owner.laws.items()]


def draw_marks(
    marks: Marks, path: np.ndarray, sizes: Sizes, rng: Generator
) -> tuple[dict[str, Any], dict[str, float]]:
    """The marks by their role in `Events`, and their hyperparameters, for [event, level] paths."""
    fields = tuple(part for part in marks.parts if isinstance(part, Tokens))
    vectors = tuple(part for part in marks.parts if isinstance(part, Conjugate))
    columns: dict[str, Any] = {}
    values: list[float] = []
    shares = _level_shares(path, rng)
    for field in fields:
        if field.role in columns:
            raise InputError(f"{marks} models the {field.role} twice, so it cannot be simulated.")
        values += draw_settings(field, rng)
        columns[field.role] = _draw_field(field, values[-1], path, shares, sizes, rng)
    if vectors:
        topic = np.unique(path[:, -1], return_inverse=True)[1]
        blocks = []
        for vector in vectors:
            settings = draw_settings(vector, rng)
            blocks.append(_standard(vector, sizes.dimensions).draw(topic, np.array(settings), rng))
            values += settings
        columns["features"] = np.hstack(blocks)
    return columns, dict(zip(_laws(fields, vectors), values, strict=True))


def _laws(fields: tuple[Tokens, ...], vectors: tuple[Conjugate, ...]) -> dict[str, Law]:
    nothing = np.zeros(0)
    return Items(fields, vectors, nothing, nothing, nothing, (), nothing).hyperparameters


def _standard(vector: Conjugate, dimensions: int | None) -> Conjugate:
    """The model as if its training values had mean 0 and standard deviation 1."""
    vector = copy.copy(vector)
    vector.dimensions = dimensions or vector.dimensions
    vector.adapted = vector.adapt(np.outer([-1.0, 1.0], np.ones(vector.dimensions)))
    return vector


def _level_shares(path: np.ndarray, rng: Generator) -> np.ndarray:
    """[event, level] its pattern's shares of the topics on its path."""
    if path.shape[1] == 1:
        return np.ones(path.shape)
    return rng.dirichlet(np.full(path.shape[1], LEVEL_PRIOR), path.max(initial=0) + 1)[path[:, -1]]


def _topics(path: np.ndarray, shares: np.ndarray, length: int, rng: Generator) -> np.ndarray:
    """[event × length] each item's topic."""
    edges = shares.cumsum(axis=1)[:, None, :-1]
    levels = (rng.random((len(path), length, min(edges.shape[-1], 1))) > edges).sum(axis=-1)
    return np.take_along_axis(path, levels, axis=1).ravel()


def _draw_field(
    field: Tokens, smoothing: float, path: np.ndarray, shares: np.ndarray, sizes: Sizes, rng: Generator
) -> np.ndarray:
    size, length = (sizes.words, sizes.text_length) if field.role == "text" else (sizes.categories, 1)
    prefix = "word" if field.role == "text" else field.role
    vocabulary = pa.array(field.vocabulary or [f"{prefix}{k}" for k in range(size)], pa.large_string())
    tokens = draw_tokens(
        _topics(path, shares, length, rng), np.zeros(0, np.int32), len(vocabulary), smoothing, rng
    )
    lists = pa.LargeListArray.from_arrays(length * np.arange(len(path) + 1), vocabulary.take(tokens))
    return pc.binary_join(lists, pa.scalar(" ", pa.large_string())).to_numpy(zero_copy_only=False)


@compiled
def draw_tokens(
    topic: np.ndarray, known: np.ndarray, size: int, smoothing: float, rng: Generator
) -> np.ndarray:
    """[item] tokens that begin with those `known`, from a Pólya urn for each topic.

    An item copies one of its topic's earlier items or is uniform, so the vocabulary's size costs nothing.
    """
    tokens, urns = np.empty(len(topic), np.int32), np.empty(len(topic), np.int32)
    counts = np.bincount(topic)
    first, filled = np.cumsum(counts) - counts, np.zeros_like(counts)
    for item, own in enumerate(topic):
        if item < len(known):
            tokens[item] = known[item]
        else:
            ball = rng.random() * (filled[own] + size * smoothing)
            tokens[item] = urns[first[own] + int(ball)] if ball < filled[own] else int(rng.random() * size)
        urns[first[own] + filled[own]] = tokens[item]
        filled[own] += 1
    return tokens
