"""The kind of chain that a model needs."""

from collections.abc import Callable

from bnphawkes.inference.capacity import Capacity
from bnphawkes.inference.chain import Chain, ChainState
from bnphawkes.inference.features.chain import FeatureChain
from bnphawkes.models.stream import Stream
from bnphawkes.priors import FeaturePrior


def open_chain(
    stream: Stream,
    state: ChainState,
    particles: int,
    tick: Callable[[int], None],
    capacity: Capacity | None = None,
) -> Chain:
    kind = FeatureChain if isinstance(stream.model.prior, FeaturePrior) else Chain
    return kind(stream, state, particles, tick, capacity)
