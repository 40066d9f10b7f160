"""Simulating and fitting the activity model: each prior, each mark model, and awkward shapes of data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import bnphawkes as bh
from benchmarks.suite.cases import Case, stored
from bnphawkes import marks, priors

TITLE = "Fitting the activity model"
IMPORTS = ("bnphawkes.comparison", "bnphawkes.models.simulation")
DRAWS = 20  # The default falls as a stream grows, which would hide the growth of the cost.
POWERED = bh.PoweredDirichletHawkes()


def simulated(size: int, prior: Any = None, kind: Any = None, users: int = 20, **options: Any) -> bh.Events:
    model = bh.HawkesMixture(prior or priors.CRP(5.0), marks=kind or marks.Words(smoothing=0.02))
    return model.simulate(size, users, seed=0, **options)


posts = stored(simulated)


@stored
def dated_posts(size: int) -> bh.Events:
    """Dates bring a daily cycle, and here many users come and go."""
    events = posts(size, users=size // 10)
    return replace(events, dated=True, time=events.time * 10, end=events.end * 10)


def many_patterns(size: int) -> bh.Events:
    """About one pattern for every ten events."""
    return posts(size, priors.CRP(size / 12), words=20_000)


def labels(model: bh.HawkesMixture, events: bh.Events, **options: Any) -> np.ndarray:
    return bh.fit(model, events, progress=False, **{"draws": DRAWS} | options).labels


def fitting(prior: priors.Prior | None = None, **options: Any) -> Callable[[bh.Events], np.ndarray]:
    return partial(labels, bh.HawkesMixture(prior), **options)


def own_stream(name: str, prior: priors.Prior, size: int) -> Case:
    """Fitting a prior to a stream that was simulated under it."""
    return Case(name, partial(posts, prior=prior), size, fitting(prior))


def comparing(events: bh.Events) -> Any:
    models = {"crp": bh.HawkesMixture(), "vanishing": bh.HawkesMixture(priors.Vanishing())}
    return bh.compare(models, events, draws=DRAWS, progress=False)


CASES = [
    Case("simulate/crp", int, 20_000, simulated),
    Case("simulate/vanishing", int, 5000, partial(simulated, prior=priors.Vanishing())),
    Case("fit/crp", posts, 2000, fitting()),
    Case("fit/pitman-yor", posts, 1000, fitting(priors.PitmanYor())),
    Case("fit/crf", posts, 1000, fitting(priors.CRF())),
    Case("fit/nested-crp", posts, 500, fitting(priors.NestedCRP())),
    Case("fit/nested-crf", posts, 500, fitting(priors.NestedCRF())),
    own_stream("fit/vanishing", priors.Vanishing(), 1000),
    own_stream("fit/ibp", priors.IBP(), 200),
    own_stream("fit/vanishing-ibp", priors.VanishingIBP(), 500),
    Case("fit/powered", partial(posts, prior=priors.Vanishing()), 300, partial(labels, POWERED)),
    Case("fit/no-marks", partial(posts, kind=marks.NoMarks()), 1000, fitting()),
    Case("fit/categories", partial(posts, kind=marks.Categories()), 1000, fitting()),
    Case("fit/gaussian", partial(posts, kind=marks.Gaussian()), 1000, fitting()),
    Case("fit/long-documents", partial(posts, text_length=500, words=20_000), 100, fitting()),
    Case("fit/many-patterns", many_patterns, 1000, fitting()),
    Case("fit/many-sequences", lambda size: posts(size, sequences=size // 20), 1000, fitting()),
    Case("fit/dates-and-users", dated_posts, 1000, fitting()),
    Case("fit/shared-excitation", posts, 1000, partial(labels, bh.HawkesMixture(excitation="shared"))),
    Case("fit/checkpoint", posts, 1000, lambda events: fitting(checkpoint=f"{len(events)}.bnph")(events)),
    Case("fit/filter", posts, 10_000, fitting(moves=False, chains=1, draws=1)),
    Case("fit/filter-many-patterns", many_patterns, 5000, fitting(moves=False, chains=1, draws=1)),
    Case("fit/pyro", posts, 20, fitting(backend="pyro", chains=1, particles=10)),
    Case("compare/crp-vanishing", posts, 500, comparing),
    Case("check/prior", int, 0, lambda _: priors.check(priors.CRP())),
]
