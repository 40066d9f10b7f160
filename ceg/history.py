"""Models that summarise the history with an encoder, and draw each event from that summary.

This is Algorithm 1 of the paper. A learner adds the generator g, as `propose`, and a way to train it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core.arguments import as_count
from ceg.bare_model import Draw
from ceg.encoders import Encoder, State, as_encoder
from ceg.gaps import GapLaw, MayEnd
from ceg.marks import Context, Mark, Past
from ceg.marks.chain import build_marks, draw_marks
from ceg.model import EventModel
from ceg.parts import perceptron
from ceg.streams import Batch, Stream, by_length
from ceg.timing import MANY_SEQUENCES, Timing, decayed_counts, learn_timing


@dataclass
class Condition:
    """All that is known at each of N slots before its event."""

    summary: Tensor  # [N, summary_width] The encoder's output, the decayed counts and the clock
    counts: Tensor  # [N, J] Decayed counts of the events so far
    time: Tensor  # float64[N] When the wait began
    origin: Tensor
    position: Tensor
    pasts: list[Past | None]  # For each mark


@dataclass
class Observed:
    """What happened at those slots."""

    gap: Tensor
    is_event: Tensor
    timed: Tensor
    values: list[Tensor]
    present: list[Tensor]
    embedded: list[Tensor]


class HistoryModel(EventModel):
    """A subclass gives `propose`, `gap_law` and `mark_log_density`."""

    def __init__(
        self, marks: Mark | Sequence[Mark] | None = None, encoder: str | Encoder = "lstm", hidden: int = 32
    ) -> None:
        super().__init__(marks)
        self.encoder, self.hidden = as_encoder(encoder), as_count(hidden, "hidden")

    @property
    def latent(self) -> int:
        """The size of the latent that marks are given."""
        return 0

    def propose(self, condition: Condition, quiet: Tensor | None) -> tuple[Tensor, Tensor]:
        """Draw a gap [N] and a latent [N, latent], given that the gap exceeds `quiet`."""
        raise NotImplementedError

    def learn(self, stream: Stream) -> dict[str, Any]:
        events = stream.record.events
        # With no end to their windows, sequences are taken to have ended by themselves.
        endings = not events.end_given and len(events.start) >= MANY_SEQUENCES
        lengths = np.diff(stream.first) - 1
        return {
            "timing": learn_timing(stream),
            "endings": endings,
            "lengths": [lengths.mean(), lengths.std()],
        }

    def build(self) -> None:
        self.timing = Timing(self.facts["timing"], self.unit)
        self.summary_width = self.hidden + self.timing.past_width
        features = self.summary_width + Timing.gap_width + self.timing.clock_width
        self.mark_networks = build_marks(self.marks, features, self.latent)
        self.event_width = Timing.gap_width + sum(mark.width for mark in self.marks)
        self.lead_in = max([self.lead_in, *(mark.memory for mark in self.marks)])
        self.encoder.build(self.event_width, self.hidden)
        self.opening = nn.Parameter(torch.zeros(self.event_width))  # Read in place of an event at the start
        if self.facts["endings"]:
            self.ending = perceptron(self.summary_width + 1, 16, 1, quiet=True)

    def annotate(self, stream: Stream) -> dict[str, Tensor]:
        counts = decayed_counts(stream, self.facts["timing"]["decays"])
        began = stream.time.roll(1).masked_fill(stream.position == 0, 0.0)
        return {"counts": torch.tensor(counts, dtype=torch.float32, device=began.device), "began": began}

    def encode(self, batch: Batch) -> tuple[Condition, Observed]:
        """Run the encoder once over the batch, and pick out its scored slots."""
        inputs, embedded = self._inputs(batch)
        condition = self._condition(batch, batch.flat(self.encoder(inputs, None)[0]))
        columns = (batch.values, batch.present, embedded)
        gap, is_event, timed = (batch.flat(column) for column in (batch.gap, batch.is_event, batch.timed))
        values, present, embedded = ([batch.flat(column) for column in each] for each in columns)
        return condition, Observed(gap, is_event, timed, values, present, embedded)

    def mark_context(self, condition: Condition, gap: Tensor, latent: Tensor) -> Context:
        """What the first mark is drawn from. Each later one also gets the embeddings of those before it."""
        clock = self.timing.of_clock(condition.time + gap, condition.origin)
        return Context(torch.cat([condition.summary, self.timing.of_gap(gap), clock], -1), latent, gap)

    def ending_logit(self, condition: Condition) -> Tensor:
        """The log odds that the sequence has no more events."""
        mean, spread = self.facts["lengths"]
        lateness = ((condition.position - mean) / (spread + 1.0)).clamp(-8.0, 8.0)
        inputs = torch.cat([condition.summary, lateness[:, None].float()], -1)
        return 4.0 * self.ending(inputs)[:, 0] - np.log(mean + 1.0)

    def draw_ending(self, condition: Condition, evidence: Tensor | float = 0.0) -> Tensor | None:
        if not self.facts["endings"]:
            return None
        return (self.ending_logit(condition) + evidence).sigmoid().bernoulli().bool()

    def gap_law_with_endings(self, batch: Batch) -> GapLaw:
        law = self.gap_law(batch)
        return MayEnd(law, self.ending_logit(self.encode(batch)[0])) if self.facts["endings"] else law

    def draws(self, stream: Stream, copies: int, until: Tensor) -> Iterator[Draw]:
        resumed, state, quiet = self._resume(stream, copies)
        gap, latent = self.propose(resumed, quiet if quiet.any() else None)
        if self.facts["anchored"]:  # As in training, the first event is what opens the window.
            gap = gap.masked_fill((resumed.position == 0) & (quiet == 0), 0.0)
        draw, condition, state = self.advance(resumed, state, gap, latent)
        if self.facts["endings"] and quiet.any():  # A quiet is evidence of an ending, as in MayEnd.
            batch = stream.batch(stream.last_pieces(self.reach))
            spent = self.gap_law(batch).evaluate(batch.flat(batch.gap))[1].repeat_interleave(copies)
            draw = draw._replace(ended=self.draw_ending(resumed, spent))
        yield draw
        yield from self.carry_on(condition, state)

    def carry_on(self, condition: Condition, state: State) -> Iterator[Draw]:
        """Endless next events, each following the last with no quiet between."""
        while True:
            draw, condition, state = self.advance(condition, state, *self.propose(condition, None))
            yield draw

    def advance(
        self, condition: Condition, state: State, gap: Tensor, latent: Tensor
    ) -> tuple[Draw, Condition, State]:
        """Give the next event its marks, and read it with one step of the encoder."""
        values, embedded = draw_marks(self.marks, self.mark_context(condition, gap, latent), condition.pasts)
        time = condition.time + gap
        hidden, state = self.encoder.step(torch.cat([self.timing.of_gap(gap), *embedded], -1), state)
        counts = condition.counts * (-gap[:, None] * self.timing.decays).exp() + 1.0
        pasts = [
            past and past.pushed(value, gap, mark.memory)
            for mark, past, value in zip(self.marks, condition.pasts, values, strict=True)
        ]
        after = self._summarise(hidden, counts, time, condition.origin, condition.position + 1, pasts)
        return Draw(time, values, self.draw_ending(condition)), after, state

    def _inputs(self, batch: Batch) -> tuple[Tensor, list[Tensor]]:
        """What the encoder reads at each slot, which is the event before it, and each slot's own marks."""
        embedded = []
        for index, mark in enumerate(self.marks):
            where = batch.present[index].nonzero(as_tuple=True)
            rows = batch.gap.new_zeros(*batch.gap.shape, mark.width)
            if len(where[0]):
                past = batch.past(index, where, mark.memory)
                rows = rows.index_put(where, mark.embed(batch.values[index][where], past))
            embedded.append(rows)
        events = torch.cat([self.timing.of_gap(batch.gap), *embedded], -1)
        return torch.cat([self.opening.expand(len(events), 1, -1), events[:, :-1]], 1), embedded

    def _condition(self, batch: Batch, hidden: Tensor) -> Condition:
        columns = (batch.notes["counts"], batch.notes["began"], batch.origin, batch.position)
        counts, time, origin, position = map(batch.flat, columns)
        pasts = [batch.past(index, batch.where, mark.memory) for index, mark in enumerate(self.marks)]
        return self._summarise(hidden, counts, time, origin, position, pasts)

    def _summarise(
        self, hidden: Tensor, counts: Tensor, time: Tensor, origin: Tensor, position: Tensor, pasts: list
    ) -> Condition:
        summary = torch.cat([hidden, *self.timing.of_past(counts, position, time, origin)], -1)
        return Condition(summary, counts, time, origin, position, pasts)

    def _resume(self, stream: Stream, copies: int) -> tuple[Condition, State, Tensor]:
        """The condition and the encoder's state at each sequence's last slot, and the quiet spent there."""
        batch = stream.batch(pieces := stream.last_pieces(self.reach))
        inputs, lengths = self._inputs(batch)[0], pieces[:, 2] - pieces[:, 0]
        # A state is only given at the end of a row, so rows of each length are read by themselves.
        groups = by_length(pieces)
        results = [self.encoder(inputs[rows, : lengths[rows[0]]], None) for rows in groups]
        order = np.argsort(np.concatenate(groups))
        hidden = torch.cat([output[:, -1] for output, _ in results])[order]
        rows = np.repeat(np.arange(len(lengths)), copies)
        state = tuple(torch.cat(parts)[order[rows]] for parts in zip(*(s for _, s in results), strict=True))
        one = self._condition(batch, hidden)
        pasts = [past and past.rows(torch.as_tensor(rows)) for past in one.pasts]
        columns: list = [
            column[rows] for column in (one.summary, one.counts, one.time, one.origin, one.position)
        ]
        return Condition(*columns, pasts=pasts), state, batch.flat(batch.gap)[rows]  # type: ignore[misc]
