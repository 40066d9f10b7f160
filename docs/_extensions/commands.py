"""The `commands` directive: the reference of a Typer program, taken from the program itself."""

import importlib
from collections import defaultdict
from typing import Any

import typer
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective


def describe(command: Any, name: str) -> str:
    """A command's section, with a table for each panel of its `--help`."""
    context, panels = typer.Context(command, info_name=name), defaultdict(list)
    for parameter in command.params:
        usage, meaning = (cell.replace("|", r"\|") for cell in parameter.get_help_record(context))
        panels[parameter.rich_help_panel or "Arguments"].append(f"| `{usage.lstrip(' /')}` | {meaning} |")
    tables = ["\n".join([f"| {panel} | |", "|---|---|", *rows]) for panel, rows in panels.items()]
    usage = " ".join([name, *command.collect_usage_pieces(context)])
    return "\n\n".join([f"## {name}", command.help, f"```text\n{usage}\n```", *tables])


class Commands(SphinxDirective):
    """Its argument is the module that holds `app`."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        program: Any = typer.main.get_command(importlib.import_module(self.arguments[0]).app)
        self.env.note_reread()
        sections = [describe(command, f"{program.name} {name}") for name, command in program.commands.items()]
        return self.parse_text_to_nodes("\n\n".join(sections), allow_section_headings=True)


def setup(app: Sphinx) -> None:
    app.add_directive("commands", Commands)
