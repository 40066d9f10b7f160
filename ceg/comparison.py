"""`compare`: whether the generator predicts held-out events better than the usual models do."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_choice, as_count
from bnphawkes.core.errors import shown
from bnphawkes.core.ranking import Scores, rank
from ceg.checks import as_events
from ceg.fitting import LEARNERS, fit
from ceg.model import EventModel
from ceg.scoring import Score

IN_TIME = ("cvae", "poisson", "hawkes", "rmtpp", "neural-hawkes", "fullynn", "dnsk")
IN_SPACE = ("cvae", "poisson", "etas", "power-etas", "dnsk")


def compare(
    events: Events,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    *,
    holdout: float = 0.2,
    test: Events | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Fit each model to one part of `events`, and rank the models by their log-likelihood of the rest.

    Returns a row for each name, best first, in nats an event. If the models do not all score the same
    `marks`, they are ranked by time alone, and `ranked_by` says so.

    Args:
        models: Names of learners, or a mapping from names of your own to a learner, an unfitted model, a
            function that fits one to the training events, or, with `test`, one already fitted to `events`.
            The last two may give a `HawkesMixture`'s posterior. By default, all that suit the events.
        holdout: The share of the sequences to test on, or of the events if there is one sequence.
        test: Your own test set. All of `events` then train.
        options: For `ceg.fit`, such as `time_limit` and `device`.
    """
    entries = _entries(models, as_events(events, "events"), test is not None)
    train, test = _split(events, holdout, test, as_count(seed, "seed", 0))
    history = train if _continues(train, test) else None
    scores, facts = {}, {}
    joint: list[str] = []  # Those whose score of the time includes the user
    for name, entry in entries.items():
        started = time.perf_counter()
        model = entry if _is_fitted(entry) else _fitted(entry, train, seed, options)
        if isinstance(model, EventModel):
            scores[name] = _by_event(model.score(test, history=history, seed=seed))
            marks = ", ".join(sorted(mark.role for mark in model.marks))
        else:
            scores[name] = _posterior_scores(name, model, train, test)
            marks = "user" if "user" in model.events.roles else ""
            joint += [name] if marks else []
        facts[name] = {"marks": marks, "seconds": time.perf_counter() - started}
        if joint and (others := [other for other in facts if facts[other]["marks"] != "user"]):
            raise InputError(
                f"{shown(joint[0])} scores who acts together with when, so {shown(others[0])} must score "
                "the user and no other mark; or read the events without user="
            )
    table = _table(scores, pd.DataFrame.from_dict(facts, orient="index"), test)
    table.loc[joint, ["time_score", "mark_score"]] = np.nan
    return table


def fit_fully(events: Events, learner: str | EventModel, **options: Any) -> EventModel:
    """`fit`, except that Ctrl-C stops the caller too: a half-trained model must not enter a table."""
    model = fit(events, learner, **options)
    if model.facts.get("interrupted"):
        raise KeyboardInterrupt
    return model


def _entries(models: Any, events: Events, own_split: bool) -> dict[str, Any]:
    if models is None:
        models = IN_SPACE if events.features is not None and events.features.ndim == 2 else IN_TIME
    if isinstance(models, list | tuple):
        models = {as_choice(name, "models", LEARNERS): name for name in models}
    if not isinstance(models, Mapping) or not models:
        raise InputError('models must list learners, as in ["cvae", "hawkes"], or map names to models')
    for name, entry in models.items():
        if isinstance(entry, str):
            as_choice(entry, "models", LEARNERS)
        elif _is_fitted(entry) and not own_split:
            raise InputError(f"{shown(name)} is already fitted, so give the events it has not seen as test=")
        elif not _is_fitted(entry) and not callable(entry):
            raise InputError(
                f"{shown(name)} is a {type(entry).__name__}, which ceg cannot fit; "
                "give a function of the training events that fits it"
            )
    return dict(models)


def _split(events: Events, holdout: float, test: Events | None, seed: int) -> tuple[Events, Events]:
    if test is not None:
        return events, as_events(test, "test")
    return events.split(holdout, by="sequence" if len(events.start) > 1 else "time", seed=seed)


def _continues(train: Events, test: Events) -> bool:
    """Whether the test sequences carry on from those of the same names, and do not merely share them."""
    ends = pd.Series(train.end, train.sequence_names).reindex(test.sequence_names).to_numpy()
    return not np.isnan(ends).all() and not (test.start < ends).any()


def _is_fitted(entry: Any) -> bool:
    return bool(entry.facts) if isinstance(entry, EventModel) else hasattr(entry, "score_parts")


def _fitted(entry: Any, train: Events, seed: int, options: dict[str, Any]) -> Any:
    own = isinstance(entry, str | EventModel)
    return fit_fully(train, entry, seed=seed, **options) if own else entry(train)


def _by_event(score: Score) -> Scores:
    """Each window's last quiet is shared among its events, or among all if it has none."""
    scored, sequence = ~np.isnan(score.time), score.events.sequence
    counts = np.bincount(sequence[scored], minlength=len(score.survival))
    quiet = (score.survival / counts.clip(1))[sequence] + score.survival[counts == 0].sum() / scored.sum()
    return Scores(score.time + quiet, score.marks)


def _posterior_scores(name: str, post: Any, train: Events, test: Events) -> Scores:
    """Of the time and any user, frozen as the others are. Its marks have vocabularies of their own."""
    if not _is_fitted(post):
        raise InputError(
            f"the function for {shown(name)} returned a {type(post).__name__}, not a fitted model"
        )
    if not np.array_equal(np.sort(post.events.time), np.sort(train.time)):
        raise InputError(f"{shown(name)} was not fitted to the training events, so it cannot be compared")
    if "sender" in post.events.roles:
        raise InputError(f"{shown(name)} models interactions; compare such models with bnphawkes.compare")
    parts = post.score_parts(test, frozen=True)
    return Scores(parts.time, np.zeros(len(test)), parts.sampler_error)


def _table(scores: dict[str, Scores], facts: pd.DataFrame, test: Events) -> pd.DataFrame:
    rows = ~np.isnan([own.time for own in scores.values()]).any(axis=0)
    alike = facts["marks"].nunique() == 1
    kept = {
        name: Scores(own.time[rows], own.marks[rows] if alike else np.zeros(rows.sum()), own.sampler_error)
        for name, own in scores.items()
    }
    table = rank(kept, test.take(rows)).join(facts)
    marks = pd.Series({name: own.marks[rows].mean() for name, own in scores.items()})
    table["mark_score"] = marks.where(facts["marks"] != "")
    table["ranked_by"] = "time and marks" if alike and facts["marks"].iloc[0] else "time"
    return table
