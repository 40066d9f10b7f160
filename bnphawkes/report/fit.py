"""The report of one fit, of either model."""

import os
from typing import Any

from markupsafe import Markup

from bnphawkes.core.display import counted
from bnphawkes.core.pages import facts, note, table, write_page
from bnphawkes.diagnostics import Diagnosis
from bnphawkes.posterior import Patterns
from bnphawkes.priors import FeaturePrior
from bnphawkes.report import activity, communities
from bnphawkes.report.diagnostics import diagnostics_section, replicas_for
from bnphawkes.report.patterns import feature_section


def _writer(post: Any) -> Any:
    """The module that has the `variant`, `headline` and `sections` of this kind of posterior."""
    return activity if isinstance(post, Patterns) else communities


def write_report(post: Any, path: str | os.PathLike[str], title: str) -> Diagnosis:
    """Returns the diagnosis that the report shows."""
    sections, diagnosis = fit_sections(post)
    settings = (
        f"Prior {post.model.prior!r}, {_writer(post).variant(post)}. "
        f"{counted(len(post.draws), 'draw')} from {counted(len(post.runs), 'chain')}. "
        f"Rates are per {'day' if post.events.dated else 'unit of time'}."
    )
    write_page(path, title, [note(settings), facts(_writer(post).headline(post))], sections)
    return diagnosis


def fit_sections(post: Any) -> tuple[dict[str, list[Markup]], Diagnosis]:
    replicas = replicas_for(len(post.events))
    diagnosis = post.diagnose(replicas=replicas)
    checks = {
        "Diagnostics": diagnostics_section(diagnosis, replicas),
        "Hyperparameters": [table(post.hyperparameters.reset_index(names="name"))],
    }
    features = (
        {"Features": feature_section(post.features)} if isinstance(post.model.prior, FeaturePrior) else {}
    )
    return features | _writer(post).sections(post) | checks, diagnosis
