"""The report of a comparison."""

import importlib
import os

import pandas as pd

from bnphawkes import plots
from bnphawkes.comparison import Comparison
from bnphawkes.core.display import counted
from bnphawkes.core.pages import element, figure, note, table, write_page
from bnphawkes.posterior import Posterior
from bnphawkes.report.diagnostics import replicas_for
from bnphawkes.report.fit import fit_sections


def conclusion(ranking: pd.DataFrame) -> str:
    best, tied = ranking.index[0], ranking.index[ranking["verdict"] == "indistinguishable"]
    if len(tied):
        return f"{best} scores highest, but cannot be told apart from {', '.join(map(str, tied))}."
    return f"{best} predicts the held-out events best."


def write_comparison(
    comparison: Comparison, path: str | os.PathLike[str], title: str = "Models compared"
) -> None:
    """The ranking, how dormant patterns fare under each model, and then the best model's own report."""
    ranking, fits = comparison.table, comparison.posteriors
    name, best = next(iter(fits.items()))
    diagnosis = best.diagnose(replicas=replicas_for(len(best.events)))
    guide = (
        f"Each model was fitted to {counted(len(best.events), 'event')}, and predicted "
        f"{len(comparison.held_out):,} others one step ahead. The score is the mean log density of those, "
        "and higher is better. The difference is from the best. The log evidence is a lower bound."
    )
    dormancy = "The probability that a dormant pattern returns, beside each model's largest patterns."
    sections = {"Ranking": [table(ranking.reset_index()), note(guide)]}
    if isinstance(best, Posterior):
        sections["Ranking"].append(note("The revival share is of events that wake a dormant pattern."))
        sections["Dormancy"] = [figure(plots.vanishing(fits)[0], dormancy)]
        own = fit_sections(best, diagnosis)
    else:
        own = importlib.import_module("bnphawkes.interactions.report").fit_sections(best, diagnosis)
    sections |= {f"{heading} ({name})": parts for heading, parts in own.items()}
    write_page(path, title, [element("p", conclusion(ranking))], sections)
