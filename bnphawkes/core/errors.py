"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Data, a setting or a file that cannot be used. The message is one line that names the cause."""


def shown(value: object) -> str:
    """A user's value as it goes into a message: quoted, on one line and short."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def one_line(error: BaseException) -> str:
    """What a library said, fit to go into a message."""
    return " ".join(str(getattr(error, "strerror", None) or error).split())[:200]


def bad_row(label: str, row: int, value: object, problem: str) -> InputError:
    """The error for the value at index `row`. People count rows from 1, below the header."""
    return InputError(f"{label}, row {row + 1}: {shown(value)} {problem}")


def suggestion(name: str, choices: Iterable[str]) -> str:
    """The nearest match to a mistyped name, as the end of a sentence; empty if nothing is close."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(name.casefold(), folded, n=1)
    return f"; did you mean {shown(folded[matches[0]])}?" if matches else ""
