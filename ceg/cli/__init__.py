"""The `ceg` command."""

from collections.abc import Sequence

from bnphawkes.core.commands import run
from ceg.cli.app import app


def main(arguments: Sequence[str] | None = None) -> None:
    run(app, arguments)
