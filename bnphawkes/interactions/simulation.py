"""Drawing streams from the interaction model, with the truth that a fit should find."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_generator, as_number, check_counts
from bnphawkes.core.compiled import Generator, compiled
from bnphawkes.core.laws import Gamma, Law
from bnphawkes.core.limits import EVENT_LIMIT
from bnphawkes.interactions.branching import RECEIVER, ROW, SENDER, Branched
from bnphawkes.interactions.by_node.rates import BlockRates, Layout
from bnphawkes.interactions.rates import Kernels
from bnphawkes.models.cascades import NO_PARENT, draw_seat
from bnphawkes.models.mark_draws import Paths, Sets, Sizes, draw_marks, draw_settings, draw_tokens
from bnphawkes.models.simulation import BASE_RATE as SENDING_RATE
from bnphawkes.models.simulation import BRANCHING_RATIO, DECAYS, arrival_times
from bnphawkes.models.stream import shape_and_mean
from bnphawkes.posterior.parameters import draw_rates
from bnphawkes.priors import FeaturePrior
from bnphawkes.priors.features.buffet import draw_patterns, padded_sets
from bnphawkes.priors.room import Room

if TYPE_CHECKING:
    from bnphawkes.interactions.model import InteractionHawkes

BASE_RATE = Gamma(0.5, 50.0)
MARK_SIZES = Sizes(words=1000, text_length=10, categories=10, dimensions=None)
_SPARE = 4  # times as many arrivals as events, since one that draws its own sender goes unrecorded


def simulate(
    model: "InteractionHawkes",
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
    nested prior `sender_level_1` and so on. Under membership="event" a node sends about 0.1 events
    per unit of time, and the truth is each event's `pattern`.

    Args:
        n_events, horizon: Stop at the first of them. Without `n_events`, passing `max_events` is an error.
        communities: Plant these, one for each node and numbered from 0, instead of drawing them.
        base_rates: With `communities`, plant the [sender's, receiver's] base rates.
        weights: Likewise [sender's, receiver's, component]: repetition at each decay, then if directed
            reciprocation. They are the weights by which the block is excited.
    """
    if n_events is None and horizon is None:
        raise InputError("Say when to stop: give n_events, horizon or both.")
    check_counts(nodes=nodes, max_events=max_events, n_events=max_events if n_events is None else n_events)
    end, rng = math.inf if horizon is None else as_number(horizon, "horizon"), as_generator(seed)
    limit = n_events or max_events
    if (nodes if communities is None else np.size(communities)) < 2:
        raise InputError("An interaction needs two nodes at least.")
    if communities is None and not (base_rates is None and weights is None):
        raise InputError("base_rates and weights are given by community, so they need communities=.")
    if model.membership == "node":
        path = (
            _draw_paths(model, np.arange(nodes), np.zeros(nodes), nodes, rng)
            if communities is None
            else _planted(communities)
        )
        kernels, drawn, columns = _by_node(model, path, directed, base_rates, weights, end, limit, rng)
    elif directed and communities is None:
        kernels, drawn, columns = _by_event(model, nodes, end, limit, rng)
    else:
        raise InputError("Only membership='node' can simulate undirected events or planted communities.")
    if n_events is None and not drawn.finished:
        raise InputError(
            f"The simulation reached max_events={max_events:,} at time {drawn.time[-1]:g}. The largest "
            f"branching ratio is {kernels.weights.sum(axis=1).max():.3g}, and one of 1 or more can explode."
        )
    if end == math.inf and len(drawn.time) < limit:
        raise InputError("The base rates are too near zero for so many events to happen.")
    names = np.array([f"node{k}" for k in range(kernels.n_nodes)], object)
    columns["extra"] = {"exogenous": drawn.parent == NO_PARENT, "parent": drawn.parent, **columns["extra"]}
    return Events.from_arrays(
        drawn.time,
        sender=names[drawn.events[:, SENDER]],
        receiver=names[drawn.events[:, RECEIVER]],
        directed=directed,
        start=0.0,
        end=end if drawn.finished and end < math.inf else drawn.time[-1],
        **columns,
    )


def _by_node(
    model: "InteractionHawkes",
    path: np.ndarray,
    directed: bool,
    base_rates: Any,
    weights: Any,
    end: float,
    limit: int,
    rng: Generator,
) -> tuple[Kernels, Branched, dict[str, Any]]:
    shape = model.activity_shape.draw(rng) if model.activity_shape else model.activity_law.centre
    activity = draw_rates(shape, 1.0, np.zeros(len(path)), np.zeros(len(path)), rng)
    rates = _draw_rates(model, Layout(path, activity, directed), base_rates, weights, rng)
    drawn = rates.from_rest(end, limit, rng)
    truth: dict[str, np.ndarray] = {}
    for role, column in (("sender", SENDER), ("receiver", RECEIVER)):
        truth |= {
            f"{role}_{name}": labels
            for name, labels in _by_level(path[drawn.events[:, column]], "community").items()
        }
    return rates, drawn, {"extra": truth}


