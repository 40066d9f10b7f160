"""The demo: one simulated stream, fitted under the CRP and under the vanishing prior."""

from pathlib import Path

import numpy as np
import pandas as pd

from bnphawkes import HawkesMixture, Posterior, fit, plots, priors
from bnphawkes.cli import results
from bnphawkes.core.exporting import output_folder, write_csv
from bnphawkes.core.figures import render
from bnphawkes.core.files import write_bytes
from bnphawkes.core.terminal import say, show_table
from bnphawkes.examples import town_posts

FILES = ("posts.csv", *results.FIT_FILES, "vanishing.png")
DORMANT_TOPIC = "flood"


def run_demo(out: Path, seed: int) -> None:
    folder, events = output_folder(out, FILES), town_posts(seed)
    posts = events.to_frame()
    write_csv(posts, folder / "posts.csv")
    say(f"Simulated {len(posts):,} posts on {posts['topic'].nunique()} topics from a town's message board.")
    fits = {
        name: fit(HawkesMixture(prior, excitation="shared"), events, seed=seed, draws=50)
        for name, prior in {"crp": priors.CRP(), "vanishing": priors.Vanishing()}.items()
    }
    results.show_patterns(fits["crp"])
    _show_return(posts, fits)
    results.write_fit(fits["crp"], folder, "Patterns in a simulated message board")
    write_bytes(render(plots.vanishing(fits)[0], "png"), folder / "vanishing.png")
    results.show_files(folder, FILES)


def _show_return(posts: pd.DataFrame, fits: dict[str, Posterior]) -> None:
    """Say what each fit made of the posts on either side of the dormant topic's longest silence."""
    times = posts["time"][posts["topic"] == DORMANT_TOPIC]
    gaps = times.diff()
    before, after = np.split(times.index.to_numpy(), [gaps.argmax()])
    say("", f"Nobody mentions the {DORMANT_TOPIC} for {gaps.max().days} days. Then it is back:", "")
    rows = [
        {
            "prior": name,
            "patterns": len(post.patterns),
            "main id before": np.bincount(post.labels[before]).argmax(),
            "main id after": np.bincount(post.labels[after]).argmax(),
            "posts rejoining": (f"{np.isin(post.labels[after], post.labels[before]).sum()} of {len(after)}"),
        }
        for name, post in fits.items()
    ]
    show_table(pd.DataFrame(rows))
