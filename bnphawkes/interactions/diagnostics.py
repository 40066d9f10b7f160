"""The checks of an interaction fit: its chains' agreement, rescaled gaps within pairs, and replicas."""

import numpy as np
import pandas as pd

from bnphawkes.core.arguments import as_count, as_generator
from bnphawkes.core.compiled import Generator
from bnphawkes.diagnostics.convergence import named_traces
from bnphawkes.diagnostics.diagnosis import Diagnosis, judge
from bnphawkes.diagnostics.replicas import PERIODS, compare_with_replicas
from bnphawkes.diagnostics.rescaling import Residuals
from bnphawkes.interactions.communities import Communities
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.forecast import MOST_DRAWS
from bnphawkes.interactions.links import link_keys
from bnphawkes.interactions.rates import PairRates
from bnphawkes.models.traces import triggered_until
from bnphawkes.posterior.rates import spread_over
from bnphawkes.priors.seating import EXOGENOUS

STATISTICS = ("events", "links", "most_partners", "median_gap", "turn_taking", "busiest_period")
_EXPLOSION = 3  # A replica stops growing at this many times the data's length.


def diagnose(post: Communities, replicas: int, seed: int | None) -> Diagnosis:
    as_count(replicas, "replicas")
    checks = predictive_checks(post, replicas, as_generator(seed))
    return judge(post, traces(post), residuals(post, seed), checks)


def traces(post: Communities) -> dict[str, np.ndarray]:
    summaries = {
        "n_patterns": [len(np.unique(draw.pattern)) for draw in post.draws],
        "exogenous_share": [np.mean(draw.cause == EXOGENOUS) for draw in post.draws],
    }
    return named_traces(post.runs, summaries, post.laws)


def residuals(post: Communities, seed: int | None) -> Residuals:
    """Each link is followed from its first event, under one draw, and the links are laid end to end.

    Events that the draw puts down to spillover excite their pair, but end no gap.
    """
    contacts, links, rng = post.contacts, post.network.links, as_generator(seed)
    draw = post.draws[rng.integers(len(post.draws))]
    rates, link = post.rates(draw, rng), links.arc // links.sides
    time, sequence = contacts.time[links.event], contacts.sequence[links.event]
    is_last = np.diff(link, append=-1) != 0
    until = np.where(is_last, contacts.end, np.roll(time, -1))
    mass = rates.base(*links.arcs.T).reshape(-1, links.sides).sum(axis=1)[link] * (until - time)
    channel, offspring = link * len(contacts.closes) + sequence, rates.offspring(contacts).sum(axis=1)
    mass += triggered_until(
        time, channel, np.minimum(until, contacts.closes[sequence]), rates.decays, offspring[links.event]
    )
    following = np.roll(links.event, -1)
    ends_gap = ~is_last & (draw.cause[following] + 1 < post.network.n_causes)
    return Residuals.of(np.diff(np.cumsum(mass)[ends_gap], prepend=0.0), contacts.order[following[ends_gap]])


def predictive_checks(post: Communities, replicas: int, rng: Generator) -> pd.DataFrame:
    contacts, draws, drawn = post.contacts, spread_over(post.draws, min(replicas, MOST_DRAWS)), []
    for index, draw in enumerate(draws):
        rates = post.rates(draw, rng)
        drawn += [
            describe(contacts, *_replica(contacts, rates, rng)) for _ in range(index, replicas, len(draws))
        ]
    observed = describe(contacts, contacts.time, contacts.sender, contacts.receiver)
    table = compare_with_replicas(observed, pd.DataFrame(drawn, columns=STATISTICS))
    return table if contacts.directed else table.drop("turn_taking")


def _replica(contacts: Contacts, rates: PairRates, rng: Generator) -> list[np.ndarray]:
    """Times, senders and receivers over the same windows."""
    parts, lengths = [], np.diff(contacts.closes, prepend=0.0)
    for close, length in zip(contacts.closes, lengths, strict=True):
        drawn = rates.from_rest(length, int(_EXPLOSION * (1 + len(contacts) * length / contacts.end)), rng)
        parts.append((drawn.time + close - length, *drawn.events.T[:2]))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def describe(contacts: Contacts, time: np.ndarray, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
    """The `STATISTICS` of events in order of time. Turn taking is how often a pair's sender changes."""
    keys = link_keys(sender, receiver, n_nodes=len(contacts.nodes))
    order = np.argsort(keys, kind="stable")
    follows = np.diff(keys[order]) == 0
    links = keys[order][np.append(True, ~follows)[: len(keys)]]
    partners = np.bincount(np.concatenate(np.divmod(links, len(contacts.nodes)))).max(initial=0)
    gaps, turns = np.diff(time[order])[follows], np.diff(sender[order])[follows] != 0
    pace = (np.median(gaps), turns.mean()) if len(gaps) else (np.nan, np.nan)
    return np.array(
        [len(time), len(links), partners, *pace, np.histogram(time, PERIODS, (0.0, contacts.end))[0].max()]
    )
