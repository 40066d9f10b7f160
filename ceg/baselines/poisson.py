"""A constant rate, uniform in space."""

from torch import Tensor

from ceg.baselines.triggering import Parents, Traits, Triggering


class Poisson(Triggering):
    """λ(t, s) = μ"""

    def __init__(self) -> None:
        super().__init__(memory=1)
        self.reach = Triggering.reach

    def build(self) -> None:
        super().build()
        # One event in a mean gap is the exact maximum of the likelihood, so training has nothing to move.
        self.log_base.data.zero_()
        self.log_base.register_hook(lambda gradient: 0.0 * gradient)

    def rates(self, traits: Traits, lag: Tensor) -> Tensor:
        return 0.0 * lag

    def mass(self, traits: Traits, lag: Tensor) -> Tensor:
        return 0.0 * lag

    def log_offspring(self, value: Tensor, parents: Parents, lag: Tensor) -> Tensor:
        return self.places.log_background(value)[:, None]

    def draw_offspring(self, place: Tensor, traits: Traits, lag: Tensor) -> Tensor:
        return self.places.draw_background(len(lag))
