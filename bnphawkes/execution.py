"""Where a fit's chains run, and what is kept of them on the way. None of it changes the result."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.core.limits import check_draws
from bnphawkes.inference.legs import Course
from bnphawkes.inference.schedule import Options
from bnphawkes.progress import at_most, bar, side_by_side

T = TypeVar("T")


@dataclass(frozen=True)
class Execution:
    """The arguments of `fit` that have these names."""

    progress: bool | None = None
    workers: int | None = None
    scheduler: Any = None
    checkpoint: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            as_count(self.workers, "workers")
        if self.workers is not None and self.scheduler is not None:
            raise InputError("workers= counts threads on this machine; leave it out if there is a scheduler.")

    def run_chains(self, course: Course, events: Events, options: Options, seed: int) -> list[Any]:
        """Each chain's run at the end of the course."""
        check_draws(options.chains, options.draws, len(events))
        seeds = np.random.SeedSequence(seed).spawn(options.chains)
        places = [(course.start(np.random.default_rng(own)), 0) for own in seeds]
        if self.checkpoint is None:
            return self._finish(course, places, lambda chain, run, done: None)
        from bnphawkes.checkpoints import Checkpoint

        with Checkpoint(self.checkpoint, course, events, options, seed, places) as checkpoint:
            return self._finish(course, checkpoint.places, checkpoint.keep)

    def remotely(self, jobs: Sequence[Callable[[], T]], label: str) -> Iterator[tuple[int, T]]:
        """Each job's index and result, as the cluster finishes it."""
        from bnphawkes.core.cluster import on_cluster

        with bar(label, len(jobs), self.progress) as advance:
            for finished in on_cluster(jobs, self.scheduler):
                advance(1)
                yield finished

    def _finish(
        self, course: Course, places: list[tuple[Any, int]], keep: Callable[[int, Any, int], None]
    ) -> list[Any]:
        jobs = [partial(course.finish, *place) for place in places]
        if self.scheduler is None:
            jobs = [partial(job, partial(keep, chain)) for chain, job in enumerate(jobs)]
            with at_most(self.workers):
                return side_by_side(jobs, "Fitting", len(jobs) * course.work, self.progress)
        runs = {}
        for chain, run in self.remotely(jobs, "Fitting"):
            runs[chain] = run
            keep(chain, run, len(course.legs))
        return [runs[chain] for chain in range(len(jobs))]
