"""The report of one fit."""

import os

from markupsafe import Markup

from bnphawkes.core.display import counted
from bnphawkes.core.pages import facts, figure, note, table, write_page
from bnphawkes.diagnostics import Diagnosis
from bnphawkes.posterior import Posterior
from bnphawkes.report.diagnostics import diagnostics_section, replicas_for
from bnphawkes.report.patterns import pattern_section


def write_report(post: Posterior, path: str | os.PathLike[str], title: str) -> Diagnosis:
    """Returns the diagnosis that the report shows."""
    diagnosis = post.diagnose(replicas=replicas_for(len(post.events)))
    headline = {
        "events": len(post.events),
        **({} if post.events.user is None else {"users": len(post.stream.users)}),
        "patterns": len(post.patterns),
        "exogenous": f"{post.p_exogenous.mean():.0%}",
        "branching ratio": post.branching_ratio,
        "log evidence, a lower bound": post.log_evidence,
    }
    settings = (
        f"Prior {post.model.prior!r}, {post.model.excitation} excitation. "
        f"{counted(len(post.draws), 'draw')} from {counted(len(post.runs), 'chain')}. "
        f"Rates are per {'day' if post.events.dated else 'unit of time'}."
    )
    write_page(path, title, [note(settings), facts(headline)], fit_sections(post, diagnosis))
    return diagnosis


def fit_sections(post: Posterior, diagnosis: Diagnosis) -> dict[str, list[Markup]]:
    timeline = "When each pattern was active, with its number of events. Each band has its own scale."
    sections = {"Timeline": [figure(post.plot_timeline(), timeline)], "Patterns": pattern_section(post)}
    if post.model.prior.depth > 1:
        sections["Tree"] = [figure(post.plot_tree(), "Each node's own words, and its number of events.")]
    if len(post.stream.users) > 1:
        sections["Users"] = [figure(post.plot_user_shares(), "The patterns of the busiest users.")]
    kernels = "How many events an event triggers, and how soon. Each curve levels off at its branching ratio."
    sections["Kernels"] = [figure(post.plot_kernels(), kernels)]
    sections["Diagnostics"] = diagnostics_section(diagnosis, replicas_for(len(post.events)))
    sections["Hyperparameters"] = [table(post.hyperparameters.reset_index(names="name"))]
    return sections
