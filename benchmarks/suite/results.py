"""What is done with a fitted activity model: summaries, later events, forecasts, plots, reports and files."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import bnphawkes as bh
from benchmarks.suite.activity import DRAWS, posts
from benchmarks.suite.cases import Case, stored

TITLE = "Using a posterior"
IMPORTS = ("bnphawkes.comparison", "bnphawkes.report", "matplotlib.pyplot")
SIZE = 1500  # One size for all, so that they share their fits.


class Fitted(NamedTuple):
    """A posterior of four fifths of a stream, and the rest of it."""

    post: Any
    later: bh.Events

    @classmethod
    def of(cls, model: Any, events: bh.Events, **options: Any) -> "Fitted":
        early, later = events.split(0.2)
        return cls(bh.fit(model, early, progress=False, **options), later)

    @property
    def horizon(self) -> float:
        return float(self.later.end[0] - self.later.start[0])

    def saved(self, name: str) -> str:
        self.post.save(path := f"{name}-{len(self.later)}.bnph")
        return path


@stored
def fitted(size: int, prior: bh.priors.Prior | None = None) -> Fitted:
    return Fitted.of(bh.HawkesMixture(prior), posts(size, prior), draws=DRAWS)


@stored
def saved(size: int) -> str:
    return fitted(size).saved("activity")


vanishing = partial(fitted, prior=bh.priors.Vanishing())
nested = partial(fitted, prior=bh.priors.NestedCRP())


def drawing(plot: Callable[[Any], Any]) -> Callable[[Any], None]:
    """A job that makes a plot and writes it, as matplotlib does most of its work only then."""
    return lambda given: np.ravel(plot(given))[0].figure.savefig("plot.png")


def one_at_a_time(fit: Fitted, count: int = 20) -> None:
    for row in range(count):
        fit.post.update(bh.read_events(fit.later.take(row).to_frame(), user="user", text="text"))


CASES = [
    Case("summary/patterns", fitted, SIZE, lambda fit: fit.post.patterns),
    Case("summary/patterns-vanishing", vanishing, SIZE, lambda fit: fit.post.patterns),
    Case("summary/coclustering", fitted, SIZE, lambda fit: fit.post.coclustering(range(100))),
    Case("summary/cascades", fitted, SIZE, lambda fit: fit.post.cascades()),
    Case("summary/return-curve", fitted, SIZE, lambda fit: fit.post.return_curve()),
    Case("summary/datatree", fitted, SIZE, lambda fit: fit.post.to_datatree()),
    Case("summary/diagnose", fitted, SIZE, lambda fit: fit.post.diagnose()),
    Case("later/score", fitted, SIZE, lambda fit: fit.post.score(fit.later)),
    Case("later/score-frozen", fitted, SIZE, lambda fit: fit.post.score(fit.later, frozen=True)),
    Case("later/score-vanishing", vanishing, SIZE, lambda fit: fit.post.score(fit.later)),
    Case("later/update", fitted, SIZE, lambda fit: fit.post.update(fit.later).labels),
    Case("later/update-20-singly", fitted, SIZE, one_at_a_time),
    Case("later/forecast", fitted, SIZE, lambda fit: fit.post.forecast(fit.horizon / 10)),
    Case("later/forecast-vanishing", vanishing, SIZE, lambda fit: fit.post.forecast(fit.horizon / 10)),
    Case("plot/timeline", fitted, SIZE, drawing(lambda fit: fit.post.plot_timeline())),
    Case("plot/kernels", fitted, SIZE, drawing(lambda fit: fit.post.plot_kernels())),
    Case("plot/tree", nested, SIZE, drawing(lambda fit: fit.post.plot_tree())),
    Case("plot/user-shares", fitted, SIZE, drawing(lambda fit: fit.post.plot_user_shares())),
    Case("plot/residuals", fitted, SIZE, drawing(lambda fit: fit.post.plot_residuals())),
    Case("plot/forecast", fitted, SIZE, drawing(lambda fit: fit.post.plot_forecast(fit.post.forecast(10)))),
    Case("plot/vanishing", fitted, SIZE, drawing(lambda fit: bh.plots.vanishing({"crp": fit.post}))),
    Case("report/crp", fitted, SIZE, lambda fit: fit.post.report("report.html")),
    Case("report/vanishing", vanishing, SIZE, lambda fit: fit.post.report("report.html")),
    Case("file/save", fitted, SIZE, lambda fit: fit.post.save("copy.bnph")),
    Case("file/load", saved, SIZE, bh.load),
]
