"""Every tutorial runs from top to bottom, and is stored without outputs."""

import json
import sys
from pathlib import Path
from types import ModuleType

import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs(path, tmp_path, monkeypatch):
    cells = [cell for cell in json.loads(path.read_text("utf-8"))["cells"] if cell["cell_type"] == "code"]
    assert cells
    assert not any(cell["outputs"] for cell in cells)
    # In this process rather than a kernel, so that what is loaded and compiled is shared.
    notebook = ModuleType("notebook")
    monkeypatch.setitem(sys.modules, notebook.__name__, notebook)
    monkeypatch.chdir(tmp_path)
    for number, cell in enumerate(cells, start=1):
        exec(compile("".join(cell["source"]), f"<{path.name}, cell {number}>", "exec"), vars(notebook))
    plt.close("all")
