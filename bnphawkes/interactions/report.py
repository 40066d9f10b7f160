"""The report of an interaction fit."""

import os

import numpy as np
import pandas as pd
from markupsafe import Markup

from bnphawkes.core.display import counted
from bnphawkes.core.pages import facts, figure, note, table, write_page
from bnphawkes.diagnostics import Diagnosis
from bnphawkes.interactions.by_event.posterior import EventPosterior
from bnphawkes.interactions.posterior import InteractionPosterior
from bnphawkes.report.diagnostics import diagnostics_section, replicas_for

MOST_ROWS = 200


def community_table(post: InteractionPosterior) -> pd.DataFrame:
    """A row for each community: its nodes, the events within it, and its busiest members."""
    contacts, communities = post.contacts, post.communities
    events = np.bincount(np.append(contacts.sender, contacts.receiver))
    members = communities.iloc[np.argsort(-events, kind="stable")].reset_index().groupby("community")["node"]
    within = post.block_rates().query("sender == receiver", engine="python").droplevel("receiver")
    rows = pd.DataFrame({"nodes": members.size(), "events_within": within["events"]}).fillna(0).astype(int)
    rows = rows.join(within.filter(["repetition", "reciprocity"]))
    rows["busiest"] = members.agg(lambda names: ", ".join(names.head(4)))
    return rows.sort_values("nodes", ascending=False, kind="stable").rename_axis("community").reset_index()


def write_report(post: InteractionPosterior, path: str | os.PathLike[str], title: str) -> Diagnosis:
    """Returns the diagnosis that the report shows."""
    diagnosis = post.diagnose(replicas=replicas_for(len(post.events)))
    headline = {
        "events": len(post.contacts),
        "nodes": len(post.nodes),
        "links": len(post.network.links.ends),
        "communities": post.communities.nunique(),
        "exogenous": f"{np.nanmean(post.p_exogenous):.0%}",
        "rows set aside": len(post.set_aside),
    }
    settings = (
        f"Prior {post.model.prior!r}, membership by {post.model.membership}. "
        f"{counted(len(post.draws), 'draw')} from {counted(len(post.runs), 'chain')}. "
        f"Rates are per {'day' if post.events.dated else 'unit of time'}."
    )
    write_page(path, title, [note(settings), facts(headline)], fit_sections(post, diagnosis))
    return diagnosis


def fit_sections(post: InteractionPosterior, diagnosis: Diagnosis) -> dict[str, list[Markup]]:
    rates, replicas = post.block_rates(), replicas_for(len(post.events))
    timing = "reciprocity" if post.contacts.directed else "repetition"
    return {
        "Graph": [figure(post.plot_graph(), "Who contacts whom. A node's area follows its events.")],
        "Communities": [table(community_table(post).head(MOST_ROWS))],
        **(
            {"Patterns": [table(post.patterns.head(MOST_ROWS).reset_index())]}
            if isinstance(post, EventPosterior)
            else {}
        ),
        "Blocks": [
            figure(post.plot_blocks(), "How often contacts start. A blank cell has had no event."),
            figure(post.plot_blocks(timing), f"The {timing} of each block."),
            note(f"The busiest of {counted(len(rates), 'block')}, with 90% intervals."),
            table(rates.nlargest(MOST_ROWS, "events").reset_index()),
        ],
        "Levels": [
            note(f"This page shows level {post.level}."),
            table(post.levels.reset_index().head(MOST_ROWS)),
        ],
        "Diagnostics": diagnostics_section(diagnosis, replicas),
        "Hyperparameters": [table(post.hyperparameters.reset_index(names="name"))],
    }
