"""The report of a comparison."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnphawkes import plots
from bnphawkes.core.display import counted
from bnphawkes.core.pages import element, figure, note, table, write_page
from bnphawkes.posterior import Patterns
from bnphawkes.report.fit import fit_sections


def conclusion(ranking: pd.DataFrame) -> str:
    best, tied = ranking.index[0], ranking.index[ranking["verdict"] == "indistinguishable"]
    if len(tied):
        return f"{best} scores highest, but cannot be told apart from {', '.join(map(str, tied))}."
    return f"{best} predicts the held-out events best."


def write_comparison(
    ranking: pd.DataFrame, fits: Mapping[str, Any], n_held_out: int, path: str | os.PathLike[str], title: str
) -> None:
    name, best = next(iter(fits.items()))
    guide = (
        f"Each model was fitted to {counted(len(best.events), 'event')}, and predicted "
        f"{n_held_out:,} others one step ahead. The score is the mean log density of those, "
        "and higher is better. The difference is from the best. The log evidence is a lower bound."
    )
    dormancy = "The probability that a dormant pattern returns, beside each model's largest patterns."
    sections = {"Ranking": [table(ranking.reset_index()), note(guide)]}
    if isinstance(best, Patterns):
        sections["Ranking"].append(note("The revival share is of events that wake a dormant pattern."))
        sections["Dormancy"] = [figure(plots.vanishing(fits)[0], dormancy)]
    sections |= {f"{heading} ({name})": parts for heading, parts in fit_sections(best)[0].items()}
    write_page(path, title, [element("p", conclusion(ranking))], sections)
