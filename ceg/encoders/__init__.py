"""History encoders: they read one event at a time and summarise all that came before."""

from bnphawkes.core.arguments import as_choice
from ceg.encoders.base import Encoder, State
from ceg.encoders.recurrent import GRU, LSTM
from ceg.encoders.transformer import Transformer

__all__ = ["GRU", "LSTM", "Encoder", "State", "Transformer", "as_encoder"]

ENCODERS: dict[str, type[Encoder]] = {"lstm": LSTM, "gru": GRU, "transformer": Transformer}


def as_encoder(encoder: str | Encoder) -> Encoder:
    """A new encoder, from a name or from one of the user's own."""
    if isinstance(encoder, Encoder):
        return encoder.blank()
    return ENCODERS[as_choice(encoder, "encoder, if it is not an Encoder,", ENCODERS)]()
