"""What the commands write and print for a file of senders and receivers."""

from pathlib import Path

from bnphawkes import report
from bnphawkes.cli.results import PRINTED_PATTERNS
from bnphawkes.comparison import Comparison
from bnphawkes.core.exporting import write_bytes, write_csv
from bnphawkes.core.figures import render
from bnphawkes.core.terminal import say, show_table
from bnphawkes.interactions.posterior import InteractionPosterior
from bnphawkes.interactions.report import community_table, write_report

FIT_FILES = ("communities.csv", "blocks.csv", "graph.png", "blocks.png", "posterior.bnph", "report.html")
COMPARISON_FILES = ("comparison.csv", "report.html")


def write_fit(post: InteractionPosterior, folder: Path, title: str) -> list[str]:
    """Returns what the diagnostics warn of."""
    nodes, blocks, graph, matrix, posterior, page = (folder / name for name in FIT_FILES)
    table = post.communities.to_frame().assign(share=post.main_shares(), finest=post.communities_at(-1))
    levels = {f"level_{level}": post.communities_at(level) for level in range(1, post.model.prior.depth)}
    write_csv(table.assign(**levels).reset_index(), nodes)
    write_csv(post.block_rates().reset_index(), blocks)
    write_bytes(render(post.plot_graph(), "png"), graph)
    write_bytes(render(post.plot_blocks(), "png"), matrix)
    post.save(posterior)
    return write_report(post, page, title).warnings


def show_patterns(post: InteractionPosterior) -> None:
    table = community_table(post)
    say(repr(post).splitlines()[0], "")
    show_table(table.head(PRINTED_PATTERNS))
    if len(table) > PRINTED_PATTERNS:
        say(f"... and {len(table) - PRINTED_PATTERNS:,} more")


def write_comparison(comparison: Comparison, folder: Path, title: str) -> None:
    ranking, page = (folder / name for name in COMPARISON_FILES)
    write_csv(comparison.table.reset_index(), ranking)
    report.write_comparison(comparison, page, title)
