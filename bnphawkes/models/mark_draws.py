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


class Paths:
    """[event, level] the topics that each event's marks come from, in shares that belong to its pattern."""

    def __init__(self, path: np.ndarray, rng: Generator) -> None:
        self.path, self.rng, self.shares = path, rng, np.ones(path.shape)
        if path.shape[1] > 1:
            prior = np.full(path.shape[1], LEVEL_PRIOR)
            self.shares = rng.dirichlet(prior, path.max(initial=0) + 1)[path[:, -1]]

    def of_tokens(self, length: int) -> np.ndarray:
        """[event, item] its topic."""
        edges = self.shares.cumsum(axis=1)[:, None, :-1]
        levels = (self.rng.random((len(self.path), length, min(edges.shape[-1], 1))) > edges).sum(axis=-1)
        return np.take_along_axis(self.path, levels, axis=1)

    def of_vectors(self) -> np.ndarray:
        return self.path[:, -1]

    def truth(self) -> dict[str, np.ndarray]:
        return {}


class Sets:
    """[event, place] the features that each event's marks come from, padded with 0."""

    def __init__(self, sets: np.ndarray, rng: Generator) -> None:
        self.sets, self.rng = np.pad(sets, ((0, 0), (0, 1))), rng

    def of_tokens(self, length: int) -> np.ndarray:
        """[event, item] its topic. An item that is noise has one to itself."""
        size = np.count_nonzero(self.sets, axis=1)[:, None]
        places = (self.rng.random((len(size), length)) * size).astype(np.int64)
        topics = np.take_along_axis(self.sets, places, axis=1)
        noise = topics == 0
        topics[noise] = topics.max(initial=0) + 1 + np.arange(np.count_nonzero(noise))
        return topics

    def of_vectors(self) -> np.ndarray:
        return self.of_tokens(1).ravel()

    def truth(self) -> dict[str, np.ndarray]:
        """Each event's features, numbered from 0 and separated by spaces."""
        distinct, row = np.unique(self.sets, axis=0, return_inverse=True)
        listed = np.array([" ".join(str(k - 1) for k in own if k) for own in distinct], object)
        return {"feature_set": listed[row.ravel()]}


def draw_marks(
    marks: Marks, topics: Paths | Sets, sizes: Sizes, rng: Generator
) -> tuple[dict[str, Any], dict[str, float]]:
    """The marks by their role in `Events`, and their hyperparameters."""
    fields = tuple(part for part in marks.parts if isinstance(part, Tokens))
    vectors = tuple(part for part in marks.parts if isinstance(part, Conjugate))
    columns: dict[str, Any] = {}
    values: list[float] = []
    for field in fields:
        if field.role in columns:
            raise InputError(f"{marks} models the {field.role} twice, so it cannot be simulated.")
        values += draw_settings(field, rng)
        columns[field.role] = _draw_field(field, values[-1], topics, sizes, rng)
    if vectors:
        topic = np.unique(topics.of_vectors(), return_inverse=True)[1]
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


def _draw_field(
    field: Tokens, smoothing: float, topics: Paths | Sets, sizes: Sizes, rng: Generator
) -> np.ndarray:
    size, length = (sizes.words, sizes.text_length) if field.role == "text" else (sizes.categories, 1)
    prefix = "word" if field.role == "text" else field.role
    vocabulary = pa.array(field.vocabulary or [f"{prefix}{k}" for k in range(size)], pa.large_string())
    topic = topics.of_tokens(length)
    tokens = draw_tokens(topic.ravel(), np.zeros(0, np.int32), len(vocabulary), smoothing, rng)
    lists = pa.LargeListArray.from_arrays(length * np.arange(len(topic) + 1), vocabulary.take(tokens))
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
