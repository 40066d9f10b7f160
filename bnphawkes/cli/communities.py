"""What the commands write and print for a file of senders and receivers."""

from pathlib import Path

from bnphawkes import report
from bnphawkes.cli.results import show_first
from bnphawkes.core.exporting import write_csv
from bnphawkes.core.figures import render
from bnphawkes.core.files import write_bytes
from bnphawkes.core.terminal import say
from bnphawkes.report.communities import community_table
from bnphawkes.results.interactions import InteractionPosterior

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
    return report.write_report(post, page, title).warnings


def show_patterns(post: InteractionPosterior) -> None:
    say(repr(post).splitlines()[0], "")
    show_first(community_table(post))
