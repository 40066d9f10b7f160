"""The non-parametric learner: maximum likelihood under a kernel estimate over generated samples.

    f(gap | h) = 1/L Σ_l [κ_l(gap - g(z_l, h)) + κ_l(-gap - g(z_l, h))]

κ_l is as wide as the distance from sample l to its k-th nearest neighbour, times one learned factor.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from bnphawkes.core.errors import shown
from ceg.encoders import Encoder
from ceg.gaps import log_wait
from ceg.history import Condition, HistoryModel, Observed
from ceg.marks import Mark, Vectors
from ceg.marks.chain import score_marks
from ceg.marks.smoothed import SmoothedVectors, as_smoothing
from ceg.smoothing import Sampler, SmoothedGaps
from ceg.streams import Batch, Stream
from ceg.timing import positive_gaps

LOG_GAP_LIMIT = 20.0


class KDE(HistoryModel):
    """`samples` is L and `neighbours` is k. The other two settings give the paper's ablations.

    `bandwidth` fixes every kernel's scale, in mean gaps. With `reflect=False` the kernels leak mass below
    zero, so the density integrates to less than one.
    """

    def __init__(
        self,
        marks: Mark | Sequence[Mark] | None = None,
        encoder: str | Encoder = "lstm",
        hidden: int = 32,
        samples: int = 32,
        neighbours: int = 4,
        bandwidth: float | None = None,
        reflect: bool = True,
    ) -> None:
        super().__init__(marks, encoder, hidden)
        self.samples, self.neighbours, self.bandwidth = as_smoothing(samples, neighbours, bandwidth)
        if not isinstance(reflect, bool):
            raise InputError(f"reflect must be True or False, not {shown(reflect)}")
        self.reflect = reflect

    def choose_marks(self, events: Events) -> list[Mark]:
        smoothed = SmoothedVectors(self.samples, self.neighbours, self.bandwidth)
        return [smoothed if isinstance(mark, Vectors) else mark for mark in super().choose_marks(events)]

    def learn(self, stream: Stream) -> dict[str, Any]:
        return super().learn(stream) | {"quantiles": np.quantile(positive_gaps(stream), self._levels())}

    def build(self) -> None:
        super().build()
        noise, start = ndtri(self._levels()), np.log(self.facts["quantiles"])
        self.sampler = Sampler(self.summary_width, noise, start, self.neighbours, self.bandwidth)

    def loss(self, batch: Batch) -> Tensor:
        condition, observed = self.encode(batch)
        time = log_wait(self._smoothed(condition), observed.gap, observed.is_event) * observed.timed
        loss = -(time + self._marks_given_gap(condition, observed)).sum()
        if self.facts["endings"]:
            logit, ended = self.ending_logit(condition), (~observed.is_event).float()
            loss += nn.functional.binary_cross_entropy_with_logits(logit, ended, reduction="sum")
        return loss

    def gap_law(self, batch: Batch) -> SmoothedGaps:
        return self._smoothed(self.encode(batch)[0])

    def mark_log_density(self, batch: Batch) -> Tensor:
        return self._marks_given_gap(*self.encode(batch))

    def propose(self, condition: Condition, quiet: Tensor | None) -> tuple[Tensor, Tensor]:
        quiet = torch.zeros_like(condition.summary[:, 0]) if quiet is None else quiet
        return self._smoothed(condition).draw_after(quiet), condition.summary[:, :0]

    def _levels(self) -> np.ndarray:
        return (np.arange(self.samples)[:, None] + 0.5) / self.samples

    def _smoothed(self, condition: Condition) -> SmoothedGaps:
        gaps = self.sampler(condition.summary).clamp(-LOG_GAP_LIMIT, LOG_GAP_LIMIT).exp()
        law = SmoothedGaps(gaps[..., 0], self.sampler.bandwidths(gaps)[..., 0], self.samples)
        return law.reflected() if self.reflect else law

    def _marks_given_gap(self, condition: Condition, observed: Observed) -> Tensor:
        context = self.mark_context(condition, observed.gap, condition.summary[:, :0])
        seen = (observed.values, observed.present, observed.embedded)
        return score_marks(self.marks, context, condition.pasts, *seen)
