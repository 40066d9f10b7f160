"""The earlier marks that a decoder may look at."""

from typing import NamedTuple

import torch
from torch import Tensor


class Archive(NamedTuple):
    """Every earlier mark of N slots' sequences, apart from missing ones. Slots share what was observed."""

    observed: Tensor  # [M, ...] Of all sequences, end to end
    stop: Tensor  # [N] One past the latest of those that each slot has seen
    length: Tensor  # [N] How many marks came before, observed or drawn
    drawn: Tensor  # [room, N, ...] What was generated since, in the first `steps` rows
    steps: int = 0

    def at(self, back: Tensor) -> Tensor:
        """[N, K, ...]: the marks `back` [N, K] before the latest. Beyond `length` they are arbitrary."""
        found = self.observed[(self.stop[:, None] - 1 - back + self.steps).clamp(0, len(self.observed) - 1)]
        rows, columns = (back < self.steps).nonzero(as_tuple=True)
        found[rows, columns] = self.drawn[self.steps - 1 - back[rows, columns], rows]
        return found

    def rows(self, index: Tensor) -> "Archive":
        """For the slots at `index`."""
        return self._replace(stop=self.stop[index], length=self.length[index], drawn=self.drawn[:, index])

    def pushed(self, value: Tensor) -> "Archive":
        """After one more event in each row. It shares `drawn`, which doubles when it is full."""
        drawn = self.drawn
        if self.steps == len(drawn):
            drawn = torch.cat([drawn, value.new_empty(self.steps + 1, *value.shape)])
        drawn[self.steps] = value
        return self._replace(length=self.length + 1, drawn=drawn, steps=self.steps + 1)


class Past(NamedTuple):
    """The marks of the W events before each of N slots, the latest first."""

    value: Tensor  # [N, W, ...]
    age: Tensor  # [N, W] The time from that event to the latest one, in mean gaps
    present: Tensor  # [N, W] False before the sequence began, and where the mark was missing
    archive: Archive  # For looking further back

    def rows(self, index: Tensor) -> "Past":
        """For the slots at `index`."""
        return Past(self.value[index], self.age[index], self.present[index], self.archive.rows(index))

    def pushed(self, value: Tensor, gap: Tensor, memory: int) -> "Past":
        """After one more event in each row."""
        return Past(
            torch.cat([value[:, None], self.value[:, : memory - 1]], 1),
            torch.constant_pad_nd(self.age[:, : memory - 1] + gap[:, None], (1, 0)),
            torch.constant_pad_nd(self.present[:, : memory - 1], (1, 0), True),
            self.archive.pushed(value),
        )
