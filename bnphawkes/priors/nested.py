"""The nested priors: a pattern is a path, and each node on it runs the flat prior over its children."""

from typing import Any

from bnphawkes.priors.crf import CRF
from bnphawkes.priors.crp import CRP


class NestedCRP(CRP):
    """A tree `depth` levels deep, with a CRP at each inner node."""

    def __init__(self, depth: int = 2, concentration: Any = None) -> None:
        super().__init__(concentration, depth=depth)


class NestedCRF(CRF):
    """A tree `depth` levels deep, with a franchise at each inner node, so each user favours some paths."""

    def __init__(self, depth: int = 2, concentration: Any = None, user_concentration: Any = None) -> None:
        super().__init__(concentration, user_concentration, depth=depth)
