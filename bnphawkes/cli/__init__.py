"""The `bnphawkes` command."""

from collections.abc import Sequence

from bnphawkes.cli.app import app
from bnphawkes.core.commands import run


def main(arguments: Sequence[str] | None = None) -> None:
    run(app, arguments)
