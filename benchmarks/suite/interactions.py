"""The interaction model, under both memberships."""

from functools import partial
from typing import Any

import numpy as np

import bnphawkes as bh
from benchmarks.suite.activity import DRAWS
from benchmarks.suite.cases import Case, stored
from benchmarks.suite.results import Fitted, drawing

TITLE = "Interactions"
IMPORTS = ("bnphawkes.loading", "bnphawkes.report", "matplotlib.pyplot")
SIZE = 1000
COMMUNITIES = 5


def simulated(size: int) -> bh.Events:
    """A node for every 40 events, in communities whose members mostly write to each other."""
    communities = np.arange(max(size // 40, 2 * COMMUNITIES)) % COMMUNITIES
    base_rates = 0.0005 + 0.01 * np.eye(COMMUNITIES)
    return bh.InteractionHawkes().simulate(size, communities=communities, base_rates=base_rates, seed=0)


contacts = stored(simulated)


def communities(events: bh.Events, **settings: Any) -> Any:
    return bh.fit(bh.InteractionHawkes(**settings), events, draws=DRAWS, progress=False).communities


@stored
def fitted(size: int, membership: str = "node") -> Fitted:
    return Fitted.of(bh.InteractionHawkes(membership=membership), contacts(size), draws=DRAWS)


@stored
def saved(size: int) -> str:
    return fitted(size).saved("network")


mixed = partial(fitted, membership="event")

CASES = [
    Case("network/simulate", int, 10_000, simulated),
    Case("network/fit", contacts, SIZE, communities),
    Case("network/fit-nested", contacts, SIZE, partial(communities, prior=bh.priors.NestedCRP())),
    Case("network/fit-mixed", contacts, SIZE, partial(communities, membership="event")),
    Case("network/graph", fitted, SIZE, lambda fit: fit.post.to_networkx()),
    Case("network/score", fitted, SIZE, lambda fit: fit.post.score(fit.later)),
    Case("network/score-mixed", mixed, SIZE, lambda fit: fit.post.score(fit.later)),
    Case("network/update", fitted, SIZE, lambda fit: fit.post.update(fit.later).communities),
    Case("network/update-mixed", mixed, SIZE, lambda fit: fit.post.update(fit.later).communities),
    Case("network/forecast", fitted, SIZE, lambda fit: fit.post.forecast(fit.horizon / 10)),
    Case("network/forecast-mixed", mixed, SIZE, lambda fit: fit.post.forecast(fit.horizon / 10)),
    Case("network/links", fitted, SIZE, lambda fit: fit.post.predict_links(fit.horizon / 10)),
    Case("network/diagnose", fitted, SIZE, lambda fit: fit.post.diagnose()),
    Case("network/plot-graph", fitted, SIZE, drawing(lambda fit: fit.post.plot_graph())),
    Case("network/plot-blocks", fitted, SIZE, drawing(lambda fit: fit.post.plot_blocks())),
    Case("network/report", fitted, SIZE, lambda fit: fit.post.report("report.html")),
    Case("network/save", fitted, SIZE, lambda fit: fit.post.save("copy.bnph")),
    Case("network/load", saved, SIZE, bh.load),
]
