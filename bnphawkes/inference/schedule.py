"""The order of a chain's work: stages of filtering and moving, then the draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bnphawkes.core import InputError
from bnphawkes.core.laws import Fixed
from bnphawkes.inference.chain import Chain, ChainState
from bnphawkes.inference.chains import open_chain
from bnphawkes.inference.legs import Course, Step, cut
from bnphawkes.models.history import History
from bnphawkes.models.stream import Stream

GROWTH = 1.25
WARM_UP = 5


@dataclass(frozen=True)
class Options:
    particles: int
    chains: int
    draws: int
    moves: bool

    def __post_init__(self) -> None:
        for name, most in (("particles", 1_000_000), ("chains", 100_000), ("draws", 1_000_000)):
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or not 1 <= value <= most:
                raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")


@dataclass(frozen=True)
class Run:
    """What a chain leaves behind."""

    state: ChainState
    draws: list[History]
    log_joint: np.ndarray  # [draw]; NaN where the draws come from a filter alone

    @property
    def log_evidence(self) -> float:
        return self.state.log_evidence


def default_draws(n_events: int) -> int:
    """Short streams have cheap sweeps and wide posteriors, so they get more draws; very long ones, fewer."""
    return 10 if n_events > 500_000 else int(np.clip(200_000 // n_events, 20, 200))


def stages(first: int, last: int) -> list[int]:
    """The stream's length at each round of moves after `first` events, growing by at most `GROWTH`."""
    lengths = [first]
    while lengths[-1] < last:
        lengths.append(min(max(lengths[-1] + 1, int(lengths[-1] * GROWTH)), last))
    return lengths[1:]


def rounds_at(n_events: int) -> int:
    """Early mistakes cost most, and are cheapest to mend."""
    return min(max(8000 // max(n_events, 1), 1), 20, n_events)


def work(n_events: int, options: Options) -> int:
    """Events that a chain will filter or sweep, for a progress bar."""
    swept = sum(rounds_at(n) * n for n in stages(0, n_events)) + (WARM_UP + options.draws) * n_events
    return n_events + swept * options.moves


def first_state(stream: Stream, options: Options, rng: np.random.Generator) -> ChainState:
    """Hyperparameters start as draws from their priors, which keeps the evidence unbiased.

    Without moves they stay where they start, so those with a vague default prior start at its centre.
    """
    given = [
        law
        for part in (stream.model.prior, *stream.items.fields, *stream.items.vectors)
        for law in part.given.values()
    ]
    values = [
        law.draw(rng) if options.moves or isinstance(law, Fixed) or law in given else law.centre
        for law in stream.hyperparameters.values()
    ]
    return ChainState.before_any_event(stream, np.array(values), rng)


def course(stream: Stream, options: Options) -> Course:
    """The bare filter's particles cannot be put down, so all its work is one leg."""
    n_events, start = len(stream), partial(_start, stream, options)
    if not options.moves:
        return Course(stream, [[]], n_events, start, partial(_filter_all, stream, options))
    steps = [Step(stop, rounds_at(stop)) for stop in stages(0, n_events)]
    steps += [Step(n_events, WARM_UP), *[Step(n_events, 1, drawn=True)] * options.draws]
    return Course(stream, cut(steps), work(n_events, options), start, partial(_follow, stream, options))


def run_chain(
    stream: Stream, options: Options, seed: np.random.SeedSequence, tick: Callable[[int], None]
) -> Run:
    planned = course(stream, options)
    return planned.finish(planned.start(np.random.default_rng(seed)), tick=tick)


def _start(stream: Stream, options: Options, rng: np.random.Generator) -> Run:
    return Run(first_state(stream, options, rng), [], np.zeros(0))


def _filter_all(
    stream: Stream, options: Options, run: Run, _: list[Step], tick: Callable[[int], None]
) -> Run:
    chain = open_chain(stream, run.state, options.particles, tick)
    with chain.own_tracebacks():
        chain.filter(len(stream))
        chain.reach_end()
        draws = chain.draw_particles(options.draws)
        chain.collapse()
    return Run(chain.state(), draws, np.full(options.draws, np.nan))


def _follow(
    stream: Stream, options: Options, run: Run, steps: list[Step], tick: Callable[[int], None]
) -> Run:
    chain = open_chain(stream, run.state, options.particles, tick)
    draws, log_joint = list(run.draws), list(run.log_joint)
    with chain.own_tracebacks():
        for step in steps:
            if chain.n_events < step.stop:
                chain.filter(step.stop)
                if step.stop == len(stream):
                    chain.reach_end()
                chain.collapse()
            chain.move(step.rounds)
            if step.drawn:
                draws.append(chain.history())
                log_joint.append(chain.log_joint())
    chain.hyperparameters.sites.clear()  # They form a cycle, which would keep each leg's workspace alive.
    return Run(chain.state(), draws, np.array(log_joint))


def take_draws(chain: Chain, n_draws: int) -> Run:
    draws, log_joint = [], []
    for _ in range(n_draws):
        chain.move()
        draws.append(chain.history())
        log_joint.append(chain.log_joint())
    return Run(chain.state(), draws, np.array(log_joint))
