"""Scores from several posterior draws, combined."""

from dataclasses import replace
from functools import partial

import numpy as np

from bnphawkes.core import Events
from bnphawkes.core.arguments import check_counts
from bnphawkes.core.ranking import Scores
from bnphawkes.inference.chain import ChainState, Moment
from bnphawkes.inference.chains import open_chain
from bnphawkes.inference.schedule import Options, Run
from bnphawkes.models.stream import Stream
from bnphawkes.posterior import Patterns
from bnphawkes.posterior.updating import with_later
from bnphawkes.progress import Tick, side_by_side
from bnphawkes.scoring.frozen import frozen_capacity, score_frozen
from bnphawkes.scoring.learning import TIME, score_learning


def score(post: Patterns, later: Events, frozen: bool, starts: int, progress: bool | None) -> Scores:
    check_counts(starts=starts)
    stream, first = with_later(post, later, grow=False)[1], len(post.stream)
    if len(later) == 0:
        return Scores(np.zeros(0), np.zeros(0))
    found = score_stream(
        post.runs, post.stream, stream, post.options, frozen, starts, later.end_given, progress
    )
    rows = np.argsort(stream.order[first:])
    return Scores(found.time[rows], found.marks[rows], found.sampler_error)


def score_stream(
    runs: list[Run],
    fitted: Stream,
    stream: Stream,
    options: Options,
    frozen: bool,
    starts: int,
    to_end: bool,
    progress: bool | None,
) -> Scores:
    """The scores of the events that `stream` adds to the one that was `fitted`, in its own order."""
    jobs = [
        partial(_score_from, state, stream, options, frozen, to_end)
        for state in _starting_states(runs, fitted, starts)
    ]
    steps = np.array(side_by_side(jobs, "Scoring", len(jobs) * (len(stream) - len(fitted)), progress))
    mix = _mix_equally if frozen else _mix_by_evidence
    # Starts that go astray get no weight, so it is whole chains that show how much the mixture varies.
    totals = [mix(own).sum() for own in np.split(steps, len(runs) if len(runs) > 1 else starts)]
    error = np.std(totals, ddof=1) / np.sqrt(len(totals)) if len(totals) > 1 else 0.0
    time, marks = mix(steps).T
    return Scores(time, marks, float(error))


def _starting_states(runs: list[Run], fitted: Stream, starts: int) -> list[ChainState]:
    """Evenly spaced draws of each chain, ending with its last, each with random numbers of its own."""
    states, end = [], Moment.end_of(fitted)
    for run in runs:
        seeds = np.random.SeedSequence(run.state.random["state"]["state"]).spawn(starts)
        for start, seed in enumerate(seeds):
            history = run.draws[-1 - start * len(run.draws) // starts]
            random = dict(np.random.default_rng(seed).bit_generator.state)
            states.append(replace(run.state, history=history, log_evidence=0.0, random=random, present=end))
    return states


def _score_from(
    state: ChainState, stream: Stream, options: Options, frozen: bool, to_end: bool, tick: Tick
) -> np.ndarray:
    capacity = frozen_capacity(stream, state.history) if frozen else None
    chain = open_chain(stream, state, options.particles, tick, capacity)
    with chain.own_tracebacks():
        steps, survival = score_frozen(chain) if frozen else score_learning(chain, options)
    steps[-1, TIME] += survival * to_end
    return steps


def _mix_by_evidence(steps: np.ndarray) -> np.ndarray:
    """[start, event, part] to [event, part], weighing each start by the density of all that came before."""
    evidence = np.logaddexp.reduce(steps.reshape(len(steps), -1).cumsum(axis=1)) - np.log(len(steps))
    return np.diff(evidence, prepend=0.0).reshape(steps.shape[1:])


def _mix_equally(steps: np.ndarray) -> np.ndarray:
    """The same, with the weights level again before each event: reweighing the starts would be learning."""
    return np.diff(np.logaddexp.reduce(steps.cumsum(axis=2)) - np.log(len(steps)), prepend=0.0)
