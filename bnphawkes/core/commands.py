"""The frame of a command-line program: groups of options, and errors as one line.

Nothing heavy is imported here, so that `--help` answers at once.
"""

import dataclasses
import functools
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import typer

from bnphawkes.core.display import printable
from bnphawkes.core.errors import InputError

# A quoted value, which is the user's and stays as it is, or advice such as `dayfirst=True or False`.
_ADVICE = re.compile(
    r"""(?<![\w=])(?:'[^']*'|"[^"]*")|\b(\w+)=(True or False|True|False|\[[\d, ]+\]|[\w'"]|)"""
)


def new_app(name: str, description: str) -> typer.Typer:
    return typer.Typer(
        name=name,
        help=description,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take dataclasses of options. Typer sees each field as a parameter of the command."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: given.annotation
        for name, given in declared.items()
        if dataclasses.is_dataclass(given.annotation)
    }

    @functools.wraps(command)
    def gather(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
        command(**values)

    flat = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, given in declared.items()
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [given])
    ]
    vars(gather)["__signature__"] = inspect.Signature(flat)
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gather


def run(app: typer.Typer, arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the program and exit: with 1 on bad input, and with 2 on a bad command line."""
    arguments = sys.argv[1:] if arguments is None else arguments
    program: Any = typer.main.get_command(app)
    try:
        sys.exit(program.main(arguments or ["--help"], app.info.name, standalone_mode=False) or 0)
    except InputError as error:
        options = {parameter.name for command in program.commands.values() for parameter in command.params}
        message, status = as_options(str(error), options), 1
    except typer.TyperException as error:
        message, status = error.format_message(), error.exit_code
    print(f"{app.info.name}: error: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def as_options(message: str, names: set[str]) -> str:
    """Reword advice about Python's arguments, such as `header=True`, for the options of these names."""

    def reword(match: re.Match[str]) -> str:
        if match[1] not in names:
            return match[0]
        name, value = match[1].replace("_", "-"), match[2]
        if value.startswith("["):
            return " ".join(f"--{name} {column}" for column in re.findall(r"\d+", value))
        flags = {"True": f"--{name}", "False": f"--no-{name}", "True or False": f"--{name} or --no-{name}"}
        return flags.get(value, f"--{name} {value}".rstrip())

    return _ADVICE.sub(reword, message)


@contextmanager
def resumable(checkpoints: Sequence[Path]) -> Iterator[None]:
    """Remove a command's own checkpoints once its results are written, and point to them on Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        if any(path.exists() for path in checkpoints):
            print("Stopped. Run the same command to go on from its checkpoint.", file=sys.stderr)
        raise
    for path in checkpoints:
        path.unlink(missing_ok=True)


@contextmanager
def tracebacks_from(files: Sequence[Path]) -> Iterator[None]:
    """If an error passes through the user's own `files`, show its traceback from there on, and exit."""
    try:
        yield
    except Exception as error:
        # An error from another thread keeps its frames only as the text of its cause.
        for link in filter(None, (error, error.__cause__)):
            text = "".join(traceback.format_exception(link, chain=False)).removesuffix('"""\n')
            if starts := [at for file in files if (at := text.find(f'  File "{file}"')) >= 0]:
                print(
                    "Traceback (most recent call last):",
                    text[min(starts) :].rstrip(),
                    sep="\n",
                    file=sys.stderr,
                )
                raise typer.Exit(1) from None
        raise
