"""The kind of chain that a model needs."""

from collections.abc import Callable

from bnphawkes.inference.capacity import Capacity
from bnphawkes.inference.chain import Chain, ChainState
from bnphawkes.inference.features.chain import FeatureChain
from bnphawkes.inference.powered.chain import PoweredChain
from bnphawkes.models.stream import Stream
from bnphawkes.priors import FeaturePrior, Powered


def open_chain(
    stream: Stream,
    state: ChainState,
    particles: int,
    tick: Callable[[int], None],
    capacity: Capacity | None = None,
) -> Chain:
    prior = stream.model.prior
    kind = (
        FeatureChain
        if isinstance(prior, FeaturePrior)
        else PoweredChain
        if isinstance(prior, Powered)
        else Chain
    )
    return kind(stream, state, particles, tick, capacity)
