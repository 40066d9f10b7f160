"""The generator and its baselines. Training is timed for one epoch, with its set-up and validation."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import bnphawkes as bh
import ceg
from benchmarks.suite.activity import posts
from benchmarks.suite.cases import Case, stored
from benchmarks.suite.results import drawing

TITLE = "The generator"
IMPORTS = ("ceg.fitting", "ceg.cvae", "ceg.baselines", "ceg.plots", "torch._dynamo", "matplotlib.pyplot")
SIZE = 2000
LENGTH = 100  # of a sequence, in time and roughly in events


@stored
def places(size: int) -> bh.Events:
    return ceg.datasets.RandomGenerator(horizon=LENGTH).simulate(max(size // LENGTH, 1), seed=0)


def times(size: int) -> bh.Events:
    return replace(places(size), features=None, feature_names=())


def images(size: int) -> bh.Events:
    events = times(size)
    return replace(events, features=np.random.default_rng(0).random((len(events), 16, 16)))


def training(events: bh.Events, learner: str = "cvae", **settings: Any) -> Any:
    return ceg.fit(events, learner, epochs=1, seed=0, progress=False, **settings)


class Trained(NamedTuple):
    """A model, which is the same at every size, and events to use it on."""

    model: Any
    events: bh.Events

    def score(self) -> float:
        return self.model.log_likelihood(self.events)

    def generate(self) -> bh.Events:
        return self.model.generate(len(self.events.start), n_events=LENGTH, seed=0)


@stored
def model_file(marked: bool = False, **settings: str) -> str:
    path = "-".join([str(marked), *settings.values()]) + ".ceg"
    training((places if marked else times)(SIZE), **settings).save(path)
    return path


def trained(size: int, marked: bool = False, **settings: str) -> Trained:
    return Trained(ceg.load(model_file(marked, **settings)), (places if marked else times)(size))


def cases(
    name: str, train: int, score: int, generate: int, marked: bool = False, **settings: str
) -> list[Case]:
    """Three jobs, each at its own size, on times alone or `marked` with places. `name` may be a learner's."""
    settings = settings or {"learner": name}
    fitted = partial(trained, marked=marked, **settings)
    return [
        Case(f"ceg/{name}/train", places if marked else times, train, partial(training, **settings)),
        Case(f"ceg/{name}/score", fitted, score, Trained.score),
        Case(f"ceg/{name}/generate", fitted, generate, Trained.generate),
    ]


CASES = [
    *cases("lstm", SIZE, SIZE, SIZE, encoder="lstm"),
    *cases("gru", SIZE, SIZE, SIZE, encoder="gru"),
    *cases("transformer", SIZE, SIZE, SIZE, encoder="transformer"),
    *cases("places", 1000, 300, SIZE, marked=True, learner="cvae"),
    *cases("kde", 1000, 1000, SIZE, marked=True),
    *cases("poisson", SIZE, SIZE, 100),
    *cases("hawkes", SIZE, SIZE, 100),
    *cases("rmtpp", SIZE, SIZE, 100),
    *cases("neural-hawkes", 500, 1000, 100),
    *cases("fullynn", SIZE, SIZE, 100),
    *cases("etas", 1000, SIZE, 100, marked=True),
    *cases("power-etas", 1000, 1000, 100, marked=True),
    *cases("dnsk", 500, 500, 100, marked=True),
    Case("ceg/text/train", lambda size: posts(size, sequences=size // LENGTH), 1000, training),
    Case("ceg/images/train", images, 200, training),
    Case("ceg/predict-next", trained, SIZE, lambda fit: fit.model.predict_next(fit.events)),
    Case("ceg/residuals", trained, SIZE, lambda fit: fit.model.residuals(fit.events)),
    Case("ceg/compare", times, SIZE, lambda events: ceg.compare(events, ["cvae", "hawkes"], epochs=1)),
    Case("ceg/simulate", int, 10_000, lambda size: ceg.datasets.SelfExciting().simulate(size // 220, seed=0)),
    Case("ceg/plot-places", places, SIZE, drawing(lambda events: ceg.plots.places(events))),
    Case("ceg/plot-sequences", places, SIZE, drawing(lambda events: ceg.plots.sequences(events))),
    Case("ceg/plot-curves", trained, SIZE, drawing(lambda fit: ceg.plots.curves(*fit))),
    Case("ceg/save", trained, 0, lambda fit: fit.model.save("copy.ceg")),
    Case("ceg/load", lambda _: model_file(), 0, lambda path: ceg.load(path)),
]
