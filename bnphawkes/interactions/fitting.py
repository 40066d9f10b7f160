"""`fit` for the interaction model."""

from bnphawkes.core import Events, InputError
from bnphawkes.execution import Execution
from bnphawkes.inference.schedule import Options, default_draws
from bnphawkes.interactions.by_event.posterior import EventPosterior
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.interactions.network import prepare_network
from bnphawkes.results.by_node import NodePosterior
from bnphawkes.results.interactions import InteractionPosterior

MOST_DEFAULT_DRAWS = 40


def fit_interactions(
    model: InteractionHawkes,
    events: Events,
    seed: int,
    backend: str,
    execution: Execution,
    particles: int | None,
    chains: int,
    draws: int | None,
    moves: bool,
) -> InteractionPosterior:
    if backend != "numba":
        raise InputError(
            "InteractionHawkes has no backend='pyro'; its `program` runs under Pyro's own handlers."
        )
    if type(model).program is not InteractionHawkes.program:
        raise InputError(f"{type(model).__name__} overrides `program`, which the sampler cannot follow.")
    network = prepare_network(model, events, seed)
    draws = min(default_draws(len(network.contacts)), MOST_DEFAULT_DRAWS) if draws is None else draws
    options = Options(8 if particles is None else particles, chains, draws, moves)
    return (NodePosterior if model.membership == "node" else EventPosterior).fit(
        events, network, options, seed, execution
    )
