"""`fit_seeds`: one fit for each of several seeds, here or on a cluster."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.core.errors import shown
from ceg.checks import as_events
from ceg.fitting import fit
from ceg.model import EventModel


def fit_seeds(
    events: Events, seeds: Iterable[int], *, scheduler: Any = None, **settings: Any
) -> dict[int, EventModel]:
    """The model that `fit` gives for each seed. Their spread shows how much of a result is luck.

    With `scheduler`, the address of a Dask scheduler or a Dask client, they are trained on its workers.
    """
    events = as_events(events, "events")
    listed = [as_count(seed, "each seed", 0) for seed in seeds] if isinstance(seeds, Iterable) else []
    if not listed or len(set(listed)) < len(listed):
        raise InputError(f"seeds must list different seeds, such as [0, 1, 2], not {shown(seeds)}")
    for name in settings.keys() & {"seed", "checkpoint"}:
        raise InputError(f"{name}= is for a single fit, and cannot be given with several seeds")
    if scheduler is None:
        models = {}
        for seed in listed:
            models[seed] = fit(events, seed=seed, **settings)
            if models[seed].facts.get("interrupted"):  # Ctrl-C is meant for them all.
                break
        return models
    from bnphawkes.core.cluster import on_cluster

    settings["progress"] = False
    jobs = [partial(fit, events, seed=seed, **settings) for seed in listed]
    models = dict(on_cluster(jobs, scheduler))
    return {seed: models[index] for index, seed in enumerate(listed)}
