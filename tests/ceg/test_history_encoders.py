"""One contract for every history encoder, a user's own included."""

import numpy as np
import pytest
import torch
from generator_cases import marked_events
from torch import nn

import ceg
from bnphawkes.core.seeding import seeded_torch
from ceg.encoders import GRU, LSTM, Encoder, Transformer


class Elman(Encoder):
    def build(self, inputs, hidden):
        self.layer = nn.RNN(inputs, hidden, batch_first=True)

    def forward(self, events, state):
        output, hidden = self.layer(events, None if state is None else state[0][None])
        return output, (hidden[0],)


@pytest.mark.parametrize(
    "blank", [LSTM(), GRU(), Transformer(window=4), Elman()], ids=lambda e: type(e).__name__
)
@torch.no_grad()
def test_stepping_gives_what_reading_the_whole_sequence_gives(blank):
    """A step cannot see later events, so this also shows that `forward` does not."""
    encoder = blank.blank()
    with seeded_torch(np.random.default_rng(0)):
        encoder.build(3, 8)
        events = torch.randn(2, 21, 3)
    whole = encoder(events, None)[0]
    state = encoder(events[:, :2], None)[1]
    shapes = [part.shape for part in state]
    for index in range(2, 21):
        output, state = encoder.step(events[:, index], state)
        assert torch.allclose(output, whole[:, index], atol=1e-5)
    assert [part.shape for part in state] == shapes


@pytest.mark.parametrize("encoder", ["gru", "transformer", Transformer(1, 2), Elman()])
def test_each_encoder_trains_generates_and_is_saved(encoder, tmp_path):
    events = marked_events()
    model = ceg.fit(events, encoder=encoder, marks=[], epochs=2, seed=0)
    model.save(tmp_path / "model")
    made = [
        m.generate(2, history=events, n_events=3, seed=1)
        for m in (model, ceg.load(tmp_path / "model", classes=[Elman]))
    ]
    assert len(made[0]) == 2 * 12 * 3
    assert np.array_equal(made[0].time, made[1].time)
