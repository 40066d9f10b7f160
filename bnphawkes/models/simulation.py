"""Drawing streams from the activity model, with the truth that a fit should find."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_generator, as_number, check_counts
from bnphawkes.core.compiled import Generator
from bnphawkes.core.laws import Gamma
from bnphawkes.core.limits import EVENT_LIMIT
from bnphawkes.marks import Words
from bnphawkes.models.cascades import Cascades, open_cascades, run_cascades
from bnphawkes.models.cycle import Clock
from bnphawkes.models.mark_draws import Paths, Sets, Sizes, draw_marks, draw_settings
from bnphawkes.models.rivals import Rivals, open_rivals
from bnphawkes.models.stream import shape_and_mean
from bnphawkes.priors import FeaturePrior, Powered
from bnphawkes.priors.features.buffet import padded_sets
from bnphawkes.priors.seating import EXOGENOUS

if TYPE_CHECKING:
    from bnphawkes.models.mixture import HawkesMixture

BASE_RATE = Gamma(4.0, 40.0)
DECAYS = (5.0, 1.0)
BRANCHING_RATIO = Gamma(40.0, 80.0)  # Narrow enough that not one in a million patterns is explosive.


@dataclass(frozen=True)
class Simulation:
    """A stream and the parameters that it was drawn with."""

    events: Events
    hyperparameters: dict[str, float]  # the prior's and the marks', named as a fit names them
    base_rates: np.ndarray  # [user] for "user0", "user1" and so on
    decays: np.ndarray
    weights: np.ndarray  # [pattern, decay]
    cause: np.ndarray  # [event] EXOGENOUS, or the decay through which it was triggered


def simulate(model: "HawkesMixture", n_events: int | None = None, users: int = 1, **options: Any) -> Events:
    """The events of `draw_simulation`, which describes the arguments."""
    return draw_simulation(model, n_events, users, **options).events


def draw_simulation(
    model: "HawkesMixture",
    n_events: int | None = None,
    users: int = 1,
    *,
    horizon: float | None = None,
    sequences: int = 1,
    seed: int | Generator | None = None,
    words: int = 1000,
    text_length: int = 10,
    categories: int = 10,
    dimensions: int | None = None,
    max_events: int = EVENT_LIMIT,
) -> Simulation:
    """Draw a stream exactly from the model, in order of sequence and time.

    A setting that has a prior is drawn from it. Of those left out, base rates are near 0.1, the decays
    are 5 and 1, branching ratios are near 0.5, marks are words, and any other is at the centre of its
    default prior. The events' `extra` holds the truth: `pattern`, `exogenous`, `parent` (a row, or -1),
    the pattern's `branching_ratio`, under a nested prior `level_1`, `level_2` and so on, and under a
    feature prior `feature_set`.

    Args:
        n_events: Stop at this many events in all, shared equally between the sequences.
        horizon: Stop each sequence at this time. Each starts at 0, with no excitation.
        words: The size of the vocabulary, unless the marks list one; likewise `categories`.
        text_length: Words in each text.
        dimensions: Columns of a vector mark.
        max_events: Without `n_events`, going past this many is an error.
    """
    if n_events is None and horizon is None:
        raise InputError("Say when to stop: give n_events, horizon or both.")
    sizes = Sizes(words, text_length, categories, dimensions)
    limit = max_events if n_events is None else n_events
    check_counts(users=users, sequences=sequences, max_events=max_events, n_events=limit)
    check_counts(**vars(sizes) | {"dimensions": 1 if dimensions is None else dimensions})
    if n_events is not None and n_events < sequences:
        raise InputError(f"n_events is {n_events}, too few to share between {sequences} sequences.")
    length = math.inf if horizon is None else as_number(horizon, "horizon")
    rng = as_generator(seed)

    shape, mean = shape_and_mean(model.base_rate or BASE_RATE)
    base_rates = np.full(users, mean) if shape == math.inf else rng.gamma(shape, mean / shape, users)
    cascades = _draw_process(model, base_rates, limit, rng)
    quotas = np.diff(np.arange(sequences + 1) * limit // sequences) if n_events else [None] * sequences
    counts, opens, lengths = [0], [0.0], []
    for quota in quotas:
        rivals = _rivals(model, cascades, base_rates)
        lengths.append(_run_sequence(cascades, rivals, base_rates, opens[-1], length, quota, rng))
        opens.append(opens[-1] + lengths[-1])
        counts.append(cascades.n_events)

    room, n = cascades.room, cascades.n_events
    sequence = np.repeat(np.arange(sequences), np.diff(counts))
    ends = np.array(lengths)
    topics: Paths | Sets = (
        Sets(padded_sets(cascades.buffet, room.path[:n, 0]), rng)
        if isinstance(model.prior, FeaturePrior)
        else Paths(room.path[:n], rng)
    )
    columns, hyperparameters = draw_marks(Words() if model.marks is None else model.marks, topics, sizes, rng)
    events = Events.from_arrays(
        np.minimum(room.time[:n] - np.array(opens)[sequence], ends[sequence]),
        user=np.array([f"user{k}" for k in range(users)], object)[room.user[:n]],
        sequence=sequence if sequences > 1 else None,
        sequence_names=list(range(sequences)) if sequences > 1 else None,
        start=0.0,
        end=ends,
        extra=_truth(cascades) | topics.truth(),
        **columns,
    )
    hyperparameters = (
        dict(zip(model.prior.hyperparameters, room.settings.ravel().tolist(), strict=True)) | hyperparameters
    )
    weights = cascades.weights[pd.unique(room.path[:n, -1])]
    return Simulation(
        events, hyperparameters, base_rates, cascades.decays, weights, cascades.cause[:n].copy()
    )


def _draw_process(model: "HawkesMixture", base_rates: np.ndarray, limit: int, rng: Generator) -> Cascades:
    room = model.prior.open_room(np.zeros(limit, np.int32), np.zeros(limit), len(base_rates))
    for level in range(room.depth):
        room.settings[level] = draw_settings(model.prior, rng)
    decays = np.array(model.kernel.decays or DECAYS)
    weight = model.kernel.weight or Gamma(BRANCHING_RATIO.shape / len(decays), BRANCHING_RATIO.rate)
    shape, mean = shape_and_mean(weight)
    shares = base_rates if model.excitation == "shared" else None
    return open_cascades(room, decays, shape, np.full(len(decays), mean), shares, model.prior)


def _rivals(model: "HawkesMixture", cascades: Cascades, base_rates: np.ndarray) -> Rivals | None:
    if not isinstance(model.prior, Powered):
        return None
    rates = base_rates.sum(keepdims=True) if model.excitation == "shared" else base_rates
    return open_rivals(cascades.room, cascades.decays, rates, Clock(np.zeros(2), np.ones(1)), np.zeros(0))


def _run_sequence(
    cascades: Cascades,
    rivals: Rivals | None,
    base_rates: np.ndarray,
    start: float,
    length: float,
    quota: int | None,
    rng: Generator,
) -> float:
    """Add a sequence that ends at its `length` or at its `quota` of events. Returns how long it lasts."""
    most = len(cascades.cause) - cascades.n_events if quota is None else int(quota)
    times = start + arrival_times(float(base_rates.sum()), length, most + 1, rng)
    users = (
        rng.choice(len(base_rates), len(times), p=base_rates / base_rates.sum())
        if len(times)
        else np.zeros(0, int)
    )
    quiet = np.zeros((0, len(cascades.decays)))
    limit = cascades.n_events + most
    finished = run_cascades(cascades, (start, start + length), (times, users), quiet, limit, rng, rivals)
    if quota is not None and cascades.n_events == limit:
        return cascades.room.time[limit - 1] - start
    if not finished:
        raise InputError(_why_unfinished(cascades, start))
    if length == math.inf:
        raise InputError("The base rates that were drawn are too near zero for any event to happen.")
    return length


def arrival_times(rate: float, length: float, most: int, rng: Generator) -> np.ndarray:
    """The first `most` points of a Poisson process, or fewer if that is enough to pass `length`."""
    blocks, mass, size = [np.zeros(1)], rate * length if rate else 0.0, 64
    while blocks[-1][-1] < mass and most > 0:
        size = min(2 * size, most)
        blocks.append(blocks[-1][-1] + rng.standard_exponential(size).cumsum())
        most -= size
    with np.errstate(over="ignore"):
        return np.concatenate(blocks)[1:] / rate


def _why_unfinished(cascades: Cascades, start: float) -> str:
    n = cascades.n_events
    ratio = _truth(cascades)["branching_ratio"].max()
    stop = f"The simulation reached max_events={n:,} at time {max(cascades.room.time[n - 1] - start, 0):g}"
    if ratio >= 1:
        return f"{stop}: a pattern's branching ratio is {ratio:.3g}, and one of 1 or more explodes."
    return f"{stop}, short of the horizon; shorten that or raise max_events."


def _truth(cascades: Cascades) -> dict[str, np.ndarray]:
    n = cascades.n_events
    path = cascades.room.path[:n]
    levels = {f"level_{level + 1}": pd.factorize(nodes)[0] for level, nodes in enumerate(path.T)}
    return {
        "pattern": levels[f"level_{len(levels)}"],
        "exogenous": cascades.cause[:n] == EXOGENOUS,
        "parent": cascades.parent[:n].astype(np.int64),
        "branching_ratio": cascades.weights[path[:, -1]].sum(axis=1),
    } | (levels if len(levels) > 1 else {})
