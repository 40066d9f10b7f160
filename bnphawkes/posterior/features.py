"""Under a feature prior: which features each event has, and what they are about."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnphawkes.core import InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.models.history import FeatureHistory, History
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.summary import INTERVAL, TOP, top_marks

if TYPE_CHECKING:
    from scipy.sparse import csc_array

MOST_CELLS = 200_000_000


class Features:
    """The features of the reference draw, numbered from the commonest, as all the draws see them.

    In each draw, a feature is represented by the one whose events overlap most with its own. Those that
    no event probably has are left out.
    """

    def __init__(
        self, stream: Stream, draws: list[History], reference: History, rows: np.ndarray, n_rows: int
    ) -> None:
        """`rows` gives each event of the stream its input row."""
        if not isinstance(reference, FeatureHistory):
            raise InputError(f"{stream.model.prior!r} has no features. Fit with a prior such as IBP().")
        self.stream, self.reference, self.rows, self.n_rows = stream, reference, rows, n_rows
        own = _indicators(reference)
        total, sizes = 0 * own, []
        for draw in draws:
            matched = _matched(own, _indicators(draw))  # type: ignore[arg-type]
            total = total + matched
            sizes.append(matched.sum(axis=0))
        size = (2 * total >= len(draws)).sum(axis=0)
        self.kept = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]
        self.probability, self.size = total[:, self.kept] / len(draws), size[self.kept]
        self.sizes = np.array(sizes)[:, self.kept]

    @cached_property
    def table(self) -> pd.DataFrame:
        number = np.full(self.reference.sets.max(initial=0) + 1, -1)
        number[self.kept] = np.arange(len(self.kept))
        columns = top_marks(self.stream.items, number[self.reference.source], len(self.kept))
        if self.stream.pairs:
            receivers = pd.Series(np.array(self.stream.users, object)[self.stream.pairs.receiver])
            by_feature = receivers.groupby(number[self.reference.receiver_source])
            top = by_feature.agg(lambda names: ", ".join(names.value_counts().index[:TOP]))
            columns["top_receivers"] = top.reindex(range(len(self.kept)), fill_value="").tolist()
        low, high = np.quantile(self.sizes, INTERVAL, axis=0, method="nearest")
        interval = {"size_low": np.minimum(low, self.size), "size_high": np.maximum(high, self.size)}
        return pd.DataFrame({"size": self.size, **columns, **interval}).rename_axis("feature")

    def matrix(self, top: int | None) -> pd.DataFrame:
        shown = self.probability[:, : None if top is None else as_count(top, "top")]
        if self.n_rows * shown.shape[1] > MOST_CELLS:
            raise InputError(
                f"{self.n_rows:,} rows by {shown.shape[1]:,} features is more than {MOST_CELLS:,} cells; "
                "ask for the commonest with top=."
            )
        dense = np.zeros((self.n_rows, shown.shape[1]))
        dense[self.rows] = shown.toarray()
        return pd.DataFrame(dense, copy=False).rename_axis(columns="feature")

    def sets(self) -> np.ndarray:
        """[row] the features that it probably has, as text."""
        probable = (self.probability >= 0.5).tocsr()
        probable.sort_indices()
        listed = np.full(self.n_rows, "", object)
        listed[self.rows] = [
            " ".join(own) for own in np.split(probable.indices.astype(str), probable.indptr[1:-1])
        ]
        return listed


def _indicators(history: FeatureHistory) -> "csc_array":
    """[event, feature] whether it has it. Column 0 is empty."""
    from scipy.sparse import csc_array

    event, feature = history.memberships()
    shape = len(history.cause), int(history.sets.max(initial=0)) + 1
    return csc_array((np.ones(len(event), np.int32), (event, feature)), shape=shape)


def _matched(reference: "csc_array", draw: "csc_array") -> "csc_array":
    """For each of the reference's columns, the draw's that it matches, or the empty one.

    Two match if each has a higher Jaccard index with the other than with any third.
    """
    shared = (reference.T @ draw).tocoo()
    jaccard = shared.data / (reference.sum(axis=0)[shared.row] + draw.sum(axis=0)[shared.col] - shared.data)
    order = np.argsort(-jaccard, kind="stable")
    own, other = shared.row[order], shared.col[order]
    mutual = np.intersect1d(np.unique(own, return_index=True)[1], np.unique(other, return_index=True)[1])
    match = np.zeros(reference.shape[1], np.int64)
    match[own[mutual]] = other[mutual]
    return draw[:, match]


class HasFeatures:
    """What a posterior offers under a feature prior, such as `IBP`."""

    @cached_property
    def _features(self: Any) -> Features:
        return Features(self.stream, self.draws, self.reference, self.input_rows, len(self.events))

    @property
    def features(self) -> pd.DataFrame:
        """A row for each feature, the commonest first: how many events have it, and its top words."""
        return self._features.table

    def feature_matrix(self, top: int | None = None) -> pd.DataFrame:
        """[row, feature] the probability that the row has the feature, for all or the `top` commonest."""
        return self._features.matrix(top)

    @property
    def feature_sets(self) -> np.ndarray:
        """Each row's features of probability 0.5 or more, separated by spaces."""
        return self._features.sets()
