"""What a report says of an interaction fit."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from bnphawkes import plots
from bnphawkes.core.display import counted
from bnphawkes.core.pages import figure, note, table
from bnphawkes.interactions.communities import Communities

MOST_ROWS = 200


def community_table(post: Communities) -> pd.DataFrame:
    """A row for each community: its nodes, the events within it, and its busiest members."""
    communities, events = post.communities, post.contacts.events_by_node()
    members = communities.iloc[np.argsort(-events, kind="stable")].reset_index().groupby("community")["node"]
    within = post.block_rates().query("sender == receiver", engine="python").droplevel("receiver")
    rows = pd.DataFrame({"nodes": members.size(), "events_within": within["events"]}).fillna(0).astype(int)
    rows = rows.join(within.filter(["repetition", "reciprocity"]))
    rows["busiest"] = members.agg(lambda names: ", ".join(names.head(4)))
    return rows.sort_values("nodes", ascending=False, kind="stable").rename_axis("community").reset_index()


def variant(post: Communities) -> str:
    return f"membership by {post.model.membership}"


def headline(post: Communities) -> dict[str, Any]:
    return {
        "events": len(post.contacts),
        "nodes": len(post.nodes),
        "links": len(post.network.links.ends),
        "communities": post.communities.nunique(),
        "exogenous": f"{np.nanmean(post.p_exogenous):.0%}",
        "rows set aside": len(post.set_aside),
    }


def sections(post: Communities) -> dict[str, list[Markup]]:
    rates, patterns = post.block_rates(), {}
    if hasattr(post, "patterns"):  # as it has when membership is by event
        patterns["Patterns"] = [table(post.patterns.head(MOST_ROWS).reset_index())]
    timing = "reciprocity" if post.contacts.directed else "repetition"
    return {
        "Graph": [figure(plots.graph(post), "Who contacts whom. A node's area follows its events.")],
        "Communities": [table(community_table(post).head(MOST_ROWS))],
        **patterns,
        "Blocks": [
            figure(plots.blocks(post), "How often contacts start. A blank cell has had no event."),
            figure(plots.blocks(post, timing), f"The {timing} of each block."),
            note(f"The busiest of {counted(len(rates), 'block')}, with 90% intervals."),
            table(rates.nlargest(MOST_ROWS, "events").reset_index()),
        ],
        "Levels": [
            note(f"This page shows level {post.level}."),
            table(post.levels.reset_index().head(MOST_ROWS)),
        ],
    }
