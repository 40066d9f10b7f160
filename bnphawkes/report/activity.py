"""What a report says of an activity fit."""

from typing import Any

from markupsafe import Markup

from bnphawkes import plots
from bnphawkes.core.pages import figure
from bnphawkes.posterior import Patterns
from bnphawkes.report.patterns import pattern_section


def variant(post: Patterns) -> str:
    return f"{post.model.excitation} excitation"


def headline(post: Patterns) -> dict[str, Any]:
    return {
        "events": len(post.events),
        **({} if post.events.user is None else {"users": len(post.stream.users)}),
        "patterns": len(post.patterns),
        "exogenous": f"{post.p_exogenous.mean():.0%}",
        "branching ratio": post.branching_ratio,
        "log evidence, a lower bound": post.log_evidence,
    }


def sections(post: Patterns) -> dict[str, list[Markup]]:
    timeline = "When each pattern was active, with its number of events. Each band has its own scale."
    found = {"Timeline": [figure(plots.timeline(post), timeline)], "Patterns": pattern_section(post)}
    if post.model.prior.depth > 1:
        found["Tree"] = [figure(plots.tree(post), "Each node's own words, and its number of events.")]
    if len(post.stream.users) > 1:
        found["Users"] = [figure(plots.user_shares(post), "The patterns of the busiest users.")]
    kernels = "How many events an event triggers, and how soon. Each curve levels off at its branching ratio."
    found["Kernels"] = [figure(plots.kernels(post), kernels)]
    return found
