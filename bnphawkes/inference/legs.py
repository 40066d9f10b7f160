"""A chain's work, cut into legs at whose ends it can be put down and taken up again.

A workspace rebuilt from a history lists its patterns in another order than the live one did, and so makes
other use of the same random numbers. Every run therefore rebuilds at the end of each leg, interrupted or
not, and where legs end depends on the amount of work alone, never on a clock.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnphawkes.progress import Tick

# A rebuild costs a fraction of one sweep, and a few milliseconds however short the stream.
LEAST_EVENTS = 200_000
LEAST_ROUNDS = 5


class Step(NamedTuple):
    """Absorb events or nodes up to `stop`, run rounds of moves, and perhaps keep a draw."""

    stop: int
    rounds: int
    drawn: bool = False


def swept(steps: Iterable[Step]) -> int:
    return sum(step.stop * step.rounds for step in steps)


def cut(steps: list[Step], events_each: float = 1.0) -> list[list[Step]]:
    """`events_each` is the number of events behind each of the things that steps count."""
    legs: list[list[Step]] = [[]]
    done = 0
    for step in steps:
        if done * events_each >= LEAST_EVENTS and done >= LEAST_ROUNDS * legs[-1][-1].stop:
            legs.append([])
            done = 0
        legs[-1].append(step)
        done += swept([step])
    return legs


def _ignore(*_: Any) -> None:
    pass


@dataclass(frozen=True)
class Course:
    """What every chain of a fit does. A run is the record that a chain has left so far."""

    data: Any  # the stream or the network
    legs: list[list[Step]]
    work: int  # what a chain's ticks add up to
    start: Callable[[np.random.Generator], Any]  # the run before the first leg
    follow: Callable[[Any, list[Step], Tick], Any]  # the run after one more

    def finish(
        self, run: Any, done: int = 0, keep: Callable[[Any, int], None] = _ignore, tick: Tick = _ignore
    ) -> Any:
        """Go on from `run`, which is `done` legs along. `keep` is given both after each leg."""
        tick(sum(map(swept, self.legs[:done])))
        for count, steps in enumerate(self.legs[done:], start=done + 1):
            run = self.follow(run, steps, tick)
            keep(run, count)
        return run
