"""The interface of a history encoder."""

from torch import Tensor

from ceg.parts import Part

State = tuple[Tensor, ...]


class Encoder(Part):
    """Implement `build` and `forward`. Each tensor of the state has a fixed shape, with the batch first."""

    def build(self, inputs: int, hidden: int) -> None:
        """Make the layers."""
        raise NotImplementedError

    def forward(self, events: Tensor, state: State | None) -> tuple[Tensor, State]:
        """[B, L, inputs] to [B, L, hidden], in which no output sees a later input, and the state after.

        The state is None at the start of a sequence.
        """
        raise NotImplementedError

    def step(self, event: Tensor, state: State) -> tuple[Tensor, State]:
        """`forward` for one event, [B, inputs]. Override it only for speed."""
        output, state = self(event[:, None], state)
        return output[:, 0], state
