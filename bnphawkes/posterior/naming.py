"""Ids for patterns, which stay the same as the stream grows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnphawkes.models.history import compact
from bnphawkes.posterior.consensus import best_match

NO_ID = -1


@dataclass(frozen=True)
class Naming:
    labels: np.ndarray  # [row] its pattern's id
    next_id: int  # the lowest that was never used
    earlier: np.ndarray  # [row] its id in the naming before this one, for the rows that there were

    @classmethod
    def first(cls, labels: np.ndarray) -> "Naming":
        return cls(labels, int(labels.max()) + 1, labels[:0])

    def inherited(self, groups: np.ndarray) -> np.ndarray:
        """[row] the id that passes to its group, or NO_ID. `groups` partitions these rows and later ones.

        An id goes to the group with the largest part of its rows. A group that is left several keeps
        the one that brings it most rows.
        """
        groups, ids = compact(groups), np.flatnonzero(np.bincount(self.labels))
        heir, rows = best_match(compact(self.labels), groups[: len(self.labels)])
        by_claim = np.lexsort((-rows, heir))
        winners = by_claim[np.flatnonzero(np.diff(heir[by_claim], prepend=-1))]
        taken = np.full(groups.max() + 1, NO_ID)
        taken[heir[winners]] = ids[winners]
        return taken[groups]

    def followed_by(self, groups: np.ndarray) -> "Naming":
        """The naming of a later partition. Groups that inherit nothing get new ids, in their own order."""
        labels = self.inherited(groups)
        unnamed = labels == NO_ID
        labels[unnamed] = self.next_id + compact(groups[unnamed])
        return Naming(labels, max(self.next_id, int(labels.max()) + 1), self.labels)

    def changes(self) -> pd.DataFrame:
        """How many earlier rows went from each id to another and why, and the patterns of new rows alone."""
        after, added = self.labels[: len(self.earlier)], self.labels[len(self.earlier) :]
        moved = after != self.earlier
        new = added[~np.isin(added, after) & (len(self.earlier) > 0)]
        pairs = {
            "before": np.append(self.earlier[moved], np.full(len(new), NO_ID)),
            "after": np.append(after[moved], new),
        }
        table = pd.DataFrame(pairs).value_counts().reset_index(name="events")
        reasons = {
            "new": table["before"] == NO_ID,
            "merged": ~table["before"].isin(self.labels) & table["after"].isin(self.earlier),
            "split": ~table["after"].isin(self.earlier),
        }
        return table.assign(change=np.select(list(reasons.values()), list(reasons), "moved"))
