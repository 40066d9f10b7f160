"""One category for each event."""

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.marks.base import Tokens


class Categories(Tokens):
    """Each topic has its own shares of the categories in `vocabulary`; by default, of those seen."""

    role = "category"

    def tokenise(self, events: Events) -> tuple[np.ndarray, np.ndarray, list[str]]:
        codes, names = pd.factorize(self.column(events, self.role))
        if self.explicit and (unknown := sorted(set(names) - set(self.vocabulary))):
            raise InputError(f"The category {unknown[0]!r} is not in the vocabulary.")
        rows = np.flatnonzero(codes >= 0)
        return rows, codes[rows], list(names)
