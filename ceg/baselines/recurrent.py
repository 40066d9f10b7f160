"""Models whose intensity is a function of a recurrent network's state, and of the lag."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_count
from ceg.baselines.base import Baseline
from ceg.encoders import LSTM, State
from ceg.marks import Categories, Context, Mark
from ceg.marks.chain import build_marks, draw_marks, score_marks
from ceg.streams import Batch, Stream
from ceg.timing import Timing, learn_timing

LONG_GAP = 10.0  # Gaps are also read as they are, up to this many mean gaps.


class Memory(NamedTuple):
    output: Tensor  # [N, ...] At each scored slot
    carry: State  # At the end of each row


class Recurrent(Baseline):
    """A subclass gives `law`. It models time and any categories, which depend on the state and the gap."""

    def __init__(self, hidden: int = 64) -> None:
        super().__init__()
        self.hidden = as_count(hidden, "hidden")

    def choose_marks(self, events: Events) -> list[Mark]:
        return [Categories(role) for role in Categories.ROLES if role in events.roles]

    def learn(self, stream: Stream) -> dict[str, Any]:
        return {"timing": learn_timing(stream)}

    def build(self) -> None:
        self.timing, width = Timing(self.facts["timing"], self.unit), Timing.gap_width + 1
        self.mark_networks = build_marks(self.marks, self.hidden + width, 0)
        width += sum(mark.width for mark in self.marks)
        self.opening = nn.Parameter(torch.zeros(width))  # Read in place of an event at the start
        self.build_network(width)

    def build_network(self, inputs: int) -> None:
        """Make the layers that `recur` uses, for events of this width."""
        self.encoder = LSTM()
        self.encoder.build(inputs, self.hidden)

    def recur(self, events: Tensor, gaps: Tensor, carry: State | None) -> tuple[Tensor, State]:
        """Read `events` [B, L, inputs], which came after `gaps` [B, L]."""
        return self.encoder(events, carry)

    def hidden_at(self, output: Tensor, lag: Tensor) -> Tensor:
        """[N, hidden]: what marks are drawn from, a time `lag` after the event that gave `output`."""
        return output

    def states(self, batch: Batch) -> Memory:
        embedded = self._embedded(batch.values, batch.present)
        events = torch.cat([self._of_gap(batch.gap), *embedded], -1)[:, :-1]
        events = torch.cat([self.opening.expand(len(events), 1, -1), events], 1)
        output, carry = self.recur(events, torch.constant_pad_nd(batch.gap, (1, -1)), None)
        return Memory(batch.flat(output), carry)

    def marks_given(self, state: Memory, gap: Tensor, values: list[Tensor], present: list[Tensor]) -> Tensor:
        context, embedded = self._context(state, gap), self._embedded(values, present)
        return score_marks(self.marks, context, [None] * len(values), values, present, embedded)

    def after(self, state: Memory, gap: Tensor) -> tuple[list[Tensor], Memory]:
        values, embedded = draw_marks(self.marks, self._context(state, gap), [None] * len(self.marks))
        event = torch.cat([self._of_gap(gap), *embedded], -1)
        output, carry = self.recur(event[:, None], gap[:, None], state.carry)
        return values, Memory(output[:, 0], carry)

    def _embedded(self, values: list[Tensor], present: list[Tensor]) -> list[Tensor]:
        each = zip(self.marks, values, present, strict=True)
        return [mark.embed(value, None) * known[..., None] for mark, value, known in each]

    def _context(self, state: Memory, gap: Tensor) -> Context:
        features = torch.cat([self.hidden_at(state.output, gap), self._of_gap(gap)], -1)
        return Context(features, features[:, :0], gap)

    def _of_gap(self, gap: Tensor) -> Tensor:
        return torch.cat([self.timing.of_gap(gap), gap.clamp(max=LONG_GAP)[..., None] - 1.0], -1)
