"""A posterior in ArviZ's schema."""

from typing import TYPE_CHECKING

import numpy as np

from bnphawkes.core import Events

if TYPE_CHECKING:
    import xarray as xr


def to_datatree(traces: dict[str, np.ndarray], events: Events) -> "xr.DataTree":
    """The label-free quantities by chain and draw, and the events' times. Draws are equally weighted."""
    import xarray as xr

    columns = {name: (("chain", "draw"), values) for name, values in traces.items()}
    coords = dict(zip(("chain", "draw"), map(np.arange, traces["n_patterns"].shape), strict=True))
    attrs = {"inference_library": "bnphawkes"}
    statistics = {"lp": columns.pop("log_joint")} if "log_joint" in columns else {}
    times = {"time": ("event", events.time)}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(columns, coords, attrs),
            "sample_stats": xr.Dataset(statistics, coords, attrs),
            "observed_data": xr.Dataset(times, {"event": np.arange(len(events))}, attrs),
        }
    )
