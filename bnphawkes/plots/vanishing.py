"""What a prior does to a pattern that has fallen silent."""

from collections.abc import Mapping

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bnphawkes.core import InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.core.display import counted, printable
from bnphawkes.core.figures import LITERAL, axes, colour, lag_axis, legend, new_figure
from bnphawkes.plots.timeline import timeline
from bnphawkes.posterior import Patterns

DASHES = ("-", "--", ":", "-.")  # Curves often lie on top of each other.


def vanishing(posteriors: Mapping[str, Patterns], top: int = 8) -> list[Axes]:
    """The probability that a dormant pattern returns under each model, beside the models' timelines.

    Returns the axes of the curves, and then those of each timeline.
    """
    fits = list(posteriors.values()) if isinstance(posteriors, Mapping) else []
    if not fits or not all(isinstance(post, Patterns) for post in fits):
        raise InputError("vanishing needs posteriors by name, such as {'crp': post}.")
    heights = [0.7 + 0.22 * min(len(post.patterns), as_count(top, "top") + 1) for post in fits]
    figure = new_figure(max(sum(heights), 3.5), 12.0)
    grid = figure.add_gridspec(len(fits), 2, width_ratios=(2, 3), height_ratios=heights)
    curves = _return_curves(posteriors, figure.add_subplot(grid[:2, 0]))
    panels = [figure.add_subplot(grid[row, 1]) for row in range(len(fits))]
    for (name, post), panel in zip(posteriors.items(), panels, strict=True):
        title = f"{printable(name, 50)}: {counted(len(post.patterns), 'pattern')}"
        timeline(post, top, panel).set_title(title, loc="left", fontsize=11, **LITERAL)
    return [curves, *panels]


def _return_curves(posteriors: Mapping[str, Patterns], ax: Axes) -> Axes:
    axes(ax, 0.0)
    entries: list[tuple[Artist, str]] = []
    for index, (name, post) in enumerate(posteriors.items()):
        curve, dashes = post.return_curve(), DASHES[index % len(DASHES)]
        line = ax.plot(curve["dormant"], curve["probability"], color=colour(index), linestyle=dashes)[0]
        entries.append((line, printable(name, 30)))
    lag_axis(ax, "time dormant", *ax.dataLim.intervalx, dated=post.events.dated, most_ticks=5)
    ax.set(ylim=(-0.02, 1.02), ylabel="probability that the pattern returns")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, entries, beside=False)
    return ax
