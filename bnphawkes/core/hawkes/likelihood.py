"""The log-likelihood of a plain Hawkes process: Σ log λ at the events, less the integral of all the λ.

All that the past leaves behind is the number of children that each node still expects at each decay.
It fades by exp(-β Δt) and grows by a weight at each event, so an event costs O(nodes × decays).
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bnphawkes.core.arguments import as_choice, as_generator
from bnphawkes.core.compiled import compiled
from bnphawkes.core.hawkes.ordering import Sequence, in_order
from bnphawkes.core.hawkes.process import Process, as_process

CHUNK = 2**14  # events, so that their temporary arrays stay in the processor's cache


def hawkes_log_likelihood(
    events: Any,
    base_rates: Any,
    weights: Any,
    decays: Any,
    *,
    start: Any = None,
    end: Any = None,
    nodes: Any = None,
    ties: str = "spread",
    seed: int = 0,
) -> float:
    """The log-likelihood of all the events over their windows, under a Hawkes process.

    The parameters are those of `simulate_hawkes`. Each sequence starts with no excitation.

    Args:
        events: `Events`, whose `user`, or else `category`, is the node; an array of times; or a list with
            such an array for each node. Times may come in any order.
        start: With arrays, when the window opens. The default is the first event.
        end: Likewise when it closes. The default is the last event.
        nodes: The nodes' names in `Events`, in the order of `base_rates`. The default is "0", "1" and so on.
        ties: "spread" draws tied times from their tick of the clock by `seed`, as the rest of the toolkit
            does. "keep" takes times as they are, and lets no event excite one at the same time.
    """
    process = as_process(base_rates, weights, decays, nodes)
    rng = as_generator(seed) if as_choice(ties, "ties", ("spread", "keep")) == "spread" else None
    sequences = in_order(events, process.names, start, end, rng)
    return math.fsum(term for sequence in sequences for term in _terms(process, sequence))


def _terms(process: Process, sequence: Sequence) -> Iterator[float]:
    """Numbers that add up to the log-likelihood. Numpy takes the exponentials and logarithms, in bulk."""
    time, node, start, end = sequence
    offspring = np.ascontiguousarray(process.weights.T)  # [decay, exciting node, excited node]
    expected, parents = np.zeros(offspring.shape[:2]), np.zeros(offspring.shape[:2], np.int64)
    first = 0
    while first < len(time):
        last = time.searchsorted(time[min(first + CHUNK, len(time)) - 1], "right")  # No tie is cut in two.
        gaps = np.diff(time[first : last + 1]) if last < len(time) else np.diff(time[first:], append=end)
        nodes = node[first:last].astype(np.intp, copy=False)
        rates = process.base_rates.take(nodes)
        for j, decay in enumerate(process.kernel.decays or ()):
            _excite(rates, nodes, gaps, np.exp(-decay * gaps), decay, offspring[j], expected[j], parents[j])
        with np.errstate(divide="ignore"):
            yield np.log(rates, out=rates).sum()
        first = last
    yield -process.base_rates.sum() * (end - start)
    # The excitation's integral is all the children that were ever expected, less those still to come.
    yield expected.sum() - (parents * offspring.sum(axis=2)).sum()


@compiled
def _excite(
    rates: np.ndarray,
    node: np.ndarray,
    gaps: np.ndarray,
    fades: np.ndarray,
    decay: float,
    offspring: np.ndarray,
    expected: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Add one decay's excitation to each event's rate. `gaps` and `fades` are those after each event.

    `expected` [node] holds the children to come, and `parents` [node] counts the events that added to it.
    """
    waiting = 0  # Tied events excite only once time moves on.
    for event in range(len(node)):
        rates[event] += decay * expected[node[event]]
        while waiting <= event and gaps[event] > 0.0:
            source, fade = node[waiting], fades[event] if waiting == event else 1.0
            for target in range(len(expected)):
                expected[target] = (expected[target] + offspring[source, target]) * fade
            parents[source] += 1
            waiting += 1
