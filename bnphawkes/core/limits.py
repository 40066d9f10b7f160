"""Sizes past which input is refused at once, and not after it has filled the memory."""

from bnphawkes.core.errors import InputError

MOST_EVENTS = 50_000_000  # The engine's labels are 32-bit, and the deepest prior needs 32 an event.
EVENT_LIMIT = 1_000_000  # where a simulation stops, unless it is told otherwise
MOST_FILE_BYTES = 2 * 2**30  # of text once decompressed, or of a workbook
MOST_KEPT_LABELS = 4_000_000_000  # chains × draws × events, at five bytes or more each


def check_events(count: int) -> None:
    if count > MOST_EVENTS:
        raise InputError(f"there are {count:,} events, and the limit is {MOST_EVENTS:,}; take a part of them")


def check_file(size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise InputError(
            f"it holds more than the limit of {MOST_FILE_BYTES / 2**30:g} GiB; "
            "save the columns that you need as Parquet"
        )


def check_draws(chains: int, draws: int, events: int) -> None:
    if int(chains) * int(draws) * events > MOST_KEPT_LABELS:
        raise InputError(
            f"{chains:,} chains of {draws:,} draws of {events:,} events pass the limit of "
            f"{MOST_KEPT_LABELS:,} kept labels; lower draws= or chains="
        )


def exploded(limit: int, option: str) -> InputError:
    """The error of a simulation that passed the limit which its argument `option` sets."""
    return InputError(
        f"the simulation reached its limit of {limit:,} events: "
        f"a process with a branching ratio of 1 or more explodes; lower it, end sooner or raise {option}="
    )
