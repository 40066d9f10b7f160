"""The report's checks of a fit."""

from markupsafe import Markup

from bnphawkes import plots
from bnphawkes.core.pages import element, facts, figure, note, table
from bnphawkes.diagnostics import Diagnosis

REPLICAS = 200


def replicas_for(n_events: int) -> int:
    """Fewer for a long stream, or checking it would take longer than fitting it."""
    return min(max(REPLICAS * 3000 // n_events, 10), REPLICAS)


def diagnostics_section(diagnosis: Diagnosis, replicas: int) -> list[Markup]:
    findings = [element("p", warning, "warning") for warning in diagnosis.warnings]
    rescaling = "Gaps between events, on the clock of the fitted intensity. A good fit follows the diagonal."
    agreement = {"ARI between chains": diagnosis.ari_between, "ARI within a chain": diagnosis.ari_within}
    checks = f"Each statistic in the data, and in {replicas} streams drawn from the fit over the same window."
    if replicas < REPLICAS:
        checks += " That is too few to raise a warning, so see whether it lies between low and high."
    return [
        *(findings or [element("p", "No check found a problem.")]),
        figure(plots.residuals(diagnosis.residuals), rescaling),
        element("h3", "Predictive checks"),
        note(checks),
        table(diagnosis.checks.reset_index(names="statistic")),
        element("h3", "Agreement between chains"),
        facts(agreement),
        note(
            "R-hat is near 1 when the chains agree, and the spread is how far apart they are. "
            "ESS is how many independent draws they are worth."
        ),
        table(
            diagnosis.convergence.rename(columns={"r_hat": "R-hat", "ess": "ESS"}).reset_index(names="name")
        ),
    ]
