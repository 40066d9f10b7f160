"""What a network is told about time: the last gap, decayed counts of events, and the clock."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ceg.streams import Stream

DECAYS = 10
LEAD_LIMIT = 6.0  # In standard deviations
MANY_SEQUENCES = 10  # With fewer, the time since the start would be learned as a trend and extrapolated.
CYCLES = (1.0, 0.5, 7.0)  # In days


def learn_timing(stream: Stream) -> dict[str, Any]:
    """The facts that `Timing` is built from."""
    events = stream.record.events
    gaps = positive_gaps(stream)
    span = float(stream.time.max())
    fastest = 1.0 / np.quantile(gaps, 0.05)
    decays = np.geomspace(fastest, min(1.0 / min(span / 2.0, 100.0), fastest / 10.0), DECAYS)
    counts = np.log1p(decayed_counts(stream, decays))
    floor = float(np.quantile(gaps, 0.02))
    days = events.end.max() - events.start.min() if events.dated else 0.0
    time, position = (
        stream.time[stream.is_event].cpu().numpy(),
        stream.position[stream.is_event].cpu().numpy(),
    )
    pace = np.cov(time, position)[0, 1] / (time.var(ddof=1) + 1e-12)
    lead = position + 1 - pace * time
    many = len(events.start) >= MANY_SEQUENCES
    return {
        "lead": [pace, lead.mean(), lead.std() + 0.1] if many else None,
        "decays": decays,
        "count_mean": counts.mean(axis=0),
        "count_spread": counts.std(axis=0) + 0.1,
        "floor": floor,
        "gap_mean": np.log(gaps + floor).mean(),
        "gap_spread": np.log(gaps + floor).std() + 0.1,
        "span": span if many else None,
        "cycles": [cycle for cycle in CYCLES if 2.0 * stream.record.resolution < cycle < days / 2.0],
    }


def positive_gaps(stream: Stream) -> np.ndarray:
    return stream.gap[stream.is_event & stream.timed & (stream.gap > 0)].double().cpu().numpy()


def decayed_counts(stream: Stream, decays: np.ndarray) -> np.ndarray:
    """Σ exp(-β_j (t - t_i)) over the events before each slot, at the time t of the last of them: [M, J]."""
    growth = stream.time.cpu().numpy()[:, None] * decays
    counts = np.zeros_like(growth)
    for first, stop in zip(stream.first[:-1], stream.first[1:], strict=True):
        own = growth[first : stop - 1]
        counts[first + 1 : stop] = np.exp(np.logaddexp.accumulate(own) - own)
    return counts


class Timing(nn.Module):
    """Features of about unit size, whatever the data's scale."""

    gap_width = 2
    decays: Tensor
    count_mean: Tensor
    count_spread: Tensor
    frequencies: Tensor

    def __init__(self, facts: dict[str, Any], unit: float) -> None:
        super().__init__()
        self.facts, self.unit = facts, unit
        for name in ("decays", "count_mean", "count_spread"):
            self.register_buffer(name, torch.tensor(facts[name], dtype=torch.float32), persistent=False)
        frequencies = 2.0 * math.pi / torch.tensor(facts["cycles"], dtype=torch.float64)
        self.register_buffer("frequencies", frequencies, persistent=False)
        self.clock_width = (facts["span"] is not None) + 2 * len(facts["cycles"])
        self.past_width = len(self.decays) + self.clock_width + (facts["lead"] is not None)

    def of_gap(self, gap: Tensor) -> Tensor:
        """[..., 2]: one column tells short gaps apart, and the other long ones."""
        logged = ((gap + self.facts["floor"]).log() - self.facts["gap_mean"]) / self.facts["gap_spread"]
        return torch.stack([logged, 2.0 * gap.log1p() - 1.0], -1)

    def of_past(self, counts: Tensor, position: Tensor, time: Tensor, origin: Tensor) -> list[Tensor]:
        """Columns, `past_width` in all: the decayed counts, the clock, and the lead over the usual pace.

        The lead is a sum over the whole sequence, which a recurrent network cannot keep exactly.
        """
        columns = [(counts.log1p() - self.count_mean) / self.count_spread, self.of_clock(time, origin)]
        if self.facts["lead"] is not None:
            pace, mean, spread = self.facts["lead"]
            columns.append(
                ((position - pace * time - mean) / spread).clamp(-LEAD_LIMIT, LEAD_LIMIT).float()[..., None]
            )
        return columns

    def of_clock(self, time: Tensor, origin: Tensor) -> Tensor:
        """[..., clock_width]: the time since the window began, and for dates the time of day and of week."""
        angle = (origin + time * self.unit)[..., None] * self.frequencies
        columns = [angle.sin(), angle.cos()]
        if self.facts["span"] is not None:
            columns.append((time[..., None] / self.facts["span"]).clamp(max=1.0) * 4.0 - 2.0)
        return torch.cat(columns, -1).float()
