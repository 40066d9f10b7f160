"""What a case is: an input of any size, which is not timed, and a job to do with it, which is."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from joblib import Memory

from benchmarks.suite.usage import Usage, usage_of, usage_of_command

GROWTH = 10
BRIEF_SECONDS = 0.2  # A job that takes less is repeated, and its best time is kept.
MOST_REPEATS = 5


@dataclass(frozen=True)
class Case:
    """Time `job(given(size))`, and again at ten times the size. A job may write to the working folder."""

    name: str
    given: Callable[[int], Any]
    size: int
    job: Any
    unit: str = "events"

    @property
    def tiny_size(self) -> int:
        return self.size // GROWTH

    def measure(self, size: int) -> tuple[Usage, Usage]:
        """Memory counts from after a tiny run, which loads the compiled code. It includes the input."""
        idle = self._once(self.tiny_size).megabytes
        small, large = self._best(size), self._best(GROWTH * size)
        return small, large._replace(megabytes=large.megabytes - idle)

    def _once(self, size: int) -> Usage:
        return usage_of(partial(self.job, self.given(size)))

    def _best(self, size: int) -> Usage:
        runs = [self._once(size)]
        while len(runs) < MOST_REPEATS and sum(run.seconds for run in runs) < BRIEF_SECONDS:
            runs.append(self._once(size))
        return min(runs)._replace(megabytes=runs[0].megabytes)


class Command(Case):
    """A case whose job is a command line, with `{}` for the input. It is measured from start to exit."""

    def measure(self, size: int) -> tuple[Usage, Usage]:
        return self._once(size), self._once(GROWTH * size)

    def _once(self, size: int) -> Usage:
        package, *arguments = self.job.format(self.given(size)).split()
        return usage_of_command([sys.executable, "-c", f"from {package}.cli import main; main()", *arguments])


def stored(make: Callable[..., Any]) -> Callable[..., Any]:
    """Make an input once a run, and keep it in the working folder. Each call gets a copy of its own."""

    @wraps(make)
    def load(*arguments: Any, **options: Any) -> Any:
        return Memory("inputs", verbose=0).cache(make)(*arguments, **options)

    return load
