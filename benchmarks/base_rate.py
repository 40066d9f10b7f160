"""Branching ratios under the default base rate and under a constant one, on streams whose truth is known.

Run from the repository's root: python -m benchmarks.base_rate [--seeds N] [--only TEXT]
"""

import argparse
from typing import Any

import numpy as np

import bnphawkes as bh
from bnphawkes.core.laws import Gamma
from tests.streams import draw

SIZES = [(100, 10), (30, 50), (10, 300)]  # users, and events for each
CASES: dict[str, dict[str, Any]] = {
    **{
        f"{kind}, {users} x {each}": {"kind": kind, "users": users, "each": each, "dated": kind == "office"}
        for kind in ("steady", "office", "turnover", "hole")
        for users, each in SIZES
    },
    **{
        f"{name}, {ratio}": dict(ratio=ratio, **case)
        for name, case in {
            "busy users": {"kind": "steady", "users": 5, "each": 800, "dated": True},
            "sparse users": {"kind": "steady", "users": 3000, "each": 1.5, "dated": True},
            "one user with lulls": {"kind": "steady", "users": 1, "each": 1500, "lag": 0.001, "dated": True},
            "dates only": {"kind": "steady", "users": 40, "each": 80, "days": 700, "whole_days": True},
            "excited office": {"kind": "office", "users": 30, "each": 100, "dated": True},
            "excited turnover": {"kind": "turnover", "users": 60, "each": 50, "lag": 0.01},
            "excited hole": {"kind": "hole", "users": 30, "each": 100},
        }.items()
        for ratio in (0.3, 0.6, 0.85)
    },
}


def branching_ratio(events: bh.Events, constant: bool) -> float:
    days = float(events.end[0] - events.start[0])
    rate = Gamma(1.0, days * events.to_frame()["user"].nunique() / len(events)) if constant else None
    return bh.fit(bh.HawkesMixture(base_rate=rate), events).branching_ratio


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases whose name has this in it")
    arguments = parser.parse_args()
    print("| Stream | Truth | Default, each seed | Constant, first seed |\n|---|---|---|---|")
    for name, case in CASES.items():
        if arguments.only in name:
            streams = [draw(**case, seed=seed) for seed in range(arguments.seeds)]
            fitted = np.array([branching_ratio(events, constant=False) for events in streams])
            default = ", ".join(f"{ratio:.2f}" for ratio in fitted)
            constant = branching_ratio(streams[0], constant=True)
            print(f"| {name} | {case.get('ratio', 0)} | {default} | {constant:.2f} |", flush=True)
