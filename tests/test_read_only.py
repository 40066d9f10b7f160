"""Compiled code runs where numba has nowhere to keep its cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import bnphawkes

SCRIPT = """
import numpy as np, bnphawkes as bh, bnphawkes.comparison
room = bh.priors.CRP().open_room(np.zeros(1, np.int32), np.zeros(1), 1)
print(bh.__file__, len(bh.priors.patterns(room)))
"""


def test_a_read_only_install_imports_and_compiles(tmp_path):
    package = tmp_path / "bnphawkes"
    shutil.copytree(Path(bnphawkes.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file in the place of a folder stops anybody.
    for init in package.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    home = str(package / "__pycache__")
    environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": home}
    before = set(tmp_path.rglob("*"))
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(package / "__init__.py"), "0"], done.stderr
    assert set(tmp_path.rglob("*")) == before
