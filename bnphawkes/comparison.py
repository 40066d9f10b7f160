"""`compare`: which model best predicts events that it was not fitted to."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.errors import shown
from bnphawkes.core.ranking import Scores, rank
from bnphawkes.execution import Execution
from bnphawkes.fitting import fit, settle_seed
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.marks.base import Tokens
from bnphawkes.marks.items import marks_for
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.progress import at_most
from bnphawkes.results.activity import Posterior

Model = HawkesMixture | InteractionHawkes
Outcome = tuple[Any, Scores, dict[str, float]]  # a posterior, its scores, and the rest of its row


@dataclass(frozen=True)
class Comparison:
    """The table that `compare` returns, with all that it was made from."""

    table: pd.DataFrame
    posteriors: dict[str, Any]  # fitted to the training events, best first
    scores: dict[str, Scores]  # of `held_out`
    held_out: Events

    def report(self, path: str | os.PathLike[str], title: str = "Models compared") -> None:
        """Write one HTML page: the ranking, how dormant patterns fare, and the best model's own report."""
        from bnphawkes.report import write_comparison

        write_comparison(self.table, self.posteriors, len(self.held_out), path, title)


def compare(
    models: Mapping[str, Model],
    events: Events,
    holdout: float = 0.2,
    seed: int | None = 0,
    **options: Any,
) -> pd.DataFrame:
    """Fit each model to the earlier events, and rank the models by how well they predict the rest.

    Returns a row for each name, best first. `score` is the mean one-step-ahead log density of a held-out
    event, `difference` is from the best, and `verdict` says whether that is beyond its `standard_error`.

    Args:
        holdout: The share of the events to hold out, or of the sequences if there are several.
        options: For `fit`, such as `chains`. A `scheduler` runs the models side by side, and a
            `checkpoint` such as run.bnph becomes run-1.bnph, run-2.bnph and so on.
    """
    return run_comparison(models, events, holdout, seed, **options).table


def run_comparison(
    models: Mapping[str, Model],
    events: Events,
    holdout: float = 0.2,
    seed: int | None = 0,
    **options: Any,
) -> Comparison:
    """`compare`, keeping the posteriors and each event's scores."""
    _check(models, events)
    seed = settle_seed(seed)
    by = "sequence" if len(events.sequence_names) > 1 else "time"
    training, held_out = events.split(holdout, by=by, seed=seed)
    if len(held_out) == 0:
        raise InputError("The held-out sequences have no events; raise holdout or change the seed.")
    execution = Execution(**{f.name: options.pop(f.name) for f in fields(Execution) if f.name in options})
    jobs = [partial(_contend, model, training, held_out, seed, options) for model in models.values()]
    outcomes = _run(jobs, execution)
    posteriors, scores, facts = (dict(zip(models, part, strict=True)) for part in zip(*outcomes, strict=True))
    table = rank(scores, held_out).join(pd.DataFrame.from_dict(facts, orient="index"))
    return Comparison(table, {name: posteriors[name] for name in table.index}, scores, held_out)


def numbered(checkpoint: str | os.PathLike[str], count: int) -> list[Path]:
    """Each model's own checkpoint."""
    path = Path(checkpoint)
    return [path.parent / f"{path.stem}-{number + 1}{path.suffix}" for number in range(count)]


def _run(jobs: Sequence[Callable[[Execution], Outcome]], execution: Execution) -> list[Outcome]:
    if execution.scheduler is None:
        paths = numbered(execution.checkpoint, len(jobs)) if execution.checkpoint else [None] * len(jobs)
        return [job(replace(execution, checkpoint=path)) for job, path in zip(jobs, paths, strict=True)]
    if execution.checkpoint is not None:
        raise InputError(
            "A comparison on a cluster keeps no checkpoint; leave out checkpoint= or scheduler=."
        )
    outcomes = dict(
        execution.remotely([partial(job, Execution(progress=False)) for job in jobs], "Comparing")
    )
    return [outcomes[index] for index in range(len(jobs))]


def _contend(
    model: Model, training: Events, held_out: Events, seed: int, options: dict[str, Any], execution: Execution
) -> Outcome:
    started = time.perf_counter()
    post = fit(model, training, seed=seed, **options, **vars(execution))
    with at_most(execution.workers):
        scores = post.score_parts(held_out, progress=execution.progress)
    facts = {"log_evidence": post.log_evidence, **_structure(post), "seconds": time.perf_counter() - started}
    return post, scores, facts


def _structure(post: Any) -> dict[str, float]:
    if isinstance(post, Posterior):
        return {"patterns": len(np.unique(post.labels)), "revival_share": post.revival_share}
    return {"communities": post.communities.nunique()}


def _check(models: Any, events: Any) -> None:
    if not isinstance(models, Mapping) or not models:
        raise InputError('models must map names to models, as in {"crp": HawkesMixture()}.')
    if not isinstance(events, Events):
        raise InputError(f"events must come from read_events, not be a {type(events).__name__}.")
    for name, model in models.items():
        if not isinstance(model, Model):
            raise InputError(f"{shown(name)} must be a model such as HawkesMixture(), not {model!r}.")
    first, *others = models
    for name in others:
        if isinstance(models[name], HawkesMixture) != isinstance(models[first], HawkesMixture):
            raise InputError(
                f"Only one of {shown(first)} and {shown(name)} models pairs, so they cannot be compared."
            )
        if _marks_scored(models[name], events) != _marks_scored(models[first], events):
            raise InputError(
                f"{shown(first)} and {shown(name)} model different marks or vocabularies, "
                "so their densities cannot be compared."
            )


def _marks_scored(model: Model, events: Events) -> set[tuple[str, frozenset[str]]]:
    parts = (marks_for(events) if model.marks is None else model.marks).parts
    return {
        (part.role, frozenset(part.vocabulary)) if isinstance(part, Tokens) else ("features", frozenset())
        for part in parts
    }
