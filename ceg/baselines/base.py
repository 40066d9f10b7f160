"""Models that are defined by an intensity: trained by exact likelihood, and sampled by thinning.

A model's *state* is whatever it knows after an event. From the state come the intensity until the next
event, and that event's marks.
"""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ceg.bare_model import Draw, batch_loss
from ceg.baselines.intensity import Intensity
from ceg.baselines.thinning import next_lags
from ceg.model import EventModel
from ceg.streams import Batch, Stream, by_length


class Baseline(EventModel):
    """A subclass gives `build`, `states`, `law` and `after`, and `marks_given` if it has marks.

    A state is a tensor or a tuple of states, and each tensor has a row for each slot.
    """

    def states(self, batch: Batch) -> Any:
        """The state at the scored slots."""
        raise NotImplementedError

    def law(self, state: Any) -> Intensity:
        """The intensity from each slot's latest event until its next."""
        raise NotImplementedError

    def marks_given(self, state: Any, gap: Tensor, values: list[Tensor], present: list[Tensor]) -> Tensor:
        """[N]: the log density of the marks, given the gap."""
        raise NotImplementedError

    def after(self, state: Any, gap: Tensor) -> tuple[list[Tensor], Any]:
        """Draw the marks of an event at `gap` [N] in each row, and return them with the next state."""
        raise NotImplementedError

    def gap_law(self, batch: Batch) -> Intensity:
        return self.law(self.states(batch))

    def mark_log_density(self, batch: Batch) -> Tensor:
        return self._marks_in(batch, self.states(batch))

    def loss(self, batch: Batch) -> Tensor:
        state = self.states(batch)
        return batch_loss(batch, self.law(state), self._marks_in(batch, state) if self.marks else None)

    def draws(self, stream: Stream, copies: int, until: Tensor) -> Iterator[Draw]:
        rng, pieces = np.random.default_rng(int(torch.randint(2**62, ()))), stream.last_pieces(self.reach)
        # A recurrent state is only given at the end of a row, so histories of each length run by themselves.
        groups = by_length(pieces)
        rows = [(group[:, None] * copies + np.arange(copies)).ravel() for group in groups]
        runs = [
            self._run(stream.batch(pieces[group]), copies, until[own], rng)
            for group, own in zip(groups, rows, strict=True)
        ]
        order = torch.as_tensor(np.argsort(np.concatenate(rows)))
        for parts in zip(*runs, strict=True):
            values = zip(*(part.values for part in parts), strict=True)
            yield Draw(torch.cat([part.time for part in parts])[order], [torch.cat(v)[order] for v in values])

    def _marks_in(self, batch: Batch, state: Any) -> Tensor:
        values, present = ([batch.flat(column) for column in each] for each in (batch.values, batch.present))
        return self.marks_given(state, batch.flat(batch.gap), values, present)

    def _run(self, batch: Batch, copies: int, until: Tensor, rng: np.random.Generator) -> Iterator[Draw]:
        """Events after the last slot of each row of `batch`. A sequence that is over has infinite times."""
        source = torch.arange(len(batch.gap), device=until.device).repeat_interleave(copies)
        state, quiet = _rows(self.states(batch), source), batch.gap[source, -1].double()
        time, alive = batch.time[source, -1] - quiet, torch.arange(len(source), device=until.device)
        over = Draw(torch.full_like(time, torch.inf), [torch.zeros_like(v[source, -1]) for v in batch.values])
        gap = self._thin(state, quiet, until - time, rng)
        if self.facts["anchored"]:  # As in training, the first event is what opens the window.
            gap[(batch.position[source, -1] == 0) & (quiet == 0.0)] = 0.0
        while (going := gap.isfinite()).any():
            if not going.all():
                state, (alive, time, gap) = _rows(state, going), _rows((alive, time, gap), going)
            values, state = self.after(state, gap.float())
            time = time + gap
            values = [none.index_copy(0, alive, new) for none, new in zip(over.values, values, strict=True)]
            yield Draw(over.time.index_copy(0, alive, time), values)
            gap = self._thin(state, torch.zeros_like(time), until[alive] - time, rng)
        yield from repeat(over)

    def _thin(self, state: Any, quiet: Tensor, longest: Tensor, rng: np.random.Generator) -> Tensor:
        def law_of(rows: Tensor) -> Intensity:
            return self.law(state if len(rows) == len(quiet) else _rows(state, rows))

        return next_lags(law_of, quiet, longest, rng)


def _rows(state: Any, index: Tensor) -> Any:
    if isinstance(state, Tensor):
        return state[index]
    parts = [_rows(part, index) for part in state]
    return state._make(parts) if hasattr(state, "_make") else tuple(parts)
