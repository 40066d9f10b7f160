"""The layout of the tick library: an array of times for each node, in a list for each realization."""

from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core.errors import InputError, shown

NODE = "node"


def tick_table(timestamps: list[Any] | tuple[Any, ...]) -> pd.DataFrame:
    """The columns `time` and `node`. With several realizations each is a row, and its cells are arrays."""
    if any(_is_listed(entry) and len(entry) and _is_listed(next(iter(entry))) for entry in timestamps):
        return pd.DataFrame([_realization(nodes) for nodes in timestamps])
    return pd.DataFrame(_realization(timestamps))


def _is_listed(value: Any) -> bool:
    return pd.api.types.is_list_like(value, allow_sets=False) and not isinstance(value, dict)


def _realization(nodes: Any) -> dict[str, np.ndarray]:
    for times in nodes if _is_listed(nodes) else [nodes]:
        if not _is_listed(times) or np.asarray(times, object).ndim != 1:
            raise InputError(
                f"a list is read in tick's layout, with an array of times for each node, and {shown(times)} "
                "is not one; for one array of times use Events.from_arrays"
            )
    return {
        "time": np.concatenate([times for times in nodes if len(times)] or [[]]),
        NODE: np.repeat(np.arange(len(nodes)), [len(times) for times in nodes]),
    }
