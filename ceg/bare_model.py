"""What a model gives, and how it reads events: all that scoring, generation and saving need of it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from bnphawkes.core import Events, InputError
from ceg.checks import as_events
from ceg.gaps import GapLaw, log_wait
from ceg.marks import Mark, default_marks
from ceg.parts import Part
from ceg.records import Record, arrange
from ceg.schedule import Schedule
from ceg.streams import Batch, Stream, make_stream


class Draw(NamedTuple):
    """The next event of each of B sequences."""

    time: Tensor  # float64[B], from the window's start, in mean gaps; inf if there is none
    values: list[Tensor]  # For each mark, [B, ...]
    ended: Tensor | None = None  # [B] Whether the model would have ended the sequence before it


class BareModel(Part):
    """A law of events, without the methods that users call.

    Its own count time in mean gaps: `self.unit` of the data's own. N is a batch's scored slots.
    """

    schedule = Schedule()
    piece = 128  # Training cuts sequences into pieces with at most this many scored events,
    lead_in = 32  # and reads this many before each piece.
    reach = 1024  # Scoring and generation read at least this many earlier events, if there are any.

    def __init__(self, marks: Mark | Sequence[Mark] | None = None) -> None:
        """`marks` left out are chosen from the events' roles; `[]` models time alone."""
        super().__init__()
        listed = list(marks) if isinstance(marks, Sequence) else None if marks is None else [marks]
        if not all(isinstance(mark, Mark) for mark in listed or []):
            raise InputError("marks must be a Mark, such as ceg.marks.Categories(), or a list of them")
        self.given_marks = listed

    # What a subclass gives

    def choose_marks(self, events: Events) -> list[Mark]:
        """The marks to model if the user names none."""
        return default_marks(events)

    def learn(self, stream: Stream) -> dict[str, Any]:
        """Facts from the training data, which are added to `self.facts`."""
        return {}

    def build(self) -> None:
        """Make the parameters, from the settings and the facts alone."""
        raise NotImplementedError

    def annotate(self, stream: Stream) -> dict[str, Tensor]:
        """Fixed columns [M, ...] that need whole sequences. Batches carry them as `notes`."""
        return {}

    def gap_law(self, batch: Batch) -> GapLaw:
        """The law of the wait at each scored slot, given that the sequence goes on."""
        raise NotImplementedError

    def gap_law_with_endings(self, batch: Batch) -> GapLaw:
        """The same, allowing that the sequence may have ended, for a model that learns when they do."""
        return self.gap_law(batch)

    def mark_log_density(self, batch: Batch) -> Tensor:
        """[N]: log p(marks | time, history), in the data's units; zero where there is no mark."""
        raise NotImplementedError

    def draws(self, stream: Stream, copies: int, until: Tensor) -> Iterator[Draw]:
        """Endless next events for `copies` of each sequence, side by side, from its window's end on.

        Events after `until` [B] are not wanted, so a sampler that thins may stop there.
        """
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        """What training minimises, summed over the batch: by default the negative log-likelihood."""
        return batch_loss(batch, self.gap_law(batch), self.mark_log_density(batch) if self.marks else None)

    def statistics(self, batch: Batch) -> dict[str, Tensor]:
        """Sums over a validation batch, which training reports per event."""
        return {}

    # What it gets

    @property
    def unit(self) -> float:
        """The mean gap of the training events, in the data's own unit of time."""
        return self.facts["unit"]

    @property
    def marks(self) -> list[Mark]:
        """The fitted marks, in the order in which they are drawn."""
        return self.facts["marks"]

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.parameters(), torch.zeros(0)).device

    @property
    def training_log(self) -> pd.DataFrame:
        """A row for each epoch. Scores are nats per event in the data's units, and higher is better."""
        return pd.DataFrame(self.facts["log"]).set_index("epoch")

    def read(self, events: Events, rng: np.random.Generator, history: Events | None = None) -> Stream:
        """Events as this model's tensors, with ties spread as they were in training."""
        for name, given in (("events", events), ("history", history)):
            if given is not None or name == "events":
                self._check(as_events(given, name))
        return self.stream_of(arrange(events, rng, self.facts["resolution"], history))

    def stream_of(self, record: Record) -> Stream:
        """Events that are already in order, as this model's tensors."""
        stream = make_stream(record, self.marks, self.unit, self.device)
        stream.notes = self.annotate(stream)
        return stream

    def require_fitted(self) -> None:
        """Raise an `InputError` unless `ceg.fit` or `ceg.load` gave this model."""
        if not self.facts:
            raise InputError("this model has not been fitted; use the one that ceg.fit returns")

    def _check(self, events: Events) -> None:
        self.require_fitted()
        if len(events) and events.dated != self.facts["dated"]:
            kinds = ("numbers", "dates") if events.dated else ("dates", "numbers")
            raise InputError(f"the model was fitted to times that are {kinds[0]}, but these are {kinds[1]}")
        for mark in self.marks:
            if mark.role not in events.roles:
                raise InputError(f"the model was fitted with {mark.role}=, which these events lack")
            if mark.role == "features" and (found := describe_features(events)) != self.facts["features"]:
                raise InputError(f"the model was fitted to {self.facts['features']}, but these are {found}")


def batch_loss(batch: Batch, law: GapLaw, mark_log_density: Tensor | None) -> Tensor:
    """The negative log-likelihood of a batch's scored slots."""
    time = log_wait(law, batch.flat(batch.gap), batch.flat(batch.is_event))[batch.flat(batch.timed)]
    return -time.sum() - (0.0 if mark_log_density is None else mark_log_density.sum())


def describe_features(events: Events) -> str:
    if events.features is None or events.features.ndim > 2:
        return f"features of shape {np.shape(events.features)[1:]}"  # type: ignore[arg-type]
    return f"the features {', '.join(events.feature_names)}"
