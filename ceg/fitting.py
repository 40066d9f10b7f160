"""`fit`: from events to a trained model."""

import importlib
import inspect
import os
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_choice, as_generator
from bnphawkes.core.errors import shown, suggestion
from bnphawkes.core.seeding import seeded_torch
from ceg.bare_model import describe_features
from ceg.checkpoints import Checkpoint
from ceg.checks import as_device, as_events
from ceg.model import EventModel
from ceg.records import Record, arrange
from ceg.schedule import Schedule
from ceg.streams import Stream, make_stream
from ceg.training import train

LEARNERS = {
    "cvae": "ceg.cvae:CVAE",
    "kde": "ceg.kde:KDE",
    "poisson": "ceg.baselines:Poisson",
    "hawkes": "ceg.baselines:Hawkes",
    "rmtpp": "ceg.baselines:RMTPP",
    "neural-hawkes": "ceg.baselines:NeuralHawkes",
    "fullynn": "ceg.baselines:FullyNN",
    "etas": "ceg.baselines:ETAS",
    "power-etas": "ceg.baselines:PowerETAS",
    "dnsk": "ceg.baselines:DNSK",
}
FEWEST_GAPS = 4


def fit(
    events: Events,
    learner: str | EventModel = "cvae",
    *,
    seed: int | None = None,
    device: Any = "cpu",
    progress: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    callback: Callable[[EventModel], bool | None] | None = None,
    **settings: Any,
) -> EventModel:
    """Train a model of `events`, and return it as it was when it did best on a validation part.

    `settings` are the learner's (`encoder=`, `marks=`, `hidden=`, `latent=`) or the training loop's (see
    `Schedule`). `progress` shows a bar, by default in a terminal. After each epoch `callback` is given
    the model, and stops training by returning True, and `checkpoint` is written: it loads as the best model
    so far, and the same call goes on from it.
    """
    timing = {field.name: settings.pop(field.name) for field in fields(Schedule) if field.name in settings}
    model = _new_model(learner, settings)
    schedule = replace(model.schedule, **timing)
    rng, device = as_generator(seed), as_device(device)
    kept = None
    if checkpoint is not None:
        kept = Checkpoint(checkpoint, model, as_events(events, "events"), schedule, seed, device)
        rng = as_generator(kept.seed)
    with seeded_torch(rng, device):
        stream = prepare(model, arrange(as_events(events, "events"), rng), device)
        train(model, stream, schedule, rng, progress, kept, callback)
    return model.eval()


def prepare(model: EventModel, record: Record, device: Any) -> Stream:
    """Give a blank model its facts and its untrained layers, and return the training data's stream."""
    events = record.events
    gaps = int((~record.anchor).sum())
    if gaps < FEWEST_GAPS:
        raise InputError(f"fitting needs at least {FEWEST_GAPS} gaps between events, and there are {gaps}")
    given = model.given_marks
    marks = model.choose_marks(events) if given is None else [mark.blank() for mark in given]
    for mark in marks:
        if mark.role not in events.roles:
            raise InputError(f"the {type(mark).__name__} mark needs events that were read with {mark.role}=")
        mark.facts = mark.learn(events)
    model.facts = {
        "marks": marks,
        "unit": (events.end - events.start).sum() / gaps,
        "resolution": record.resolution,
        "anchored": bool(2 * record.anchor.sum() > len(events.start)),
        "start": events.start.min(),
        "window": np.median(events.end - events.start),
        "longest_window": (events.end - events.start).max(),
        "endings": False,
        "dated": events.dated,
        "zone": events.zone,
        "directed": events.directed,
        "named": events.sequence_names != ("",),
        "features": describe_features(events),
        "log": [],
    }
    stream = make_stream(record, marks, model.unit, device, training=True)
    model.facts["shapes"] = [list(value.shape[1:]) for value in stream.values]
    model.facts |= model.learn(stream)
    model.build()
    model.to(device)
    stream.notes = model.annotate(stream)
    return stream


def _new_model(learner: str | EventModel, settings: dict[str, Any]) -> EventModel:
    if isinstance(learner, EventModel):
        kind, (values, named) = type(learner), learner.arguments
    else:
        module, name = LEARNERS[as_choice(learner, "learner", LEARNERS)].split(":")
        kind, values, named = getattr(importlib.import_module(module), name), (), {}
    known = list(inspect.signature(kind.__init__).parameters)[1:]
    for name in settings:
        if name not in known:
            hint = suggestion(name, [*known, *(field.name for field in fields(Schedule))])
            raise InputError(f"{kind.__name__} has no setting {shown(name)}{hint}")
    return kind(**dict(zip(known, values, strict=False)) | named | settings)
