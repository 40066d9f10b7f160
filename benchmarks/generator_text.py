"""Keyword maps of generated police incidents, against those of held-out days.

python benchmarks/generator_text.py sf_police_incidents_summer_2014.csv.gz [--plot maps.png]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import ceg
from bnphawkes.core.figures import render
from ceg.plots.maps import bounding_box, heat_map

KEYWORDS = 10
DAYS = 400
BUSIEST = 1000  # A generated day is cut off at this many incidents.
SHUFFLES = 20


def read_incidents(path: str) -> ceg.Events:
    """A row for each incident, with the descriptions of all its offences, and a sequence for each day."""
    rules = dict.fromkeys(["Date", "Time", "X", "Y"], "first") | {"Descript": " ".join}
    table = pd.read_csv(path).groupby("IncidntNum").agg(rules)
    table["hour"] = pd.to_timedelta(table["Time"] + ":00") / pd.Timedelta(hours=1)
    return ceg.read_events(
        table, time="hour", sequence="Date", features=["X", "Y"], text="Descript", start=0, end=24
    )


def main(options: argparse.Namespace) -> None:
    train, test = read_incidents(options.path).split(0.2, by="sequence")
    if options.validation:
        train, test = train.split(0.2, by="sequence")
    model = ceg.fit(train, seed=options.seed, device=options.device)
    generated, text = model.generate(DAYS, horizon=24, n_events=BUSIEST, seed=options.seed), model.marks[-1]
    box, rng = bounding_box(train, test), np.random.default_rng(0)
    real, made, seen = (text.tfidf(events).iloc[:, :KEYWORDS] for events in (test, generated, train))

    def distances(events: ceg.Events, weights: pd.DataFrame) -> pd.Series:
        """Total variation from each keyword's map on the held-out days."""
        apart = {w: heat_map(events, box, weights[w]) - heat_map(test, box, real[w]) for w in real}
        return pd.Series({word: np.abs(cells).sum() / 2 for word, cells in apart.items()})

    shuffled = [distances(generated, made.sample(frac=1, random_state=rng)) for _ in range(SHUFFLES)]
    table = pd.DataFrame(
        {
            "generated": distances(generated, made),
            "shuffled": sum(shuffled) / SHUFFLES,
            "training days": distances(train, seen),
            "real share": (real > 0).mean(),
            "generated share": (made > 0).mean(),
        }
    )
    print(train, test, model.score(test), f"{len(model.training_log)} epochs", sep="\n")
    print(f"incidents a day: {len(test) / len(test.start):.0f} real, {len(generated) / DAYS:.0f} generated")
    print(f"generated days that were cut off: {(generated.end < 24).sum()} of {DAYS}")
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
    if options.plot:
        grid = ceg.plots.keyword_maps(model, {"real": test, "generated": generated}, top=KEYWORDS)
        options.plot.write_bytes(render(grid[0, 0], "png"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--validation", action="store_true", help="hold out training days instead")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    main(parser.parse_args())
