"""Scores from the particle filter, which goes on learning from each event that it has scored.

An event's score is the step in the log evidence, before resampling. The filter follows survival only as
it differs between particles, so the part that they share is added here, one gap at a time.
"""

import math

import numpy as np

from bnphawkes.core.compiled import Generator, compiled, inner
from bnphawkes.inference.chain import Chain
from bnphawkes.inference.features.chain import FeatureChain
from bnphawkes.inference.features.choice import Choice, log_intensity
from bnphawkes.inference.features.filter import absorb_set, approach, survival_of
from bnphawkes.inference.filter import filter_events
from bnphawkes.inference.particles import Particles, keep_one, log_sum_exp, weigh_particles
from bnphawkes.inference.rates import SPENT, Rates, account_exposure, refresh, survives
from bnphawkes.inference.schedule import Options, rounds_at
from bnphawkes.inference.shortlist import every_pattern
from bnphawkes.inference.streaming import due_stages, newcomer_terms
from bnphawkes.inference.workspace import Workspace, rate_terms

TIME, MARKS = 0, 1


def score_learning(chain: Chain, options: Options) -> tuple[np.ndarray, float]:
    """[event, TIME or MARKS] for the rest of the chain's stream, and the log survival after that."""
    stream, first = chain.stream, chain.n_events
    scores = np.zeros((len(stream) - first, 2))

    def advance(stop: int) -> None:
        if isinstance(chain, FeatureChain):
            sets = chain.particles.capacity
            chain.reweigh(_filter_and_score_sets(chain.choice, stop, sets, chain.rng, scores, first))
        else:
            with every_pattern(chain.space.shortlist):
                _filter_and_score(chain.space, chain.particles, stop, chain.rng, scores, first)

    for stop in [*due_stages(first, len(stream) - 1, options), len(stream)]:
        scores[chain.n_events - first : stop - first, TIME] = newcomer_terms(chain, stop)
        chain.filter(stop, advance)
        if stop < len(stream):
            chain.collapse()
            chain.move(rounds_at(stop))
    scores += np.outer(stream.log_user[first:], [1.0, -1.0])  # the filter counts the user with the marks
    at_last_event = weigh_particles(chain.space, chain.particles)
    chain.reach_end()
    return scores, weigh_particles(chain.space, chain.particles) - at_last_event


@inner
def _survival_step(mean: float, dispersion: float, count: float, exposure: float, more: float) -> float:
    """How much `log_survival` changes with more exposure. Most steps are small enough for a short series."""
    expected = mean * more / (1.0 + mean * dispersion * exposure)
    x = dispersion * expected
    shrinkage = 1.0 - x * (1 / 2 - x * (1 / 3 - x / 4)) if x < 1e-3 else math.log1p(x) / x
    return -(1.0 + count * dispersion) * expected * shrinkage


@inner
def _age(rates: Rates, pattern: int, kept: np.ndarray, time: float) -> float:
    """Take a pattern from the present to a time that keeps these shares of its kernels' mass."""
    refresh(rates, pattern)
    total, dispersion = 0.0, rates.weight_dispersion
    for decay in range(len(kept)):
        pending = rates.pending[pattern, decay]
        if abs(pending) > 1e-16:
            count, exposure = rates.triggered[pattern, decay], rates.exposure[pattern, decay]
            more = pending * (1.0 - kept[decay])
            total += _survival_step(rates.weight_mean[decay], dispersion, count, exposure, more)
            rates.exposure[pattern, decay], rates.pending[pattern, decay] = exposure + more, pending - more
    rates.stamp[pattern] = time
    return total


@compiled
def wait_for(space: Workspace, event: int) -> float:
    """Move the present to an event. Returns the change in the live particle's survival terms.

    All patterns age by the same lag, so within a sequence they share their exponentials.
    """
    rates, room, kept = space.rates, space.room, space.by_decay
    if rates.sequence[event] != rates.now_sequence:
        before = rate_terms(space, False)
        rates.now, rates.now_clock = rates.time[event], rates.clock[event]
        rates.now_sequence = rates.sequence[event]
        return rate_terms(space, False) - before
    total, ticks, time = 0.0, rates.clock[event] - rates.now_clock, rates.time[event]
    for account, count in enumerate(rates.exogenous):
        if rates.presence[account] != 0.0:
            exposure, more = account_exposure(rates, account), rates.presence[account] * ticks
            total += _survival_step(rates.base_mean, rates.base_dispersion, count, exposure, more)
    for decay in range(len(kept)):
        kept[decay] = survives(rates.decays[decay] * (time - rates.now))
    # Only recent events have kernel mass left. If they are the fewer, the patterns are found through them.
    recent, level = np.searchsorted(rates.time, rates.now - SPENT / rates.decays.min()), room.depth - 1
    for index in range(min(event - recent, room.n_nodes[level]) if time > rates.now else 0):
        by_event = event - recent < room.n_nodes[level]
        pattern = room.path[recent + index, level] if by_event else room.nodes[level, index]
        if rates.stamp[pattern] != time:
            total += _age(rates, pattern, kept, time)
    rates.now, rates.now_clock = time, rates.clock[event]
    return total


@compiled
def _filter_and_score(
    space: Workspace, particles: Particles, stop: int, rng: Generator, scores: np.ndarray, first: int
) -> None:
    """Each log evidence here leaves out the survival terms of the particle that was live before the step."""
    for event in range(space.n_events, stop):
        if particles.n_disputed == len(particles.disputed):
            keep_one(space, particles, rng)
        before = particles.static[particles.live] - math.log(particles.share[particles.live])
        quiet, log_weight, marked = wait_for(space, event), particles.log_weight[: particles.count], 0.0
        filter_events(space, particles, event + 1, rng)
        # The step leaves behind what it found for each parent. Any survivor reveals the children's scale.
        for parent in range(len(log_weight)):
            log_weight[parent] += math.log(particles.intensity[parent])
            marked += particles.marked[parent] * particles.scale[parent]
        child, timed = particles.kept[0], log_sum_exp(log_weight)
        log_scale = (
            particles.static[0] + particles.child_offset[child] - math.log(particles.child_weight[child])
        )
        scores[event - first, TIME] += quiet + timed - before
        scores[event - first, MARKS] += log_scale + math.log(marked) - timed


@inner
def write_parts(space: Workspace, event: int, score: np.ndarray, log_timed: float, log_whole: float) -> None:
    """Add an estimate of the log intensity with the marks. The one without them only divides it."""
    marked = space.topics.start[event + 1] > space.topics.start[event] or len(space.traces.side) == 0
    score[TIME] += log_timed if marked else log_whole
    score[MARKS] += (log_whole - log_timed) * marked


@compiled
def _filter_and_score_sets(
    choice: Choice, stop: int, n_sets: int, rng: Generator, scores: np.ndarray, first: int
) -> float:
    """The same under a feature prior. Returns what `filter_sets` does."""
    space, total = choice.space, 0.0
    for event in range(space.n_events, stop):
        scores[event - first, TIME] += wait_for(space, event)
        approach(space, event)
        log_timed = log_intensity(choice, event, n_sets, rng)
        log_whole = absorb_set(choice, event, n_sets, rng)
        write_parts(space, event, scores[event - first], log_timed, log_whole)
        total += log_whole - survival_of(space, event)
    return total
