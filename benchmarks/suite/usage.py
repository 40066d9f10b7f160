"""The time and memory that a job takes. As a program, it runs a command and prints these as JSON."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

_UNITS_A_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # the most that the process has held so far


def usage_of(job: Callable[[], object], who: int = resource.RUSAGE_SELF) -> Usage:
    before, started = resource.getrusage(who), time.perf_counter()
    job()
    seconds, after = time.perf_counter() - started, resource.getrusage(who)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Usage(seconds, cpu_seconds, after.ru_maxrss / _UNITS_A_MEGABYTE)


def usage_of_command(command: list[str]) -> Usage:
    """A child's peak memory starts at its parent's, so a small process goes between."""
    done = subprocess.run([sys.executable, __file__, *command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Usage(*json.loads(done.stdout))


def _run(command: list[str]) -> None:
    if status := subprocess.call(command, stdout=subprocess.DEVNULL):
        sys.exit(status)


if __name__ == "__main__":
    print(json.dumps(usage_of(lambda: _run(sys.argv[1:]), resource.RUSAGE_CHILDREN)))
