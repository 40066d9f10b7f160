"""Kill fits at random moments, interrupt them, and time what their checkpoints cost. For Linux.

python benchmarks/durability.py kills activity communities generator
python benchmarks/durability.py ctrl-c activity communities generator
python benchmarks/durability.py cost activity communities
"""

import argparse
import multiprocessing
import os
import signal
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import bnphawkes as bh
from bnphawkes.core.checkpoints import digest
from bnphawkes.inference import legs
from bnphawkes.saving.packing import pack

Fit = Callable[..., Any]


def make_fit(name: str, n_events: int) -> Fit:
    """A default fit of simulated events."""
    if name == "communities":
        rng = np.random.default_rng(0)
        sender = rng.integers(200, size=n_events)
        receiver = (sender + 4 * rng.integers(1, 50, n_events)) % 200
        contacts = bh.Events.from_arrays(rng.uniform(0, 100, n_events), sender=sender, receiver=receiver)
        return partial(bh.fit, bh.InteractionHawkes(), contacts, progress=False)
    if name == "activity":
        events = bh.HawkesMixture().simulate(n_events, users=20, seed=0)
        return partial(bh.fit, bh.HawkesMixture(), events, progress=False)
    import torch

    import ceg

    torch.set_num_threads(1)  # Its pool of threads would not survive a fork.
    events = bh.Events.from_arrays(bh.HawkesMixture().simulate(n_events // 10, seed=0).time)
    return partial(ceg.fit, events, epochs=12, patience=12, seed=0, progress=False)


def fingerprint(result: Any) -> str:
    if hasattr(result, "state_dict"):
        return digest(None, {name: value.numpy() for name, value in result.state_dict().items()})
    arrays: dict[str, np.ndarray] = {}
    return digest(pack(result.runs, "runs", arrays), arrays)


def timed(fit: Fit, clock: Callable[[], float] = time.perf_counter, **options: Any) -> tuple[float, Any]:
    began = clock()
    result = fit(**options)
    return clock() - began, result


def start(fit: Fit, checkpoint: Path, **options: Any) -> Any:
    """A forked process, which has no imports to wait for."""

    def run() -> None:
        with suppress(KeyboardInterrupt), warnings.catch_warnings(action="ignore"):
            fit(checkpoint=checkpoint, **options)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    return process


def kills(name: str, fit: Fit, folder: Path, count: int = 20) -> None:
    """The longest wait before a kill follows the machine's speed, so that kills land all through a fit."""
    seconds, result = timed(fit)
    longest, rng = seconds / 2, np.random.default_rng(0)
    killed, resumed, same = 0, 0, []
    while killed < count:
        checkpoint = folder / f"{name}-{len(same)}"
        while killed < count:
            process = start(fit, checkpoint)
            waited = timed(partial(process.join, rng.uniform(0, longest)))[0]
            process.kill()
            process.join()
            if process.exitcode != -signal.SIGKILL:
                longest = min(longest, waited + seconds / 10)
                break
            killed, resumed = killed + 1, resumed + checkpoint.exists()
            longest *= 1.0 if checkpoint.exists() else 1.3
        same.append(fingerprint(fit(checkpoint=checkpoint)) == fingerprint(result))
    print(
        f"{name}: {killed} kills, {resumed} leaving a checkpoint; {sum(same)} of {len(same)} fits identical"
    )


def ctrl_c(name: str, fit: Fit, folder: Path, count: int = 5) -> None:
    rng, waits = np.random.default_rng(0), []
    for attempt in range(count):
        process = start(fit, folder / f"{name}-{attempt}")
        process.join(rng.uniform(0.2, 2.0))
        if process.is_alive():
            os.kill(process.pid, signal.SIGINT)
            waits.append(timed(process.join)[0])
    print(f"{name}: of {len(waits)} interrupts, the slowest ended the process in {max(waits):.2f} s")


def cost(name: str, fit: Fit, folder: Path) -> None:
    usual, seconds = legs.LEAST_EVENTS, []
    for least, checkpoint in [(10**18, None), (usual, None), (usual, folder / name)]:
        legs.LEAST_EVENTS = least
        seconds.append(timed(fit, time.process_time, checkpoint=checkpoint)[0])
    print(
        "{}: CPU seconds in one leg {:.2f}, in legs {:.2f}, with a checkpoint {:.2f}".format(name, *seconds)
    )


if __name__ == "__main__":
    checks = {"kills": kills, "ctrl-c": ctrl_c, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("models", nargs="+", choices=["activity", "communities", "generator"])
    parser.add_argument("--events", type=int, default=20_000, help="The generator gets a tenth.")
    given = parser.parse_args()
    for model in given.models:
        make_fit(model, 500)()  # Compile first.
        with tempfile.TemporaryDirectory() as scratch:
            checks[given.check](model, make_fit(model, given.events), Path(scratch))
