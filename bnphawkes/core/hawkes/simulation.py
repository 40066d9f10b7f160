"""Drawing a plain Hawkes process exactly, a generation at a time (Hawkes and Oakes's cluster form).

Exogenous events are a Poisson process, and so are each event's children. All the parents at a node are
alike, so one Poisson count serves them all, and each child picks its parent at random.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bnphawkes.core.arguments import as_count, as_generator, as_number
from bnphawkes.core.events import Events
from bnphawkes.core.hawkes.process import Process, as_process, small_codes
from bnphawkes.core.limits import EVENT_LIMIT, exploded
from bnphawkes.core.timeline import strictly_increasing

# Children are drawn before the late ones are dropped. A generation this far past the limit is not drawn.
FAR_PAST = 10


class _Generation(NamedTuple):
    """Events in order of node. Codes are in the narrowest type, as fresh memory is much of the cost."""

    time: np.ndarray
    node: np.ndarray
    sequence: np.ndarray


def simulate_hawkes(
    base_rates: Any,
    weights: Any,
    decays: Any,
    *,
    horizon: float,
    sequences: int = 1,
    nodes: Any = None,
    seed: int | Generator | None = None,
    max_events: int = EVENT_LIMIT,
) -> Events:
    """Draw a Hawkes process with exponential kernels on (0, `horizon`], in order of sequence and time.

    With several nodes, an event's node is its `user`.

    Args:
        base_rates: Each node's exogenous events per unit of time, or one number for one node.
        weights: `weights[i][k]` is the expected number of events at node i that one at node k directly
            causes. With several decays it holds a number for each.
        decays: The rate at which excitation fades, or several for a sum of exponentials.
        horizon: The length of each sequence.
        sequences: Independent runs. Each starts with no excitation.
        nodes: The nodes' names. The default is "0", "1" and so on.
        seed: A whole number or a numpy generator.
        max_events: More than this many in all is an error.
    """
    process, horizon = as_process(base_rates, weights, decays, nodes), as_number(horizon, "horizon")
    sequences, limit = as_count(sequences, "sequences"), as_count(max_events, "max_events")
    time, node, sequence = _all_generations(process, horizon, sequences, limit, as_generator(seed))
    if sequences == len(process.names) == 1:
        time.sort()
    else:
        order = time.argsort() if sequences == 1 else np.lexsort((time, sequence))
        time, node, sequence = time[order], node[order], sequence[order]
    names = range(sequences) if sequences > 1 else None
    return replace(
        Events.from_arrays([], sequence_names=names, start=0.0, end=horizon),
        time=strictly_increasing(time, sequence),
        sequence=sequence.astype(np.int64) if sequences > 1 else np.zeros(len(time), np.int64),
        user=None if len(process.names) == 1 and nodes is None else process.names[node],
    )


def _all_generations(
    process: Process, horizon: float, sequences: int, limit: int, rng: Generator
) -> list[np.ndarray]:
    """The times, nodes and sequences of the events, in no order."""

    def poisson(means: np.ndarray) -> np.ndarray:
        if not means.sum() < FAR_PAST * (limit + 10):
            raise exploded(limit, "max_events")
        return rng.poisson(means)

    nodes, decays = small_codes(len(process.names)), np.array(process.kernel.decays)
    node = nodes.repeat(poisson(process.base_rates * horizon * sequences))
    sequence = rng.integers(sequences, size=len(node), dtype=np.min_scalar_type(sequences))
    generations = [_Generation(rng.uniform(0.0, horizon, len(node)), node, sequence)]
    total, reach = len(node), process.kernel.integrals(horizon)  # No child can lag by more than the horizon.
    while len(generations[-1].time) and total <= limit:
        sizes = np.diff(generations[-1].node.searchsorted(nodes, "right"), prepend=0)
        counts = poisson(process.weights * sizes[:, None] * reach)
        generations.append(_children(generations[-1], sizes, counts, decays, reach, horizon, rng))
        total += len(generations[-1].time)
    if total > limit:
        raise exploded(limit, "max_events")
    return [np.concatenate(field) for field in zip(*generations, strict=True)]


def _children(
    parents: _Generation,
    sizes: np.ndarray,
    counts: np.ndarray,
    decays: np.ndarray,
    reach: np.ndarray,
    horizon: float,
    rng: Generator,
) -> _Generation:
    """`sizes` [node] counts the parents, and `counts` [node, parent's node, decay] the children to draw."""
    node, source, decay = counts.nonzero()
    counts = counts[node, source, decay]

    def each(values: np.ndarray) -> np.ndarray:
        """A value for each child, or one that serves them all."""
        return values[0] if len(values) and (values == values[0]).all() else values.repeat(counts)

    draws = rng.random(counts.sum())
    draws *= each(sizes[source])
    parent = draws.astype(np.intp)
    parent += each((sizes.cumsum() - sizes)[source])
    time = rng.random(out=draws)  # These invert the kernel's integral, in place.
    time *= each(-reach[decay])
    np.log1p(time, out=time)
    time /= each(-decays[decay])
    time += parents.time.take(parent)
    node, kept = node.astype(parents.node.dtype).repeat(counts), time <= horizon
    return _Generation(time[kept], node[kept], parents.sequence.take(parent)[kept])
