"""All the checks of a fit, and what they mean in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core.arguments import as_count, as_generator
from bnphawkes.diagnostics.convergence import (
    FEWEST_DRAWS,
    MOST_R_HAT,
    convergence_table,
    partition_agreement,
    traces,
    unsettled,
)
from bnphawkes.diagnostics.replicas import predictive_checks
from bnphawkes.diagnostics.rescaling import Residuals, residuals
from bnphawkes.inference.schedule import Options
from bnphawkes.posterior import Patterns

MOST_ARI_GAP = 0.1
LEVEL = 0.01
_HEADLINE = ("log_joint", "n_patterns", "exogenous_share", "branching_ratio")


@dataclass(frozen=True, repr=False)
class Diagnosis:
    convergence: pd.DataFrame  # mean, spread, r_hat and ess of each label-free quantity
    ari_between: float  # of draws from different chains
    ari_within: float  # of a chain's first and last draws, which is all the agreement there can be
    residuals: Residuals
    checks: pd.DataFrame  # statistics of the data and of replicas
    warnings: list[str]

    def __repr__(self) -> str:
        shown = self.convergence.query(f"index in {_HEADLINE} or r_hat > {MOST_R_HAT}", engine="python")
        return "\n\n".join(
            [
                "\n".join(self.warnings) or "No check found a problem.",
                shown.to_string(float_format="{:,.3f}".format),
                f"ARI between chains {self.ari_between:.2f}, within a chain {self.ari_within:.2f}",
                repr(self.residuals),
                self.checks.to_string(float_format="{:.4g}".format),
            ]
        )


def diagnose(post: Patterns, *, replicas: int = 200, seed: int | None = 0) -> Diagnosis:
    as_count(replicas, "replicas")
    checks = predictive_checks(post, replicas, as_generator(seed))
    return judge(post, traces(post), residuals(post, seed), checks)


def judge(
    post: Any, traced: Mapping[str, np.ndarray], rescaled: Residuals, checks: pd.DataFrame
) -> Diagnosis:
    """Put the checks of either model's posterior into words."""
    convergence, (between, within) = convergence_table(traced), partition_agreement(post.runs)
    warnings = _on_sampling(post.options)
    if names := unsettled(convergence, len(post.events)):
        warnings.append(f"The chains have not settled on {', '.join(names)}; fit with more draws.")
    if within - between > MOST_ARI_GAP:
        warnings.append("The chains found different patterns; fit with more chains and draws.")
    if rescaled.p_value < LEVEL:
        warnings.append("The times do not follow the fitted intensity; see the residuals' Q-Q plot.")
    if odd := list(checks.index[checks["p_value"] < LEVEL]):
        warnings.append(f"Streams drawn from the fit differ from the data in {', '.join(odd)}.")
    return Diagnosis(convergence, between, within, rescaled, checks, warnings)


def _on_sampling(options: Options) -> list[str]:
    findings = {
        "With one chain, agreement between chains cannot be checked.": options.chains == 1,
        f"R-hat needs {FEWEST_DRAWS} draws a chain.": options.draws < FEWEST_DRAWS,
        "Without moves the draws share their past, so intervals are too narrow.": not options.moves,
    }
    return [text for text, found in findings.items() if found]
