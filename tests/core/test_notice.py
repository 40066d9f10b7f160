"""Compiling is announced once, whatever feature needs it, and loading from the cache is not."""

import os
import subprocess
import sys

SCRIPT = "import bnphawkes as bh; bh.hawkes_log_likelihood([1.0, 2.0], 1.0, [0.2, 0.3], [1.0, 2.0])"


def test_only_the_first_run_gives_notice(tmp_path):
    options = {
        "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        "stderr": subprocess.PIPE,
        "text": True,
    }
    runs = [subprocess.run([sys.executable, "-c", SCRIPT], check=True, **options) for _ in range(2)]
    assert [run.stderr.count("Compiling") for run in runs] == [1, 0]
