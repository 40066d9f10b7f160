"""`fit`: from a model and events to a posterior."""

import os
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.execution import Execution
from bnphawkes.inference.chain import ChainState
from bnphawkes.inference.schedule import Options, Run, course, default_draws
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.stream import prepare
from bnphawkes.results.activity import Posterior

if TYPE_CHECKING:
    from bnphawkes.models.program import Program
    from bnphawkes.results.interactions import InteractionPosterior

PARTICLES = {"numba": 8, "pyro": 100}
MOST_INTERACTION_DRAWS = 40  # by default


@overload
def fit(model: HawkesMixture, events: Events, **options: Any) -> Posterior: ...
@overload
def fit(model: InteractionHawkes, events: Events, **options: Any) -> "InteractionPosterior": ...
def fit(  # type: ignore[misc]
    model: HawkesMixture | InteractionHawkes,
    events: Events,
    *,
    seed: int | None = 0,
    particles: int | None = None,
    chains: int = 2,
    draws: int | None = None,
    moves: bool = True,
    backend: str = "numba",
    progress: bool | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> "Posterior | InteractionPosterior":
    """Infer the patterns, or the communities, behind the events by sequential Monte Carlo.

    Args:
        seed: The same seed gives the same result, however the chains are scheduled.
        particles: For each chain. The default is 8, or 100 under Pyro.
        chains: Independent runs, in parallel. Their agreement is the check on convergence.
        draws: Kept from each chain. The default is 20, and up to 200 for short streams.
        moves: If false, run the bare filter, which is fast and never undoes an early mistake.
        backend: "pyro" runs the model's program under Pyro's `SMCFilter`: slow, and without moves.
        progress: Whether to show a bar. By default, only in a terminal or a notebook.
        workers: Chains that run at once on this machine. The default is one for each core.
        scheduler: The address of a Dask scheduler, or a Dask client, to run the chains on.
        checkpoint: A file that keeps what is done. The same call goes on from it, to the same result.
    """
    if not isinstance(model, HawkesMixture | InteractionHawkes):
        raise InputError(f"model must be a model such as HawkesMixture(), not {model!r}.")
    if backend not in ("numba", "pyro"):
        raise InputError(f"backend must be 'numba' or 'pyro', not {backend!r}.")
    if backend == "pyro" and not (scheduler is None and checkpoint is None):
        raise InputError("backend='pyro' runs in one piece on this machine, with no scheduler or checkpoint.")
    if seed is None and checkpoint is not None:
        raise InputError("A checkpoint needs a seed, as only the same run can go on from it.")
    seed, execution = settle_seed(seed), Execution(progress, workers, scheduler, checkpoint)
    if isinstance(model, InteractionHawkes):
        if backend != "numba":
            raise InputError(
                "InteractionHawkes has no backend='pyro'; its `program` runs under Pyro's own handlers."
            )
        return _fit_interactions(model, events, seed, execution, particles, chains, draws, moves)
    stream = prepare(model, events, seed)
    options = Options(
        particles=PARTICLES[backend] if particles is None else particles,
        chains=chains,
        draws=default_draws(len(stream)) if draws is None else draws,
        moves=moves and backend == "numba",
    )
    if backend == "pyro":
        seeds = np.random.SeedSequence(seed).spawn(chains)
        runs = [_run_pyro(model.program(events, seed), options, chain_seed) for chain_seed in seeds]
    else:
        refuse_what_the_engine_cannot_do(model, options)
        runs = execution.run_chains(course(stream, options), events, options, seed)
    return Posterior(events, stream, options, runs)


def _fit_interactions(
    model: InteractionHawkes,
    events: Events,
    seed: int,
    execution: Execution,
    particles: int | None,
    chains: int,
    draws: int | None,
    moves: bool,
) -> "InteractionPosterior":
    from bnphawkes.interactions.by_event.stream import as_stream
    from bnphawkes.interactions.by_node import schedule
    from bnphawkes.interactions.network import prepare_network
    from bnphawkes.results.by_event import EventPosterior
    from bnphawkes.results.by_node import NodePosterior

    if type(model).program is not InteractionHawkes.program:
        raise InputError(f"{type(model).__name__} overrides `program`, which the sampler cannot follow.")
    network = prepare_network(model, events, seed)
    draws = min(default_draws(len(network.contacts)), MOST_INTERACTION_DRAWS) if draws is None else draws
    options = Options(PARTICLES["numba"] if particles is None else particles, chains, draws, moves)
    if model.membership == "node":
        runs = execution.run_chains(schedule.course(network, options), events, options, seed)
        return NodePosterior(events, network, options, runs)
    stream = as_stream(network)
    refuse_what_the_engine_cannot_do(stream.model, options)
    runs = execution.run_chains(course(stream, options), events, options, seed)
    return EventPosterior(events, network, options, runs)


def settle_seed(seed: int | None) -> int:
    """The seed as given, or a fresh one for None."""
    return int(np.random.default_rng().integers(2**63)) if seed is None else as_count(seed, "seed", 0)


def refuse_what_the_engine_cannot_do(model: HawkesMixture, options: Options) -> None:
    if type(model).program is not HawkesMixture.program:
        raise InputError(f"{type(model).__name__} overrides `program`, which only backend='pyro' runs.")
    if options.moves and model.prior.franchise and not model.prior.exchangeable:
        raise InputError(
            f"{type(model.prior).__name__} has tables and is not declared exchangeable. There are no "
            "moves for that. Set exchangeable = True if it is, or fit with moves=False."
        )


def _run_pyro(program: "Program", options: Options, seed: np.random.SeedSequence) -> Run:
    from bnphawkes.inference.reference import run_pyro_filter

    rng = np.random.default_rng(seed)
    draws, log_evidence = run_pyro_filter(program, options.particles, options.draws, rng)
    return Run(
        ChainState(draws[-1], log_evidence, dict(rng.bit_generator.state)), draws, np.full(len(draws), np.nan)
    )
