"""Tables 1 and E1, and the scores of the KDE ablations."""

import time

import numpy as np
import pandas as pd

from ceg.reproduction.study import Run, Study

MEASURES = ["log_likelihood", "less_true", "less_true_noise", "error_of_density", "error_of_intensity"]
LENGTH = 100
FEW, MANY = 5, 50


def scores(study: Study, runs: list[Run]) -> pd.DataFrame:
    """Means over seeds. `standard_error` is between seeds, and `less_true_noise` is from the test set."""
    results = pd.DataFrame(map(study.result, runs))
    groups = results.groupby(["data", "model"], sort=False)
    table = groups[[name for name in MEASURES if name in results]].mean()
    table.insert(1, "standard_error", groups["log_likelihood"].sem())
    costs = groups.agg(
        seeds=("seed", "size"),
        cut_short=("cut_short", "sum"),
        epochs=("epochs", "mean"),
        seconds=("seconds", "mean"),
    )
    return table.join(costs).round(4).reset_index()


def generation_times(study: Study, runs: list[Run]) -> pd.DataFrame:
    """CPU seconds. The larger batch is left empty if thinning it would exceed the mode's limit."""
    rows = []
    for run in runs:
        model, seconds = study.model(run), dict.fromkeys((FEW, MANY), np.nan)
        for count in seconds:
            if run.model == "cvae" or not seconds[FEW] * count / FEW > study.mode.thinning_limit:
                started = time.process_time()
                model.generate(count, n_events=LENGTH, seed=0)
                seconds[count] = time.process_time() - started
        rows.append(
            {"data": run.data, "model": run.model} | {f"{n}_sequences": s for n, s in seconds.items()}
        )
    return pd.DataFrame(rows).round(2)
