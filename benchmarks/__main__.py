"""Time every public feature on simulated input, at one size and at ten times that, and print Markdown."""

import argparse
import sys
import time
from fnmatch import fnmatch
from itertools import groupby

from benchmarks.suite.cases import Case
from benchmarks.suite.running import AREAS, CASES, measuring
from benchmarks.suite.usage import Usage

HEADER = """
| Case | Size | Seconds | At 10x | Growth | CPU seconds at 10x | Peak MB at 10x |
|---|--:|--:|--:|--:|--:|--:|"""


def row(case: Case, size: int, small: Usage, large: Usage) -> str:
    """A case with no size is run twice, and gives the second run."""
    timing = ["", f"{large.seconds:.3f}", "", ""]
    if size:
        growth = large.seconds / small.seconds
        timing = [f"{size:,} {case.unit}", f"{small.seconds:.3f}", f"{large.seconds:.3f}", f"{growth:.1f}x"]
    return f"| `{case.name}` | {' | '.join(timing)} | {large.cpu_seconds:.3f} | {large.megabytes:,.0f} |"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="parts of the names of cases, or patterns such as 'fit/*crp'"
    )
    parser.add_argument("--tiny", action="store_true", help="run at a tenth of the size")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    options = parser.parse_args()
    for part in options.names:
        if not any(fnmatch(name, f"*{part}*") for name in CASES):
            parser.error(f"no case is named like {part!r}; --list names them")
    chosen = [name for name in CASES if any(fnmatch(name, f"*{part}*") for part in options.names or [""])]
    if options.list:
        print(*chosen, sep="\n")
        return 0

    started, failed = time.perf_counter(), False
    with measuring(chosen) as measure:
        for area, names in groupby(chosen, AREAS.get):
            print(f"### {area.TITLE}\n{HEADER}")
            for case in map(CASES.get, names):
                size = case.tiny_size if options.tiny else case.size
                try:
                    print(row(case, size, *measure(case.name, size)), flush=True)
                except Exception as error:  # One broken case must not cost the rest of a long run.
                    print(f"{case.name} failed: {error!r}", file=sys.stderr)
                    failed = True
            print()
    print(f"The run took {time.perf_counter() - started:.0f} s.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
