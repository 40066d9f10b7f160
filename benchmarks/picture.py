"""The README's picture: a default fit of CrisisLexT26, beside the crises that it was not told of.

python benchmarks/picture.py CRISISLEX.csv.gz docs/figures/crises.png
"""

import sys

import pandas as pd

import bnphawkes as bh
from bnphawkes.core.figures import LITERAL, axes, colour, label_rows, time_axis
from bnphawkes.plots.names import marks_of
from bnphawkes.plots.timeline import activity, draw_band

SHOWN = 20
QUIET = "#5b6470"


def main_crisis(crises: pd.Series) -> str:
    shares = crises.value_counts(normalize=True)
    name = shares.index[0].partition("_")[2].replace("_", " ")  # less its year
    return f"{shares.iloc[0]:\N{FIGURE SPACE}>4.0%}  {name}"


def draw(post: bh.Posterior, path: str) -> None:
    counts, edges = activity(post, SHOWN, bins=300)
    by_peak = counts[:SHOWN].argmax(axis=1).argsort()
    shown, ax = post.patterns.iloc[by_peak], axes(None, 6.4, 11.0)
    edges = time_axis(ax, post.events, edges)
    for row, count in enumerate(counts[by_peak]):
        draw_band(ax, row, count, edges, colour(row))
    label_rows(ax, [marks_of(about, 3) for about in shown.to_dict("records")])
    ax.set_xlim(edges[0], edges[-1])

    crises = post.events.to_frame().groupby(post.labels)["event"].agg(main_crisis)
    beside = {"transform": ax.get_yaxis_transform(), "color": QUIET, "fontsize": 9, "va": "center"}
    for row, text in enumerate(crises[shown.index]):
        ax.text(1.015, row, text, **beside, **LITERAL)
    ax.text(-0.008, -1.1, "Top words", ha="right", weight="bold", **beside)
    ax.text(1.015, -1.1, "Share from its main crisis", weight="bold", **beside)
    title = f"The {SHOWN} largest of {len(post.patterns)} patterns in {len(post.events):,} tweets"
    ax.set_title(title, fontsize=12, pad=8)
    ax.figure.savefig(path, dpi=130)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    tweets = bh.read_events(sys.argv[1], time="Timestamp", text="Tweet Text", extra=["event"])
    draw(bh.fit(bh.HawkesMixture(), tweets, seed=0), sys.argv[2])
