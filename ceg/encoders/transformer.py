"""A causal Transformer over a sliding window. Its state is the window's keys and values."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from bnphawkes.core import InputError
from bnphawkes.core.arguments import as_count
from ceg.encoders.base import Encoder, State
from ceg.parts import perceptron


class Transformer(Encoder):
    """Each layer attends to the last `window` events. Each head discounts distance at its own rate."""

    slopes: Tensor

    def __init__(self, layers: int = 2, heads: int = 4, window: int = 32) -> None:
        super().__init__()
        self.depth, self.heads = as_count(layers, "layers"), as_count(heads, "heads")
        self.window = as_count(window, "window")

    def build(self, inputs: int, hidden: int) -> None:
        if hidden % self.heads:
            raise InputError(f"hidden ({hidden}) must be a multiple of the Transformer's {self.heads} heads")
        self.hidden = hidden
        self.entrance, self.exit = nn.Linear(inputs, hidden), nn.LayerNorm(hidden)
        self.layers = nn.ModuleList(_Layer(hidden, self.heads) for _ in range(self.depth))
        slopes = torch.logspace(1.0, -4.0, self.heads, base=2.0)
        self.register_buffer("slopes", slopes[:, None, None], persistent=False)

    def forward(self, events: Tensor, state: State | None) -> tuple[Tensor, State]:
        if state is None:
            empty = events.new_zeros(len(events), self.window, 2 * self.hidden)
            state = (empty[..., 0].bool(), *[empty] * self.depth)
        outputs = []
        for chunk in self.entrance(events).split(2 * self.window, dim=1):  # Keeps the cost linear.
            output, state = self._read(chunk, state)
            outputs.append(output)
        return self.exit(torch.cat(outputs, 1)), state

    def _read(self, chunk: Tensor, state: State) -> tuple[Tensor, State]:
        filled = torch.cat([state[0], state[0].new_ones(chunk.shape[:2])], 1)
        place = torch.arange(filled.shape[1], device=chunk.device)
        distance = place[self.window :, None] - place
        visible = (distance >= 0) & (distance <= self.window) & filled[:, None, None]
        bias = torch.where(visible, -self.slopes * distance, -torch.inf)
        kept = [filled]
        for layer, memory in zip(self.layers, state[1:], strict=True):
            chunk, memory = layer(chunk, memory, bias)
            kept.append(memory)
        return chunk, tuple(memory[:, -self.window :] for memory in kept)


class _Layer(nn.Module):
    def __init__(self, hidden: int, heads: int) -> None:
        super().__init__()
        self.hidden, self.heads = hidden, heads
        self.project = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, 3 * hidden))
        self.merge = nn.Linear(hidden, hidden)
        self.think = nn.Sequential(nn.LayerNorm(hidden), perceptron(hidden, 2 * hidden, hidden))

    def forward(self, chunk: Tensor, memory: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        query, new = self.project(chunk).split([self.hidden, 2 * self.hidden], -1)
        memory = torch.cat([memory, new], 1)
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in (query, *memory.chunk(2, -1))
        )
        attended = scaled_dot_product_attention(query, key, value, bias)
        chunk = chunk + self.merge(attended.transpose(1, 2).flatten(2))
        return chunk + self.think(chunk), memory
