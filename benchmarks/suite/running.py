"""Running each case in a process of its own, so that its peak memory is its own."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from benchmarks.suite import activity, commands, generator, hawkes, interactions, reading, results
from benchmarks.suite.cases import GROWTH
from benchmarks.suite.usage import Usage

_TABLES = (reading, hawkes, activity, results, interactions, generator, commands)
CASES = {case.name: case for area in _TABLES for case in area.CASES}
AREAS = {case.name: area for area in _TABLES for case in area.CASES}


@contextmanager
def measuring(names: list[str]) -> Iterator[Callable[[str, int], tuple[Usage, Usage]]]:
    """A function that measures any of these cases, at a size and at ten times that."""
    os.environ["MPLBACKEND"] = "agg"
    # Processes are forked from one that has done the slow imports, and nothing else.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *{module for name in names for module in AREAS[name].IMPORTS}])
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, os.chdir, (folder,), max_tasks_per_child=1) as pool,
    ):

        def measure(name: str, size: int) -> tuple[Usage, Usage]:
            pool.submit(_make_inputs, name, size).result()
            return pool.submit(_measure, name, size).result()

        yield measure


def _make_inputs(name: str, size: int) -> None:
    for each in {CASES[name].tiny_size, size, GROWTH * size}:
        CASES[name].given(each)


def _measure(name: str, size: int) -> tuple[Usage, Usage]:
    return CASES[name].measure(size)
