"""The demo: a simulated self-exciting process, learned and then set beside the truth."""

from pathlib import Path

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.core.exporting import output_folder, write_csv
from bnphawkes.core.figures import render
from bnphawkes.core.files import write_bytes
from bnphawkes.core.read_options import ReadOptions
from bnphawkes.core.terminal import say, show_table
from ceg import plots
from ceg.cli.actions import FIT_FILES, train
from ceg.datasets import SelfExciting

FILES = ("train.csv", "test.csv", "generated.csv", *FIT_FILES, "sequences.png", "curves.png")
TRUTH = SelfExciting(base=0.3, decay=1.0, horizon=50.0, branching=0.7)
SEQUENCES = 300


def run_demo(out: Path, seed: int) -> None:
    folder = output_folder(out, FILES)
    seen, test = TRUTH.simulate(SEQUENCES, seed=seed).split(1 / 3, by="sequence")
    say(f"Simulated {len(seen):,} self-exciting events to learn from, and {len(test):,} to test on.", "")
    model = train(
        seen, ReadOptions(sequence="sequence", start="0", end=f"{TRUTH.horizon:g}"), folder, seed=seed
    )
    sets = {"real": test, "generated": model.generate(len(test.start), seed=seed)}
    rows = [
        {"process": "true", "test_nats_an_event": f"{TRUTH.log_likelihood(test):.4f}"} | _habits(test),
        {"process": "learned", "test_nats_an_event": f"{model.log_likelihood(test):.4f}"}
        | _habits(sets["generated"]),
    ]
    show_table(pd.DataFrame(rows))
    for name, events in zip(FILES, (seen, *sets.values()), strict=False):
        write_csv(events.to_frame(), folder / name)
    write_bytes(render(plots.sequences(sets, top=6), "png"), folder / "sequences.png")
    write_bytes(render(plots.curves(model, test, truth=TRUTH)[0], "png"), folder / "curves.png")
    say("", f"Wrote to {folder}: {', '.join(FILES)}")


def _habits(events: Events) -> dict[str, float]:
    gaps = np.diff(events.time)[np.diff(events.sequence) == 0]
    return {"events_a_sequence": len(events) / len(events.start), "median_gap": float(np.median(gaps))}
