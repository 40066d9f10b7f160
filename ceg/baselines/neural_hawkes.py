"""The neural Hawkes process (Mei and Eisner): an LSTM whose cells decay between events."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ceg.baselines.intensity import Intensity, Numerical, softened
from ceg.baselines.recurrent import Memory, Recurrent
from ceg.encoders import State


class NeuralHawkes(Recurrent):
    """λ(τ) = s softplus(w · h(τ) / s), with h(τ) = o tanh(target + (cell - target) exp(-δ τ)).

    An output is [..., 4, hidden]: the cell, its target, the decay δ and the output gate o.
    """

    piece = 48  # The recurrence is a loop in Python, so wide batches of short pieces are faster.

    def build_network(self, inputs: int) -> None:
        self.reading = nn.Linear(inputs, 7 * self.hidden)
        self.recurrence = nn.Parameter(torch.randn(self.hidden, 7 * self.hidden) / (2 * self.hidden**0.5))
        self.level, self.log_softness = nn.Linear(self.hidden, 1), nn.Parameter(torch.tensor(0.0))
        with torch.no_grad():  # Cells start with long memories, on a range of time scales.
            self.reading.bias[: 2 * self.hidden] += 1.0
            self.reading.bias[-self.hidden :] = torch.linspace(-4.0, 2.0, self.hidden)

    def recur(self, events: Tensor, gaps: Tensor, carry: State | None) -> tuple[Tensor, State]:
        cell, target, decay, gate = carry or events.new_zeros(4, len(events), self.hidden)
        outputs = []
        for read, fall in zip(self.reading(events).unbind(1), (-gaps[..., None]).unbind(1), strict=True):
            cell = torch.lerp(target, cell, (decay * fall).clamp(min=-30.0).exp())
            raw = torch.addmm(read, gate * cell.tanh(), self.recurrence)
            gates, news, decay = raw.split([5 * self.hidden, self.hidden, self.hidden], -1)
            keep, keep_target, admit, admit_target, gate = gates.sigmoid().chunk(5, -1)
            news, decay = news.tanh(), softplus(decay)
            cell = torch.addcmul(keep * cell, admit, news)
            target = torch.addcmul(keep_target * target, admit_target, news)
            outputs += [cell, target, decay, gate]
        return torch.stack(outputs, 1).unflatten(1, (-1, 4)), (cell, target, decay, gate)

    def hidden_at(self, output: Tensor, lag: Tensor) -> Tensor:
        cell, target, decay, gate = output.unbind(-2)
        return gate * (target + (cell - target) * (-decay * lag[..., None]).clamp(min=-30.0).exp()).tanh()

    def law(self, state: Memory) -> Intensity:
        return Decaying(self, state.output)


@dataclass(frozen=True)
class Decaying(Numerical):
    model: NeuralHawkes
    output: Tensor

    def ceiling(self, early: Tensor, late: Tensor) -> Tensor:
        """Each unit moves one way, so its share is largest at one end."""
        level = self.model.level
        shares = (self.model.hidden_at(self.output, lag) * level.weight for lag in (early, late))
        return softened(torch.maximum(*shares).sum(-1) + level.bias, self.model.log_softness)

    def rate(self, lag: Tensor) -> Tensor:
        level = self.model.level(self.model.hidden_at(self.output, lag))[..., 0]
        return softened(level, self.model.log_softness)
