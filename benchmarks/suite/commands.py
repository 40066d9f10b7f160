"""Both commands, from start to exit, with their default settings."""

from functools import partial

from benchmarks.suite.activity import posts
from benchmarks.suite.cases import Command, stored
from benchmarks.suite.generator import LENGTH, model_file, times
from benchmarks.suite.interactions import contacts

TITLE = "Commands"
IMPORTS = ()
POSTS = "--user user --text text --out out"


@stored
def csv(size: int, kind: str = "posts") -> str:
    events = {"posts": posts, "contacts": contacts, "times": times}[kind](size)
    events.to_frame().to_csv(path := f"{kind}-{size}.csv", index=False)
    return path


def model_and_csv(size: int) -> str:
    return f"{model_file()} {csv(size, 'times')} --sequence sequence"


def model_and_count(size: int) -> str:
    return f"{model_file()} --n-events {LENGTH} --n-sequences {size // LENGTH}"


CASES = [
    Command("cli/help", int, 0, "bnphawkes --help"),
    Command("cli/demo", int, 0, "bnphawkes demo"),
    Command("cli/fit", csv, 2000, "bnphawkes fit {} " + POSTS),
    Command("cli/compare", csv, 1000, "bnphawkes compare {} --priors crp,vanishing " + POSTS),
    Command(
        "cli/network",
        partial(csv, kind="contacts"),
        1500,
        "bnphawkes fit {} --sender sender --receiver receiver --out out",
    ),
    Command("cli/ceg-help", int, 0, "ceg --help"),
    Command(
        "cli/ceg-fit",
        partial(csv, kind="times"),
        2000,
        "ceg fit {} --epochs 1 --sequence sequence --out model",
    ),
    Command("cli/ceg-evaluate", model_and_csv, 2000, "ceg evaluate {}"),
    Command("cli/ceg-generate", model_and_count, 2000, "ceg generate {} --out generated.csv"),
]
