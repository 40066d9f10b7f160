"""The settings of the training loop."""

import math
from dataclasses import dataclass

from bnphawkes.core.arguments import as_count, as_number


@dataclass(frozen=True)
class Schedule:
    """Each model class holds its defaults, and `fit` takes any of these by name."""

    epochs: int = 200  # At most
    patience: int = 6  # Epochs without a better validation score before training stops
    learning_rate: float = 0.01
    weight_decay: float = 0.01
    batch_size: int = 1024  # In events, at most; small data sets get smaller batches
    validation: float = 0.1  # The share of the sequences, or with few of them of each one's events
    time_limit: float = math.inf  # In seconds

    def __post_init__(self) -> None:
        for name in ("epochs", "patience", "batch_size"):
            as_count(getattr(self, name), name)
        as_number(self.learning_rate, "learning_rate")
        as_number(self.weight_decay, "weight_decay", low_included=True)
        as_number(self.validation, "validation", high=1.0)
        if self.time_limit != math.inf:
            as_number(self.time_limit, "time_limit")
