"""One-step-ahead scores under the posterior mean of every pair's base rate and kernel.

Nodes that only the later events name are taken to have been there, and silent, from the start.
Unless frozen, the chains take in each batch of events once it has been scored.
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from bnphawkes.inference.schedule import Options
from bnphawkes.interactions.by_node.rates import BlockRates, block_rates
from bnphawkes.interactions.by_node.schedule import NodeRun, resume, run_to_end
from bnphawkes.interactions.links import BASE
from bnphawkes.interactions.network import Network
from bnphawkes.models.traces import triggered_until
from bnphawkes.posterior.rates import spread_over
from bnphawkes.progress import Tick, side_by_side
from bnphawkes.scoring.scores import Scores

BATCHES = 8


def score_nodes(
    runs: list[NodeRun],
    fitted: Network,
    whole: Network,
    options: Options,
    frozen: bool,
    starts: int,
    to_end: bool,
    progress: bool | None,
) -> Scores:
    first, last = len(fitted.contacts), len(whole.contacts)
    stops = np.unique(np.linspace(first, last, 2 if frozen else BATCHES + 1).astype(int))
    brief = replace(options, draws=starts)
    jobs = [partial(_predict, run, fitted, whole.ready(), stops, brief) for run in runs]
    intensity, mass = np.stack(side_by_side(jobs, "Scoring", len(jobs) * (last - first), progress), axis=1)
    mass[:, -2] += mass[:, -1] * to_end
    intensity, mass = intensity[:, :-1], mass[:, :-1]
    totals = (np.log(intensity) - mass).sum(axis=1)
    scores = np.log(intensity.mean(axis=0)) - mass.mean(axis=0)
    error = float(totals.std(ddof=1) / np.sqrt(len(runs))) if len(runs) > 1 else 0.0
    return Scores(scores, np.zeros(len(scores)), error)


def _predict(
    run: NodeRun, fitted: Network, whole: Network, stops: np.ndarray, options: Options, tick: Tick
) -> np.ndarray:
    """[intensity or mass, later event] and then a column for the silence after the last."""

    def pulse(_: int) -> None:
        tick(0)

    known = replace(fitted, contacts=replace(fitted.contacts, nodes=whole.contacts.nodes))
    rng, draws = np.random.default_rng(run.random["state"]["state"]), []
    for draw in spread_over(run.draws[::-1], options.draws):
        start = replace(run, draws=[draw], random=dict(rng.spawn(1)[0].bit_generator.state))
        draws += run_to_end(
            resume(start, fitted, known, pulse), 0, replace(options, draws=1, moves=False)
        ).draws
    run, columns = replace(run, draws=draws[::-1]), []
    for first, stop in pairwise(stops):
        if first > stops[0]:
            before, known = known, replace(whole, contacts=whole.contacts.up_to(first))
            run = run_to_end(resume(run, before, known, pulse), 0, options)
        found = _under_mean_rates(
            [block_rates(known, draw) for draw in run.draws], whole, first, known.contacts.end
        )
        columns.append(found[:, : stop - first + (stop == stops[-1])])
        tick(stop - first)
    return np.hstack(columns)


def _under_mean_rates(draws: list[BlockRates], network: Network, first: int, since: float) -> np.ndarray:
    """The intensity of each event from `first` on, and the events expected in the gap before it."""
    contacts, links = network.contacts, network.links
    sender, receiver = contacts.sender[first:], contacts.receiver[first:]
    table = np.mean([rates.table[rates.layout.block(sender, receiver)] for rates in draws], axis=0)
    table[:, BASE] = np.mean([rates.base(sender, receiver) for rates in draws], axis=0)
    places = links.in_time_order(np.arange(len(contacts)))[first:]
    spillover = np.mean([rates.spillover for rates in draws], axis=0)
    spilled = network.spillover_traces[places] @ spillover[:1].ravel()
    intensity = np.append((table * network.traces[places]).sum(axis=1) + spilled, 1.0)

    within_pair = sum(rates.offspring(contacts).sum(axis=1) for rates in draws) / len(draws)
    offspring = within_pair + spillover.sum(axis=0)
    closes, times = contacts.closes[contacts.sequence], np.append(contacts.time, contacts.end)
    triggered, already = (
        triggered_until(
            contacts.time, contacts.sequence, np.minimum(until, closes), network.decays, offspring
        )
        for until in (times[1:], np.maximum(contacts.time, since))
    )
    mass = np.mean([rates.total_base for rates in draws]) * np.diff(times[first:], prepend=since)
    mass += (triggered - already)[first - 1 :]
    return np.array([intensity, mass])
