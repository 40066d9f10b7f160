"""The benchmark command measures the cases that it is asked for."""

import subprocess
import sys
from pathlib import Path


def test_a_call_and_a_command_each_give_a_row():
    command = [sys.executable, "-m", "benchmarks", "--tiny", "read/xlsx", "cli/help"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    call, program = (line.strip("| ").split(" | ") for line in printed.splitlines() if line.startswith("| `"))
    assert (call[:2], program[0]) == (["`read/xlsx`", "300 events"], "`cli/help`")
    assert min(float(call[3]), float(program[2]), float(program[-1])) > 0
