"""The deep non-stationary kernel (Dong, Cheng and Xie).

    k = Σ_l Σ_r α_lr ψ_l(t_i) φ_l(t - t_i) u_r(s_i) v_r(s - s_i)

For images, v_r is a function of the new image alone, as the paper's h_q is. φ is linear between knots.
With features, every factor is positive and v is a density, so the integral is a closed form. Without,
φ may be negative, so that events can inhibit, and a softplus keeps λ positive.
"""

import math
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core.arguments import as_count
from ceg.baselines.intensity import Intensity, Numerical, softened
from ceg.baselines.places import Student, floored
from ceg.baselines.triggering import Excited, Parents, Traits, Triggering
from ceg.parts import choose, perceptron
from ceg.schedule import Schedule
from ceg.streams import Stream
from ceg.timing import MANY_SEQUENCES, positive_gaps

KNOTS = 48
HIDDEN = 32
GAIN = 4.0  # The scales have far to go, at a learning rate that suits the networks.


class DNSK(Triggering):
    """`time_rank` is L and `place_rank` is R."""

    schedule = Schedule(learning_rate=0.02, weight_decay=0.01)
    knots: Tensor

    def __init__(self, time_rank: int = 2, place_rank: int = 8, memory: int = 128) -> None:
        super().__init__(memory)
        self.time_rank, self.place_rank = as_count(time_rank, "time_rank"), as_count(place_rank, "place_rank")

    def learn(self, stream: Stream) -> dict[str, Any]:
        span = float(stream.time.max())
        knots = np.append(
            0.0, np.geomspace(min(np.quantile(positive_gaps(stream), 0.01), span / 100), span, KNOTS)
        )
        # With few sequences, ψ would learn a trend and extrapolate it.
        return {"knots": knots, "pace": (len(stream.first) > MANY_SEQUENCES) / span}

    def build(self) -> None:
        super().build()
        self.register_buffer("knots", torch.tensor(self.facts["knots"]).float(), persistent=False)
        size, rank = (self.places.width, self.place_rank) if self.marks else (0, 1)
        self.relative = bool(self.marks) and len(self.places.facts["shape"]) == 1
        self.psi = perceptron(1, HIDDEN, self.time_rank, quiet=True)
        self.phi = perceptron(1, HIDDEN, self.time_rank, quiet=True)
        self.log_alpha = nn.Parameter(
            0.3 * torch.randn(self.time_rank, rank) - np.log(4 * self.time_rank * rank)
        )
        if self.marks:
            self.u = perceptron(size, HIDDEN, rank, quiet=True)
            widths = torch.linspace(-4.0 if self.relative else 0.0, 0.0, rank)
            self.log_scale = nn.Parameter(widths[:, None].repeat(1, size) / GAIN)
            self.shift = nn.Parameter(0.2 * torch.randn(rank, size))
            self.student = Student(4.0)
        else:
            self.log_softness = nn.Parameter(torch.tensor(-1.0))

    def law(self, state: Parents) -> Intensity:
        return Excited(self, state) if self.marks else Signed(self, state)

    def traits(self, time: Tensor, value: Tensor) -> Traits:
        """Each φ's total weight, and with features then each ψ and each u."""
        psi = _positive(self.psi((time[..., None] * self.facts["pace"]).clamp(max=1.0).float() * 2.0 - 1.0))
        if not self.marks:
            return (psi * self.log_alpha.exp().T).unbind(-1)
        u = _positive(self.u(value.clamp(-5.0, 5.0) * min(1.0, 8.0 / value.shape[-1])))
        return torch.cat([psi * (u @ self.log_alpha.exp().T), psi, u], -1).unbind(-1)

    def rates(self, traits: Traits, lag: Tensor) -> Tensor:
        return _weighted(traits, self._phi_at(lag))

    def later_rates(self, traits: Traits, lag: Tensor) -> Tensor:
        highest, cell = self._phi().flip(1).cummax(1).values.flip(1), self._locate(lag)[0]
        return _weighted(traits, [_at(row, cell) for row in highest])

    def mass(self, traits: Traits, lag: Tensor) -> Tensor:
        phi, (cell, spent) = self._phi(), self._locate(lag)
        areas = (phi[:, :-1] + phi[:, 1:]) / 2 * self.knots.diff()
        tables = zip(areas.cumsum(1) - areas, phi, self._slopes(phi) / 2, strict=True)
        rows = ([_at(table, cell) for table in each] for each in tables)
        return _weighted(traits, [before + (height + bend * spent) * spent for before, height, bend in rows])

    def log_offspring(self, value: Tensor, parents: Parents, lag: Tensor) -> Tensor:
        centre, scale = self._kernels()
        offset = value[:, None] - parents.place if self.relative else value[:, None].double()
        # |x - c|² / s², multiplied out, is one matrix product for all the bases.
        offset = offset.flatten(0, 1).T
        weights = torch.cat([scale**-2, -2 * centre / scale**2], -1).to(offset)
        at_zero = (centre / scale).square().sum(-1, keepdim=True).to(offset)
        squared = torch.addmm(at_zero, weights, torch.cat([offset.square(), offset])).float().relu()
        bases = self.student.log_density(squared, scale[:, None]).view(len(scale), len(value), -1)
        shares, peak = self._shares(parents.traits, lag), bases.detach().amax(0)
        return peak + ((shares * (bases - peak).clamp(min=-30.0).exp()).sum(0) / shares.sum(0)).log()

    def draw_offspring(self, place: Tensor, traits: Traits, lag: Tensor) -> Tensor:
        basis = choose(self._shares(traits, lag).T)
        centre, scale = (column[basis] for column in self._kernels())
        return centre + self.student.draw(scale) + (place if self.relative else 0.0)

    def _shares(self, traits: Traits, lag: Tensor) -> Tensor:
        """[R, ...]: the rate of offspring from each spatial basis."""
        psi, u = traits[self.time_rank : 2 * self.time_rank], traits[2 * self.time_rank :]
        timed = torch.stack([own * phi for own, phi in zip(psi, self._phi_at(lag), strict=True)])
        return torch.tensordot(self.log_alpha.exp().T, timed, 1) * torch.stack(u) + 1e-16

    def _kept(self, value: Tensor) -> Tensor:
        return value if self.relative else value[..., :0]

    def _kernels(self) -> tuple[Tensor, Tensor]:
        scale = floored((GAIN * self.log_scale).exp())
        return self.shift * (scale if self.relative else 1.0), scale

    def _phi(self) -> Tensor:
        """[L, knots]: a power law that the network corrects, and zero at the last."""
        where = torch.linspace(-4.0, 4.0, KNOTS, device=self.knots.device)[:, None]
        gain = _positive(self.phi(where))
        heights = (gain if self.marks else gain - 0.5 / gain) / (1.0 + self.knots[:-1, None]) ** 1.5
        return torch.constant_pad_nd(heights.T, (0, 1))

    def _phi_at(self, lag: Tensor) -> list[Tensor]:
        phi, (cell, spent) = self._phi(), self._locate(lag)
        rows = zip(phi, self._slopes(phi), strict=True)
        values = [torch.addcmul(_at(height, cell), _at(slope, cell), spent) for height, slope in rows]
        return [value.relu() for value in values] if self.marks else values

    def _slopes(self, phi: Tensor) -> Tensor:
        return phi.diff() / self.knots.diff()

    def _locate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        """The cell between knots that each lag is in, and how far into it. The knots are geometric."""
        first, second, last = self.facts["knots"][[1, 2, -1]].tolist()
        steps = (lag / first).clamp_(min=first / second).log_() / math.log(second / first)
        cell = steps.add_(1.0).clamp_(max=KNOTS - 1).long()
        return cell, lag.clamp(max=last) - _at(self.knots, cell)


class Signed(Numerical, Excited):
    def rate(self, lag: Tensor) -> Tensor:
        return self._total(self.model.rates(self.parents.traits, self.parents.lags(lag)))

    def _total(self, rates: Tensor) -> Tensor:
        return softened(super()._total(rates), self.model.get_parameter("log_softness"))


def _weighted(traits: Traits, terms: list[Tensor]) -> Tensor:
    return reduce(torch.add, map(torch.mul, traits, terms))


def _positive(output: Tensor) -> Tensor:
    return output.clamp(-20.0, 12.0).exp()


def _at(table: Tensor, cell: Tensor) -> Tensor:
    return table.expand(*cell.shape[:-1], -1).gather(-1, cell)
