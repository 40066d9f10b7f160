"""The LSTM and GRU encoders."""

import torch
from torch import Tensor, nn

from ceg.encoders.base import Encoder, State


class LSTM(Encoder):
    """One LSTM layer. Its state is the output and the cell."""

    def build(self, inputs: int, hidden: int) -> None:
        self.layer = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, events: Tensor, state: State | None) -> tuple[Tensor, State]:
        output, (hidden, cell) = self.layer(events, state and (state[0][None], state[1][None]))
        return output, (hidden[0], cell[0])

    def step(self, event: Tensor, state: State) -> tuple[Tensor, State]:
        state = torch.lstm_cell(event, state, *self.layer.all_weights[0])
        return state[0], state


class GRU(Encoder):
    """One GRU layer. Its state is its output."""

    def build(self, inputs: int, hidden: int) -> None:
        self.layer = nn.GRU(inputs, hidden, batch_first=True)

    def forward(self, events: Tensor, state: State | None) -> tuple[Tensor, State]:
        output, hidden = self.layer(events, state and state[0][None])
        return output, (hidden[0],)

    def step(self, event: Tensor, state: State) -> tuple[Tensor, State]:
        hidden = torch.gru_cell(event, state[0], *self.layer.all_weights[0])
        return hidden, (hidden,)
