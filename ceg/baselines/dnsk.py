"""The deep non-stationary kernel (Dong, Cheng and Xie).

    k = Σ_l Σ_r α_lr ψ_l(t_i) φ_l(t - t_i) u_r(s_i) v_r(s - s_i)

For images, v_r is a function of the new image alone, as the paper's h_q is. φ is linear between knots.
With features, every factor is positive and v is a density, so the integral is a closed form. Without,
φ may be negative, so that events can inhibit, and a softplus keeps λ positive.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bnphawkes.core.arguments import as_count
from ceg.baselines.base import Intensity
from ceg.baselines.places import Student, floored
from ceg.baselines.softplus import quadrature, softened
from ceg.baselines.triggering import Excited, Parents, Triggering
from ceg.parts import perceptron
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

    def traits(self, time: Tensor, value: Tensor) -> Tensor:
        """ψ, then u, then each φ's total weight."""
        psi = _positive(self.psi((time[..., None] * self.facts["pace"]).clamp(max=1.0).float() * 2.0 - 1.0))
        if self.marks:
            u = _positive(self.u(value.clamp(-5.0, 5.0) * min(1.0, 8.0 / value.shape[-1])))
        else:
            u = torch.ones_like(psi[..., :1])
        return torch.cat([psi, u, psi * (u @ self.log_alpha.exp().T)], -1)

    def rates(self, traits: Tensor, lag: Tensor) -> Tensor:
        phi, (cell, spent) = self._phi(), self._locate(lag)
        height, slope = _at(torch.cat([phi[:-1], self._slopes(phi)], -1), cell).chunk(2, -1)
        value = height + slope * spent
        return self._combined(traits, value.clamp(min=0.0) if self.marks else value)

    def later_rates(self, traits: Tensor, lag: Tensor) -> Tensor:
        return self._combined(traits, _at(self._phi().flip(0).cummax(0).values.flip(0), self._locate(lag)[0]))

    def mass(self, traits: Tensor, lag: Tensor) -> Tensor:
        phi, (cell, spent) = self._phi(), self._locate(lag)
        areas = (phi[:-1] + phi[1:]) / 2 * self.knots.diff()[:, None]
        table = torch.cat([areas.cumsum(0) - areas, phi[:-1], self._slopes(phi) / 2], -1)
        before, height, bend = _at(table, cell).chunk(3, -1)
        return (traits[..., -self.time_rank :] * (before + (height + bend * spent) * spent)).sum(-1)

    def log_offspring(self, value: Tensor, parents: Parents, lag: Tensor) -> Tensor:
        offset = value[:, None] - parents.place if self.relative else value[:, None]
        centre, scale = self._kernels()
        return self.student.log_density(offset[:, :, None] - centre, scale)

    def draw_offspring(self, place: Tensor, traits: Tensor, lag: Tensor, component: int) -> Tensor:
        centre, scale = (column[component][None] for column in self._kernels())
        return centre + self.student.draw(scale) + (place if self.relative else 0.0)

    def _kept(self, value: Tensor) -> Tensor:
        return value if self.relative else value[..., :0]

    def _kernels(self) -> tuple[Tensor, Tensor]:
        scale = floored(GAIN * self.log_scale)
        return self.shift * (scale if self.relative else 1.0), scale

    def _phi(self) -> Tensor:
        """At the knots: a power law that the network corrects, and zero at the last."""
        where = torch.linspace(-4.0, 4.0, KNOTS, device=self.knots.device)[:, None]
        gain = _positive(self.phi(where))
        heights = (gain if self.marks else gain - 0.5 / gain) / (1.0 + self.knots[:-1, None]) ** 1.5
        return torch.constant_pad_nd(heights, (0, 0, 0, 1))

    def _slopes(self, phi: Tensor) -> Tensor:
        return phi.diff(dim=0) / self.knots.diff()[:, None]

    def _locate(self, lag: Tensor) -> tuple[Tensor, Tensor]:
        """The cell between knots that each lag is in, and how far into it."""
        cell = torch.bucketize(lag, self.knots[1:-1])
        return cell, (torch.minimum(lag, self.knots[-1]) - self.knots[cell])[..., None]

    def _combined(self, traits: Tensor, phi: Tensor) -> Tensor:
        psi, u = traits[..., : self.time_rank], traits[..., self.time_rank : -self.time_rank]
        return (psi * phi) @ self.log_alpha.exp() * u


class Signed(Excited):
    def integral(self, lag: Tensor) -> Tensor:
        return quadrature(lambda inner: self.log_rate(inner).exp(), lag, self.model.training)

    def _total(self, rates: Tensor) -> Tensor:
        return softened(super()._total(rates), self.model.get_parameter("log_softness"))


def _positive(output: Tensor) -> Tensor:
    return output.clamp(-20.0, 12.0).exp()


def _at(table: Tensor, cell: Tensor) -> Tensor:
    return table.index_select(0, cell.flatten()).unflatten(0, cell.shape)
