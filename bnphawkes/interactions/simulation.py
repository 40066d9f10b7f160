"""Drawing streams from the interaction model, with the truth that a fit should find."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.compiled import Generator, compiled
from bnphawkes.core.laws import Gamma, as_number
from bnphawkes.core.thinning import EVENT_LIMIT
from bnphawkes.interactions.by_node.rates import BlockRates, Layout
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.interactions.rates import gamma_posterior
from bnphawkes.models.cascades import NO_PARENT, draw_seat
from bnphawkes.models.mark_draws import draw_settings
from bnphawkes.models.simulation import BRANCHING_RATIO, DECAYS, check_counts
from bnphawkes.models.stream import shape_and_mean
from bnphawkes.priors.room import Room

BASE_RATE = Gamma(0.5, 50.0)


def simulate(
    model: InteractionHawkes,
    n_events: int | None = None,
    nodes: int = 30,
    *,
    horizon: float | None = None,
    directed: bool = True,
    seed: int | Generator | None = None,
    communities: Any = None,
    base_rates: Any = None,
    weights: Any = None,
    max_events: int = EVENT_LIMIT,
) -> Events:
    """Draw a stream exactly from the model, among "node0", "node1" and so on.

    A setting that has a prior is drawn from it. Of those left out, base rates are near 0.01, the decays
    are 5 and 1, branching ratios are near 0.5, and there is no spillover. The events' `extra` holds the
    truth: `exogenous`, `parent` (a row, or -1), `sender_community` and `receiver_community`, and under a
    nested prior `sender_level_1` and so on.

    Args:
        n_events, horizon: Stop at the first of them. Without `n_events`, passing `max_events` is an error.
        communities: Plant these, one for each node and numbered from 0, instead of drawing them.
        base_rates: With `communities`, plant the [sender's, receiver's] base rates.
        weights: Likewise [sender's, receiver's, component]: repetition at each decay, then if directed
            reciprocation. They are the weights by which the block is excited.
    """
    if n_events is None and horizon is None:
        raise InputError("Say when to stop: give n_events, horizon or both.")
    check_counts(n_events=n_events, nodes=nodes, max_events=max_events)
    end, rng = math.inf if horizon is None else as_number(horizon, "horizon"), np.random.default_rng(seed)
    path = _draw_paths(model, nodes, rng) if communities is None else _planted(communities)
    if len(path) < 2:
        raise InputError("An interaction needs two nodes at least.")
    if communities is None and not (base_rates is None and weights is None):
        raise InputError("base_rates and weights are given by community, so they need communities=.")
    shape = model.activity_shape.draw(rng) if model.activity_shape else model.activity_law.centre
    activity = gamma_posterior(shape, 1.0, np.zeros(len(path)), np.zeros(len(path)), rng)
    rates = _draw_rates(model, Layout(path, activity, directed), base_rates, weights, rng)
    if not rates.total_base > 0.0:
        raise InputError("The base rates are too near zero for any event to happen.")
    drawn = rates.from_rest(end, n_events or max_events, rng)
    if n_events is None and not drawn.finished:
        raise InputError(
            f"The simulation reached max_events={max_events:,} at time {drawn.time[-1]:g}. The largest "
            f"branching ratio is {rates.weights.sum(axis=1).max():.3g}, and one of 1 or more can explode."
        )
    sender, receiver = drawn.events.T[:2]
    names = np.array([f"node{k}" for k in range(len(path))], object)
    truth: dict[str, np.ndarray] = {}
    levels = [f"level_{level}" for level in range(1, path.shape[1])] + ["community"]
    for role, node in (("sender", sender), ("receiver", receiver)):
        truth |= {f"{role}_{name}": labels[node] for name, labels in zip(levels, path.T, strict=True)}
    return Events.from_arrays(
        drawn.time,
        sender=names[sender],
        receiver=names[receiver],
        directed=directed,
        start=0.0,
        end=end if drawn.finished and end < math.inf else drawn.time[-1],
        extra={"exogenous": drawn.parent == NO_PARENT, "parent": drawn.parent, **truth},
    )


@compiled
def _seat_everyone(room: Room, rng: Generator) -> None:
    for node in range(len(room.user)):
        draw_seat(room, node, rng)


def _draw_paths(model: InteractionHawkes, nodes: int, rng: Generator) -> np.ndarray:
    room = model.prior.open_room(np.arange(nodes), np.zeros(nodes), nodes)
    for level in range(room.depth):
        room.settings[level] = draw_settings(model.prior, rng)
    _seat_everyone(room, rng)
    return pd.factorize(room.path.ravel())[0].reshape(nodes, -1)


def _planted(communities: Any) -> np.ndarray:
    labels = np.asarray(communities)
    if labels.ndim != 1 or labels.dtype.kind not in "iu" or set(labels) != set(range(len(set(labels)))):
        raise InputError("communities must give each node a whole number, from 0 and with none left out.")
    return labels[:, None]


def _draw_rates(
    model: InteractionHawkes, layout: Layout, base_rates: Any, weights: Any, rng: Generator
) -> BlockRates:
    decays = np.array(model.kernel.decays or DECAYS)
    n_components, parts = len(decays) * (1 + layout.directed), []
    weight = model.kernel.weight or Gamma(BRANCHING_RATIO.shape / n_components, BRANCHING_RATIO.rate)
    for name, given, law, more in (
        ("base_rates", base_rates, model.base_rate or BASE_RATE, ()),
        ("weights", weights, weight, (n_components,)),
    ):
        nothing = np.zeros((layout.width, layout.width, *more))
        values = (
            gamma_posterior(*shape_and_mean(law), nothing, nothing, rng)
            if given is None
            else np.asarray(given, float)
        )
        if values.shape != nothing.shape or not np.all((values >= 0.0) & (values < math.inf)):
            raise InputError(f"{name} must have the shape {nothing.shape}, and be finite and not negative.")
        parts.append(values.reshape(layout.width**2, -1))
    spillover = [model.spillover.draw(rng) for _ in decays] if model.spillover else []
    return BlockRates(layout, np.hstack(parts), decays, np.array(spillover))
