"""Running chains side by side, with a progress bar, and stopping them all when one fails or on Ctrl-C."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

T = TypeVar("T")
Tick = Callable[[int], None]
_WORKERS: ContextVar[int | None] = ContextVar("workers", default=None)


class _Stopped(Exception):
    pass


@contextmanager
def bar(label: str, total: int, shown: bool | None) -> Iterator[Tick]:
    if shown is False:
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = shown is None and not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, disable=hidden, transient=shown is None) as progress:
        task = progress.add_task(label, total=total)
        yield lambda amount: progress.advance(task, amount)


@contextmanager
def at_most(workers: int | None) -> Iterator[None]:
    """Limit the threads of `side_by_side` for a while. By default it has one for each core."""
    token = _WORKERS.set(workers)
    try:
        yield
    finally:
        _WORKERS.reset(token)


def side_by_side(
    jobs: Sequence[Callable[[Tick], T]], label: str, total: int, progress: bool | None
) -> list[T]:
    """Run jobs on threads. Each is handed a function to call, often, with the work it has done."""
    stop = threading.Event()
    with bar(label, total, progress) as advance:

        def tick(amount: int) -> None:
            if stop.is_set():
                raise _Stopped
            advance(amount)

        try:
            return Parallel(min(len(jobs), _WORKERS.get() or cpu_count()), backend="threading")(
                delayed(job)(tick) for job in jobs
            )
        finally:
            stop.set()
