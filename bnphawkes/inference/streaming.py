"""Chains that keep up with a growing stream.

Each batch is filtered as it comes, and moves run whenever the stream has grown by the schedule's factor.
A chain's position is a saved state and the batches filtered since. Filtering those again gives the same
chain, so keeping it alive between batches saves time and changes nothing.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bnphawkes.inference import schedule
from bnphawkes.inference.capacity import Capacity
from bnphawkes.inference.chain import Chain, ChainState, Moment
from bnphawkes.inference.chains import open_chain
from bnphawkes.inference.schedule import Options, Run
from bnphawkes.models.later import log_newcomers
from bnphawkes.models.stream import Stream
from bnphawkes.progress import Tick, side_by_side


@dataclass(frozen=True)
class Feed:
    """How far the chains have got."""

    states: list[ChainState]
    stops: tuple[int, ...]  # the stream's length after each batch since `states`
    moved_at: int  # its length at the last moves
    started_at: int  # its length when its defaults were taken from the data

    @classmethod
    def after(cls, runs: list[Run], stream: Stream) -> "Feed":
        states = [replace(run.state, present=Moment.end_of(stream)) for run in runs]
        return cls(states, (), len(stream), len(stream))


def due_stages(moved_at: int, n_events: int, options: Options) -> list[int]:
    """The lengths, up to `n_events`, at which the stream has grown by a whole step of the schedule."""
    return schedule.stages(moved_at, n_events + 1)[:-1] if options.moves else []


def newcomer_terms(chain: Chain, stop: int) -> np.ndarray:
    """[event] what the arrival of users adds to the log density of the next events, up to `stop`."""
    return log_newcomers(chain.stream, chain.n_events, chain.space.rates.base_mean)[: stop - chain.n_events]


def _take_batch(chain: Chain, stop: int) -> None:
    with chain.own_tracebacks():
        chain.reweigh(newcomer_terms(chain, stop).sum())
        chain.filter(stop)
        chain.collapse()


def wake(feed: Feed, stream: Stream, options: Options) -> list[Chain]:
    """The chains as they stand after the feed's batches, with room to spare."""
    capacity = Capacity.of(stream).with_spare()
    chains = [open_chain(stream, state, options.particles, lambda _: None, capacity) for state in feed.states]
    for chain in chains:
        for stop in feed.stops:
            _take_batch(chain, stop)
    return chains


def states_now(feed: Feed, stream: Stream, options: Options, chains: list[Chain]) -> list[ChainState]:
    return [chain.state() for chain in chains or wake(feed, stream, options)] if feed.stops else feed.states


def absorb(
    feed: Feed, before: Stream, stream: Stream, options: Options, chains: list[Chain], progress: bool | None
) -> tuple[Feed, list[Chain]]:
    """Take in the events that `stream` adds to `before`. `chains` are those kept alive, and get used up."""
    if len(stream) == len(before):
        return feed, chains
    needed, due = Capacity.of(stream), due_stages(feed.moved_at, len(stream), options)
    vocabularies = [[len(field.vocabulary) for field in each.items.fields] for each in (before, stream)]
    if due or vocabularies[0] != vocabularies[1]:  # so the earlier batches cannot be filtered as they were
        feed, chains = replace(feed, states=states_now(feed, before, options, chains), stops=()), []
    if due:
        jobs = [partial(_run_stages, stream, state, options, due) for state in feed.states]
        work = len(jobs) * (due[-1] - len(before) + sum(schedule.rounds_at(n) * n for n in due))
        feed = replace(feed, states=side_by_side(jobs, "Updating", work, progress), moved_at=due[-1])
    feed = replace(feed, stops=(*feed.stops, len(stream)))
    if not (chains and chains[0].capacity.holds(needed)):
        return feed, wake(feed, stream, options)
    for chain in chains:
        chain.follow(stream)
        _take_batch(chain, len(stream))
    return feed, chains


def _run_stages(
    stream: Stream, state: ChainState, options: Options, stops: list[int], tick: Tick
) -> ChainState:
    chain = open_chain(stream, state, options.particles, tick)
    for stop in stops:
        _take_batch(chain, stop)
        with chain.own_tracebacks():
            chain.move(schedule.rounds_at(stop))
    return chain.state()


def start_over(stream: Stream, options: Options, seed: np.random.SeedSequence, progress: bool | None) -> Feed:
    """Run new chains through a stream whose defaults were derived afresh. The draws can wait."""
    brief = replace(options, draws=1)
    jobs = [partial(schedule.run_chain, stream, brief, own) for own in seed.spawn(options.chains)]
    work = options.chains * schedule.work(len(stream), brief)
    return Feed.after(side_by_side(jobs, "Updating", work, progress), stream)


def draw(feed: Feed, stream: Stream, options: Options, chains: list[Chain]) -> list[Run]:
    """Draws given every event. They come from copies of the chains, so asking changes no later result."""
    jobs = [partial(_finish, stream, state, options) for state in states_now(feed, stream, options, chains)]
    sweeps = schedule.WARM_UP + options.draws
    return side_by_side(jobs, "Drawing", len(jobs) * sweeps * len(stream), None)


def catch_up(stream: Stream, state: ChainState, options: Options, tick: Tick) -> Run:
    """Take a chain through the rest of the stream in one go, and draw."""
    due = due_stages(len(state.history.cause), len(stream), options)
    chain = open_chain(stream, _run_stages(stream, state, options, due, tick), options.particles, tick)
    _take_batch(chain, len(stream))
    return _finish(stream, chain.state(), options, tick)


def _finish(stream: Stream, state: ChainState, options: Options, tick: Tick) -> Run:
    chain = open_chain(stream, state, options.particles, tick)
    with chain.own_tracebacks():
        chain.reach_end()
        chain.collapse()
        if not options.moves:
            return Run(chain.state(), [chain.history()] * options.draws, np.full(options.draws, np.nan))
        chain.move(schedule.WARM_UP)
        return schedule.take_draws(chain, options.draws)
