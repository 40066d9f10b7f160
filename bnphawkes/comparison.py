"""`compare`: which model best predicts events that it was not fitted to."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.errors import shown
from bnphawkes.fitting import fit, settle_seed
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.marks.base import Tokens
from bnphawkes.marks.items import marks_for
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.posterior import Posterior
from bnphawkes.ranking import rank
from bnphawkes.scoring.scores import Scores

Model = HawkesMixture | InteractionHawkes


@dataclass(frozen=True)
class Comparison:
    """The table that `compare` returns, with all that it was made from."""

    table: pd.DataFrame
    posteriors: dict[str, Any]  # fitted to the training events, best first
    scores: dict[str, Scores]  # of `held_out`
    held_out: Events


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
        options: For `fit`, such as `chains` and `progress`.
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
    posteriors, scores, facts = {}, {}, {}
    for name, model in models.items():
        started = time.perf_counter()
        post = posteriors[name] = fit(model, training, seed=seed, **options)
        scores[name] = post.score_parts(held_out, progress=options.get("progress"))
        facts[name] = {
            "log_evidence": post.log_evidence,
            **_structure(post),
            "seconds": time.perf_counter() - started,
        }
    table = rank(scores, held_out).join(pd.DataFrame.from_dict(facts, orient="index"))
    return Comparison(table, {name: posteriors[name] for name in table.index}, scores, held_out)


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
