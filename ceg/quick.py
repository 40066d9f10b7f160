"""Generating events with no marks from an LSTM generator, in NumPy.

A step is some seventy operations on small arrays, so its cost is that of calling them, and NumPy's calls
cost a third of torch's. This is the same arithmetic as `HistoryModel.advance` and `CVAE.propose`, with
consecutive linear maps multiplied out beforehand. Arrays are [features, B], so that slices are contiguous.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ceg.bare_model import Draw
from ceg.encoders import State
from ceg.gaps import LOG_HAZARD_LIMIT
from ceg.history import Condition
from ceg.timing import LEAD_LIMIT

if TYPE_CHECKING:
    from ceg.cvae import CVAE

BLOCK = 32  # Steps whose noise is drawn at once


class QuickSampler:
    def __init__(self, model: "CVAE", condition: Condition, state: State) -> None:
        self.model, self.condition = model, condition
        self.latent, self.hidden, self.unit = model.latent, model.hidden, model.unit
        self.facts, self.frequencies = model.timing.facts, _array(model.timing.frequencies)[:, None]
        self.time, self.origin = _array(condition.time).copy(), _array(condition.origin)
        self.position, self.counts = (
            _array(condition.position).astype(float),
            _array(condition.counts.T).copy(),
        )
        self.cell = _array(state[1].T).copy()
        # One array holds every input: a one for the biases, the last gap's features, and the summary.
        self.inputs = np.vstack(
            [np.ones((3, len(self.time)), np.float32), _array(condition.summary.T)]
        ).copy()
        self.decays, self.count_mean, self.count_spread = (
            _array(getattr(model.timing, name))[:, None] for name in ("decays", "count_mean", "count_spread")
        )
        self._fold_decoder(model)
        self._fold_encoder(model.encoder.layer)

    def _fold_decoder(self, model: "CVAE") -> None:
        """The hazard's network and the prior net become one, side by side."""
        decoder = model.decoder
        nets: list[Any] = [decoder.network, model.prior_net]
        first = torch.cat([torch.cat([net[0].bias[:, None], net[0].weight], 1) for net in nets])
        self.first = np.insert(_array(first) / 2, [1, 1], 0.0, axis=1)  # silu(2y) = y (1 + tanh y)
        self.second = _array(torch.block_diag(decoder.waves.T @ nets[0][2].weight, nets[1][2].weight))
        self.bias = _array(torch.cat([nets[0][2].bias @ decoder.waves, nets[1][2].bias]))[:, None]
        self.loading = _array((decoder.loading @ decoder.waves).T)
        self.base, self.kernels = (_array(part).T for part in decoder.hawkes())
        self.cycle = _array(decoder.cycle()).T if len(self.frequencies) else None
        self.knots = _array(decoder.knots)
        self.widths = np.diff(self.knots)
        self.running = np.tri(len(self.widths), k=-1, dtype=np.float32) * self.widths

    def _fold_encoder(self, lstm: Any) -> None:
        """The gates are reordered to put the three sigmoids together, and sigmoid(2y) = (1 + tanh y) / 2."""
        bias = (lstm.bias_ih_l0 + lstm.bias_hh_l0)[:, None]
        take, keep, new, show = np.split(
            _array(torch.cat([bias, lstm.weight_ih_l0, lstm.weight_hh_l0], 1)), 4
        )
        self.gates = np.vstack([take / 2, keep / 2, show / 2, new])

    def __iter__(self) -> Iterator[Draw]:
        while True:
            normal = torch.randn(BLOCK, self.latent, len(self.time)).numpy()
            exponential = torch.empty(BLOCK, len(self.time)).exponential_().numpy()
            for noise, cumulative in zip(normal, exponential, strict=True):
                ended = self._ending() if self.model.facts["endings"] else None
                self.advance(self.invert(self.log_hazard(noise), cumulative))
                yield Draw(torch.from_numpy(self.time), [], ended)

    def _ending(self) -> torch.Tensor | None:
        summary, position = torch.from_numpy(self.inputs[3:].T), torch.from_numpy(self.position)
        return self.model.draw_ending(replace(self.condition, summary=summary, position=position))

    def log_hazard(self, noise: np.ndarray) -> np.ndarray:
        half = self.first.dot(self.inputs)
        output = self.second.dot(half + half * np.tanh(half)) + self.bias
        size, latent = len(self.knots), self.latent
        z = output[size:-latent] + np.exp(_clip(output[-latent:], -7.0, 3.0)) * noise
        hawkes = np.log(self.kernels.dot(self.counts) + self.base)
        if self.cycle is not None:
            hawkes += self.cycle.dot(self.inputs[3 + self.hidden + len(self.decays) :][: self.cycle.shape[1]])
        return _clip(hawkes + output[:size] + self.loading.dot(z), -LOG_HAZARD_LIMIT, LOG_HAZARD_LIMIT)

    def invert(self, log_hazard: np.ndarray, cumulative: np.ndarray) -> np.ndarray:
        rise = log_hazard[1:] - log_hazard[:-1] + 1e-12
        scale = np.exp(log_hazard[:-1]) / rise
        left = cumulative - self.running.dot(scale * np.expm1(rise))
        piece = (left[1:] > 0.0).sum(axis=0)
        chosen = piece * len(piece) + np.arange(len(piece))
        width = self.widths.take(piece)
        share = np.log1p(np.maximum(left.take(chosen) / scale.take(chosen) / width, -0.9999999)) / rise.take(
            chosen
        )
        return self.knots.take(piece) + share * width

    def advance(self, gap: np.ndarray) -> None:
        facts, inputs, size = self.facts, self.inputs, self.hidden
        inputs[1] = (np.log(gap + facts["floor"]) - facts["gap_mean"]) / facts["gap_spread"]
        inputs[2] = 2.0 * np.log1p(gap) - 1.0
        gates = np.tanh(self.gates.dot(inputs[: 3 + size]))
        opened = gates[: 3 * size] * 0.5 + 0.5
        self.cell = opened[size : 2 * size] * self.cell + opened[:size] * gates[3 * size :]
        np.multiply(opened[2 * size :], np.tanh(self.cell), out=inputs[3 : 3 + size])
        self.counts = self.counts / np.exp(np.minimum(self.decays * gap, 30.0)) + 1.0
        self.time, self.position = self.time + gap, self.position + 1.0
        rest = inputs[3 + size :]
        rest[: len(self.decays)] = (np.log1p(self.counts) - self.count_mean) / self.count_spread
        if len(self.frequencies):
            angle = (self.origin + self.time * self.unit) * self.frequencies
            rest[len(self.decays) :][: 2 * len(angle)] = np.vstack([np.sin(angle), np.cos(angle)])
        if facts["span"] is not None:
            pace, mean, spread = facts["lead"]
            rest[-2] = np.minimum(self.time * (4.0 / facts["span"]) - 2.0, 2.0)
            rest[-1] = _clip((self.position - pace * self.time - mean) / spread, -LEAD_LIMIT, LEAD_LIMIT)


def _clip(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.minimum(np.maximum(values, low), high)  # np.clip's own checks cost more than both.


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().numpy()
