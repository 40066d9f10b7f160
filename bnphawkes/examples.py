"""A simulated stream with readable words, for the demo and the tutorials: a small town's message board."""

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.core.arguments import as_generator
from bnphawkes.core.kernels import Exponential
from bnphawkes.marks import NoMarks
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.priors import Vanishing

DAYS = 120
FIRST_DAY = pd.Timestamp("2024-01-01")
RESIDENTS = 12
# Each topic's words, commonest first, and the spans of days in which it can come up.
TOPICS = {
    "flood": ("flood river rain sandbags bridge water warning levee pumps cellar", [(0, 25), (90, 120)]),
    "football": ("match goal team league coach striker penalty stadium keeper derby", [(0, 120)]),
    "election": ("vote mayor council ballot debate candidate poll campaign turnout hustings", [(30, 75)]),
    "roadworks": ("traffic roadworks detour bus lane closed delays junction parking asphalt", [(10, 60)]),
    "festival": ("festival music tickets stage band parade lanterns dancing choir fireworks", [(65, 100)]),
    "bakery": ("bread bakery sourdough oven cake coffee pastry flour rye croissant", [(45, 120)]),
}
SMALL_TALK = "today town people news morning week"


def town_posts(seed: int = 0) -> Events:
    """Posts in bursts, each burst on one topic. The flood falls silent for two months and then returns.

    The true `topic` of each post is in the events' `extra`.
    """
    rng = as_generator(seed)
    # Under the vanishing prior each cascade is a pattern of its own, ready to be given a topic.
    bursts = HawkesMixture(Vanishing(), Exponential([6.0], 0.7), 0.25, NoMarks(), excitation="shared")
    posts = bursts.simulate(users=RESIDENTS, horizon=DAYS, seed=rng).to_frame()
    began = posts.groupby("pattern")["time"].min()
    topic = posts["pattern"].map(began.map(lambda day: str(rng.choice(_in_season(day)))))
    return Events.from_arrays(
        FIRST_DAY + pd.to_timedelta(posts["time"], unit="D").dt.round("s"),
        user=posts["user"],
        text=[_write(name, rng) for name in topic],
        extra={"topic": topic},
    )


def _in_season(day: float) -> list[str]:
    return [name for name, (_, spans) in TOPICS.items() if any(first <= day <= last for first, last in spans)]


def _write(topic: str, rng: np.random.Generator) -> str:
    words = TOPICS[topic][0].split()
    shares = 1 / np.arange(2, len(words) + 2)
    chosen = rng.choice(words, rng.integers(3, 6), replace=False, p=shares / shares.sum())
    return " ".join([*chosen, rng.choice(SMALL_TALK.split())])
