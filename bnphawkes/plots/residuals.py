"""The Q-Q plot of time-rescaled gaps."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import betaincinv

from bnphawkes.core.figures import GREY, axes, colour, legend
from bnphawkes.diagnostics import Residuals

MOST_POINTS = 300


def residuals(rescaled: Residuals, ax: Axes | None = None) -> Axes:
    """Rescaled gaps against the standard exponential's quantiles. A good fit follows the diagonal."""
    n = len(rescaled.values)
    ax = axes(ax, 4.5, 5.5)
    ax.set(xlabel="expected, if the model is right", ylabel="rescaled gap")
    if n == 0:
        ax.set_title("There are no gaps between a user's events", loc="left", fontsize=10)
        return ax
    # Counted from the longest gap, so that the tail keeps every point and the bulk is thinned.
    rank = n + 1 - np.unique(np.geomspace(1, n, MOST_POINTS).round().astype(int))
    low, expected, high = (-np.log1p(-betaincinv(rank, n + 1 - rank, p)) for p in (0.025, 0.5, 0.975))
    band = ax.fill_between(expected, low, high, color=GREY, alpha=0.35, linewidth=0)
    ax.axline((0, 0), slope=1, color="#555c66", linewidth=0.8)
    points = ax.plot(expected, np.sort(rescaled.values)[rank - 1], "o", color=colour(0), markersize=3)[0]
    test = f"Kolmogorov-Smirnov distance {rescaled.statistic:.3f}, p = {rescaled.p_value:.2g}"
    ax.set_title(test, loc="left", fontsize=10)
    legend(ax, [(points, f"{n:,} gaps"), (band, "95% of each point's range")], beside=False)
    return ax
