"""A posterior in ArviZ's schema."""

from typing import TYPE_CHECKING

import numpy as np

from bnphawkes.diagnostics.convergence import traces

if TYPE_CHECKING:
    import xarray as xr

    from bnphawkes.posterior import Posterior


def to_datatree(post: "Posterior") -> "xr.DataTree":
    """The label-free quantities by chain and draw, and the events' times. Draws are equally weighted."""
    import xarray as xr

    columns = {name: (("chain", "draw"), values) for name, values in traces(post).items()}
    coords = {"chain": np.arange(len(post.runs)), "draw": np.arange(len(post.runs[0].draws))}
    attrs = {"inference_library": "bnphawkes"}
    statistics = {"lp": columns.pop("log_joint")} if "log_joint" in columns else {}
    times = {"time": ("event", post.events.time)}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(columns, coords, attrs),
            "sample_stats": xr.Dataset(statistics, coords, attrs),
            "observed_data": xr.Dataset(times, {"event": np.arange(len(post.events))}, attrs),
        }
    )
