"""The two kinds of mark model, and their product.

Every topic has its own distribution of marks, with a conjugate prior that inference integrates out.
`Tokens` counts discrete items in sparse tables. `Conjugate` covers any other family by its
sufficient statistics, and is the one to derive from for a model of your own.
"""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numba import types

from bnphawkes.core import Events, InputError
from bnphawkes.core.laws import LogNormal
from bnphawkes.core.seeding import seeded_torch
from bnphawkes.core.settings import Configurable, Setting

LOG_MARGINAL = types.float64(types.float64[::1], types.float64[::1])


class Marks(Configurable):
    """A model of what an event carries, given its topic. Combine several with `*`."""

    @property
    def parts(self) -> tuple["Tokens | Conjugate", ...]:
        raise NotImplementedError

    def __mul__(self, other: "Marks") -> "Product":
        return Product(self, other)

    def column(self, events: Events, role: str) -> np.ndarray:
        """The events' values in a role that this model needs."""
        values = getattr(events, role)
        if values is None:
            raise InputError(f"{type(self).__name__} marks need events that were read with {role}=.")
        return values


class Product(Marks):
    """Marks that are independent given the pattern. With no factors, events have no marks."""

    def __init__(self, *factors: Marks) -> None:
        if not all(isinstance(factor, Marks) for factor in factors):
            raise InputError(f"marks must be mark models such as Words(), not {factors}.")
        self.factors = factors

    @property
    def parts(self) -> tuple["Tokens | Conjugate", ...]:
        return tuple(part for factor in self.factors for part in factor.parts)

    def __repr__(self) -> str:
        return " * ".join(map(repr, self.parts)) or "NoMarks()"


class NoMarks(Product):
    """Ignore the events' marks, so that patterns differ in their timing alone."""

    def __init__(self) -> None:
        super().__init__()


class Tokens(Marks):
    """Items from a vocabulary, under a Dirichlet prior with parameters `smoothing` × `shares`."""

    smoothing = Setting(LogNormal(-2.0, 2.0))
    role = ""
    """The field of `Events` that the tokens come from."""

    def __init__(self, vocabulary: Sequence[Any] | None = None, smoothing: Any = None) -> None:
        super().__init__(smoothing)
        self.explicit = vocabulary is not None
        self.vocabulary = [] if vocabulary is None else [str(token) for token in vocabulary]
        self.octaves: list[int] = [0] * len(self.vocabulary)  # log2 of each token's count when it joined
        self.waiting: dict[str, int] = {}  # tokens seen too seldom, so far, to join the vocabulary
        if isinstance(vocabulary, str) or len(set(self.vocabulary)) < max(
            len(self.vocabulary), self.explicit
        ):
            raise InputError("vocabulary must be a list of distinct entries, with at least one.")

    @property
    def parts(self) -> tuple[Self]:
        return (self,)

    @property
    def shares(self) -> np.ndarray:
        """[token] its multiple of `smoothing` in the Dirichlet prior. The mean is 1.

        With no settings given, common tokens get more: otherwise the larger of two topics wins every
        text by knowing them better. The square root allows for counts that come from a few topics.
        """
        if self.explicit or self.given or not self.vocabulary:
            return np.ones(len(self.vocabulary))
        shares = np.exp2(np.array(self.octaves) / 2)
        return shares / shares.mean()

    def tokenise(self, events: Events) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Each token's row (ascending), its index into the distinct tokens, and those tokens."""
        raise NotImplementedError

    def min_count(self, n_events: int) -> int:
        """How often a token must occur in a stream of this length to join the vocabulary."""
        return 1

    def encode(self, events: Events, n_events: int, *, grow: bool) -> tuple[Self, np.ndarray, np.ndarray]:
        """This model, its vocabulary grown if asked, and each known token's row and index in it."""
        rows, codes, tokens = self.tokenise(events)
        grown = copy.copy(self)
        index = {token: position for position, token in enumerate(self.vocabulary)}
        if grow and not self.explicit:
            grown.waiting, grown.octaves, enough = (
                dict(self.waiting),
                list(self.octaves),
                self.min_count(n_events),
            )
            counts = np.bincount(codes, minlength=len(tokens)).tolist()
            for token, count in sorted(zip(tokens, counts, strict=True)):
                if count and token not in index:
                    grown.waiting[token] = grown.waiting.get(token, 0) + count
                    if grown.waiting[token] >= enough:
                        index[token] = len(index)
                        grown.octaves.append(grown.waiting.pop(token).bit_length() - 1)
            grown.vocabulary = list(index)
        words = np.array([index.get(token, -1) for token in tokens], np.int32)[codes]
        return grown, rows[words >= 0], words[words >= 0]


class Conjugate(Marks):
    """A family whose marginal likelihood depends on a topic's marks through a sum of statistics."""

    @property
    def parts(self) -> tuple[Self]:
        return (self,)

    def adapt(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Arrays to take from the training values, such as a scale. They become `self.adapted`."""
        return {}

    adapted: dict[str, np.ndarray]

    def values(self, events: Events) -> np.ndarray:
        """[event, dimension] marks. A row that holds a NaN is missing, and adds nothing."""
        return self.column(events, "features").reshape(len(events), -1)

    def statistics(self, values: np.ndarray) -> np.ndarray:
        """[event, statistic] for values that are not missing. Include a 1 if you need the count."""
        raise NotImplementedError

    def log_base(self, values: np.ndarray) -> np.ndarray:
        """[event] the part of each mark's log density that is the same in every topic."""
        return np.zeros(len(values))

    @staticmethod
    def log_marginal(statistics: np.ndarray, settings: np.ndarray) -> float:
        """Log density of a topic's marks from their summed statistics, up to a constant."""
        raise NotImplementedError

    def predictive(self, statistics: np.ndarray, settings: np.ndarray) -> Any:
        """The Pyro distribution of a topic's next mark, which simulation draws from."""
        raise NotImplementedError

    dimensions = 1
    """How many columns a simulated mark has, unless `simulate` is told."""

    def draw(self, topic: np.ndarray, settings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """[event, dimension] marks from topics numbered from 0, one by one. Override it for speed."""
        sums = np.zeros((topic.max(initial=0) + 1, self.statistics(np.ones((1, self.dimensions))).shape[1]))
        values = []
        with seeded_torch(rng):
            for own in topic:
                values.append(self.predictive(sums[own], settings).sample().numpy().astype(float).ravel())
                sums[own] += self.statistics(values[-1][None])[0]
        return np.array(values) if values else np.zeros((0, self.dimensions))