def _by_event(
    model: "InteractionHawkes", nodes: int, end: float, limit: int, rng: Generator
) -> tuple[Kernels, Branched, dict[str, Any]]:
    base_rates = _from_prior(model.base_rate or SENDING_RATE, (nodes,), rng)
    time = arrival_times(base_rates.sum(), end, _SPARE * (limit + 100), rng)
    time = time[time <= end]
    sender = np.searchsorted(base_rates.cumsum(), base_rates.sum() * rng.random(len(time))).clip(
        max=nodes - 1
    )
    sets = None
    if isinstance(model.prior, FeaturePrior):
        buffet = model.prior.open_buffet(len(time), np.array(draw_settings(model.prior, rng), float))
        path = draw_patterns(buffet, len(time), rng)[:, None]
        sets = padded_sets(buffet, np.arange(path.max(initial=0) + 1))
    else:
        path = _draw_paths(model, sender, time, nodes, rng)
    smoothing = model.receiver_smoothing.draw(rng) if model.receiver_smoothing else model.receiver_law.centre
    pattern, decays = path[:, -1], np.array(model.kernel.decays or DECAYS)
    source = pattern if sets is None else Sets(sets[pattern], rng).of_tokens(1).ravel()
    receiver = draw_tokens(source, np.zeros(0, np.int32), nodes, smoothing, rng)
    size = (pattern.max(initial=0) + 1, 2 * len(decays))
    kernels = Kernels(nodes, decays, _from_prior(_weight_law(model, size[1]), size, rng))
    kept = sender != receiver
    drawn = kernels.from_seeds(
        time[kept], np.column_stack([sender, receiver, pattern, pattern])[kept], end, limit, rng
    )
    by_pattern = np.zeros((size[0], path.shape[1]), int)
    by_pattern[pattern] = path
    paths = by_pattern[drawn.events[:, ROW]]
    topics: Paths | Sets = Paths(paths, rng) if sets is None else Sets(sets[paths[:, 0]], rng)
    marks = draw_marks(model.marks, topics, MARK_SIZES, rng)[0] if model.marks else {}
    return kernels, drawn, marks | {"extra": _by_level(paths, "pattern") | topics.truth()}


def _by_level(paths: np.ndarray, finest: str) -> dict[str, np.ndarray]:
    return dict(
        zip([*(f"level_{level}" for level in range(1, paths.shape[1])), finest], paths.T, strict=True)
    )


def _from_prior(law: Law, size: tuple[int, ...], rng: Generator) -> np.ndarray:
    return draw_rates(*shape_and_mean(law), np.zeros(size), np.zeros(size), rng)


def _weight_law(model: "InteractionHawkes", n_components: int) -> Law:
    return model.kernel.weight or Gamma(BRANCHING_RATIO.shape / n_components, BRANCHING_RATIO.rate)


@compiled
def _seat_everyone(room: Room, rng: Generator) -> None:
    for customer in range(len(room.user)):
        draw_seat(room, customer, rng)


def _draw_paths(
    model: "InteractionHawkes", user: np.ndarray, time: np.ndarray, nodes: int, rng: Generator
) -> np.ndarray:
    room = model.prior.open_room(user, time, nodes)
    for level in range(room.depth):
        room.settings[level] = draw_settings(model.prior, rng)
    _seat_everyone(room, rng)
    return pd.factorize(room.path.ravel())[0].reshape(room.path.shape)


def _planted(communities: Any) -> np.ndarray:
    labels = np.asarray(communities)
    if labels.ndim != 1 or labels.dtype.kind not in "iu" or set(labels) != set(range(len(set(labels)))):
        raise InputError("communities must give each node a whole number, from 0 and with none left out.")
    return labels[:, None]


def _draw_rates(
    model: "InteractionHawkes", layout: Layout, base_rates: Any, weights: Any, rng: Generator
) -> BlockRates:
    decays = np.array(model.kernel.decays or DECAYS)
    n_components, parts = len(decays) * (1 + layout.directed), []
    for name, given, law, more in (
        ("base_rates", base_rates, model.base_rate or BASE_RATE, ()),
        ("weights", weights, _weight_law(model, n_components), (n_components,)),
    ):
        size = (layout.width, layout.width, *more)
        values = _from_prior(law, size, rng) if given is None else np.asarray(given, float)
        if values.shape != size or not np.all((values >= 0.0) & (values < math.inf)):
            raise InputError(f"{name} must have the shape {size}, and be finite and not negative.")
        parts.append(values.reshape(layout.width**2, -1))
    spillover = [model.spillover.draw(rng) for _ in decays] if model.spillover else []
    return BlockRates(layout, np.hstack(parts), decays, np.array(spillover))
