"""What happens next between the nodes that are known: counts with intervals, and simulated events."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_generator, check_counts
from bnphawkes.core.compiled import Generator
from bnphawkes.forecasting.forecast import as_length, count_table, event_limit
from bnphawkes.interactions.branching import ANYONE, RECEIVER, REVERSED, ROW, SENDER, Acquaintances, Branched
from bnphawkes.interactions.communities import Communities
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.links import link_keys
from bnphawkes.interactions.rates import PairRates
from bnphawkes.posterior.rates import spread_over

MOST_DRAWS = 20


@dataclass(frozen=True, repr=False)
class InteractionForecast:
    """Counts of events from `start` to `end`: their mean, median and 90% interval, `low` to `high`."""

    start: Any
    end: Any
    totals: pd.DataFrame  # a row for all events, and one for those between pairs new to each other
    communities: pd.DataFrame  # a row for each sender's community
    counts: np.ndarray  # [sample] the total in each continuation
    continuations: list[Events]
    p_supercritical: float  # that some event belongs to a pair whose cascades need not die out
    p_cut_off: float  # the share of continuations that reached `max_events`, whose counts are too low

    def __repr__(self) -> str:
        return (
            f"Forecast from {self.start} to {self.end}\n"
            f"Probability of being supercritical: {self.p_supercritical:.2f}; cut off: {self.p_cut_off:.1%}\n"
            + self.totals.to_string(float_format="{:,.1f}".format)
        )


def last_sequence(contacts: Contacts) -> slice:
    return slice(np.searchsorted(contacts.sequence, len(contacts.closes) - 1), None)


def children_due(rates: PairRates, contacts: Contacts, length: float) -> np.ndarray:
    """[event of the last sequence, kind, decay] within `length` of the end. Spillover's kinds come last."""
    live = last_sequence(contacts)
    own = rates.offspring(contacts)[live]
    weights = np.hstack([own, np.broadcast_to(rates.spillover, (len(own), *rates.spillover.shape))])
    left = np.exp(-np.outer(contacts.end - contacts.time[live], rates.decays))
    return weights * (left * -np.expm1(-rates.decays * length))[:, None]


class _Future:
    """Continuations under one draw of the rates."""

    def __init__(self, rates: PairRates, contacts: Contacts, length: float) -> None:
        self.rates, self.length, self.sides = rates, length, 1 + contacts.directed
        self.past = rates.past(contacts)[last_sequence(contacts)]
        self.known = Acquaintances.of(self.past, rates.n_nodes)
        due = children_due(rates, contacts, length)
        self.shape, self.due = due.shape, np.append(0.0, due.cumsum())

    def draw(self, limit: int, rng: Generator) -> Branched:
        rates, length = self.rates, self.length
        cells = np.searchsorted(self.due[1:], self.due[-1] * rng.random(rng.poisson(self.due[-1])), "right")
        parent, kind, decay = np.unravel_index(cells, self.shape)
        lag = (
            -np.log1p(np.expm1(-rates.decays[decay] * length) * rng.random(len(cells))) / rates.decays[decay]
        )
        spills, children = kind >= self.sides, self.past[parent]
        children = np.where((kind - spills * self.sides)[:, None], children[:, REVERSED], children)
        children[spills, RECEIVER] = ANYONE
        arrivals = rates.arrivals(rng.poisson(rates.total_base * length), rng)
        time = np.append(lag, length * rng.random(len(arrivals)))
        return rates.branch_out(time, np.vstack([children, arrivals]), self.known, length, limit, rng)


def growth(rates: PairRates, rows: np.ndarray) -> np.ndarray:
    """The spectral radius of each pair's 2 × 2 matrix of offspring, plus spillover. At 1 it is critical."""
    by_kind = rates.weights.reshape(len(rates.weights), -1, len(rates.decays)).sum(axis=2)
    (there, back), replies = by_kind[rows.T, 0], by_kind[rows, 1:].sum(axis=2).prod(axis=1)
    return (there + back) / 2 + np.sqrt((there - back) ** 2 / 4 + replies) + rates.spillover.sum()


def forecast(
    post: Communities,
    horizon: Any,
    *,
    samples: int = 500,
    keep: int = 10,
    seed: int | None = 0,
    max_events: int | None = None,
) -> InteractionForecast:
    """Simulate the last sequence on. The arguments are those of `bnphawkes.forecasting.forecast`."""
    contacts, length, rng = post.contacts, as_length(horizon, post.events.dated), as_generator(seed)
    limit = event_limit(contacts.time, contacts.end, length) if max_events is None else max_events
    check_counts(samples=samples, keep=keep, max_events=limit)
    names, labels = np.unique(post.communities, return_inverse=True)
    known = pd.Index(link_keys(*post.network.links.ends.T, n_nodes=len(labels)))
    by_community, facts, kept = [], [], []
    draws = spread_over(post.draws, min(samples, MOST_DRAWS))
    for index, draw in enumerate(draws):
        future = _Future(post.rates(draw, rng), contacts, length)
        for sample in range(index, samples, len(draws)):
            drawn = future.draw(limit, rng)
            sender, receiver, rows = drawn.events[:, SENDER], drawn.events[:, RECEIVER], drawn.events[:, ROW:]
            by_community.append(np.bincount(labels[sender], minlength=len(names)))
            new = known.get_indexer(link_keys(sender, receiver, n_nodes=len(labels))) < 0
            facts.append(
                (len(sender), new.sum(), (growth(future.rates, rows) >= 1.0).any(), not drawn.finished)
            )
            if sample < keep:
                kept.append(_as_events(post, drawn, length))
    table = np.array(facts, np.int64)
    start, end = post.events.as_times(contacts.end + contacts.shift[-1] + np.array([0.0, length]))
    return InteractionForecast(
        start=start,
        end=end,
        totals=count_table(table[:, :2], pd.Index(["all", "between new pairs"]), table[:, 3] == 0),
        communities=count_table(np.array(by_community), pd.Index(names, name="community"), table[:, 3] == 0),
        counts=table[:, 0],
        continuations=kept,
        p_supercritical=float(table[:, 2].mean()),
        p_cut_off=float(table[:, 3].mean()),
    )


def _as_events(post: Communities, drawn: Branched, length: float) -> Events:
    start, names = post.contacts.end + post.contacts.shift[-1], post.nodes.to_numpy(object)
    bare = Events.from_arrays(
        start + drawn.time,
        sender=names[drawn.events[:, SENDER]],
        receiver=names[drawn.events[:, RECEIVER]],
        directed=post.events.directed,
        start=start,
        end=start + (length if drawn.finished else drawn.time[-1]),
    )
    return replace(
        bare, dated=post.events.dated, zone=post.events.zone, sequence_names=post.events.sequence_names[-1:]
    )
