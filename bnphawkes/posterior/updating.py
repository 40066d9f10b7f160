"""`Posterior.update`: the posterior that follows from later events."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.inference.chain import Chain
from bnphawkes.inference.schedule import Options, default_draws
from bnphawkes.inference.streaming import Feed, absorb, start_over
from bnphawkes.models.later import extend
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.stream import Stream, prepare

if TYPE_CHECKING:
    from bnphawkes.posterior.patterns import Patterns

OUTGROWN = 2.0
"""Vocabulary, decays, cycle and scales are taken from the data again each time it grows by this factor."""


def with_later(post: "Patterns", later: Events, *, grow: bool) -> tuple[Events, Stream]:
    """The posterior's events and stream, extended. Ties are spread in the same way for every model."""
    if type(post.model).program is not HawkesMixture.program:
        raise InputError(
            f"{type(post.model).__name__} overrides `program`, so it cannot score or absorb later events."
        )
    return extend(post.stream, post.events, later, np.random.default_rng(len(post.stream)), grow=grow)


def advance(
    post: "Patterns", events: Events, stream: Stream, chains: list[Chain], progress: bool | None
) -> tuple[Stream, Options, Feed, list[Chain]]:
    """Bring the chains to the end of the extended stream. Nothing is changed but the live `chains`."""
    feed, options = post.feed, post.options
    if len(stream) < OUTGROWN * feed.started_at:
        return stream, options, *absorb(feed, post.stream, stream, options, chains, progress)
    seed = feed.states[0].random["state"]["state"]
    stream = prepare(post.model, events, seed)
    if options.draws == default_draws(feed.started_at):
        options = replace(options, draws=default_draws(len(stream)))
    return stream, options, start_over(stream, options, np.random.SeedSequence(seed), progress), []
