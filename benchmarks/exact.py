"""Every sampler against a file of exact answers, through the public interface.

python benchmarks/exact.py EXACT.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import bnphawkes as bh

SAMPLERS = {
    "filter": {"moves": False, "particles": 4, "chains": 2000, "draws": 1},
    "filter and moves": {"particles": 4, "chains": 400, "draws": 5},
    "Pyro": {"backend": "pyro", "particles": 50, "chains": 40, "draws": 50},
}


def main(path: str) -> None:
    case = json.loads(Path(path).read_text())
    window = {"start": case["start"], "end": case["end"]}
    events = bh.read_events(pd.DataFrame(case["events"]), user="user", text="text", **window)
    for answer in case["answers"]:
        model = bh.HawkesMixture(
            getattr(bh.priors, answer["prior"])(**answer["arguments"]),
            bh.kernels.Exponential(
                case["kernel"]["decays"], bh.priors.Gamma(*case["kernel"]["weight_gamma"])
            ),
            bh.priors.Gamma(*case["base_rate_gamma"]),
            bh.marks.Words(**case["marks"]),
        )
        pairs = np.triu_indices(len(events), 1)
        exact = np.concatenate([[1.0], np.array(answer["coclustering"])[pairs], answer["p_exogenous"]])
        for name, options in SAMPLERS.items():
            rows = []
            for run in bh.fit(model, events, progress=False, **options).runs:
                found = [[1.0, *(h.pattern[:, None] == h.pattern)[pairs], *(h.cause < 0)] for h in run.draws]
                rows.append(np.exp(run.state.log_evidence - answer["log_evidence"]) * np.mean(found, axis=0))
            mean, error = np.mean(rows, axis=0), np.std(rows, axis=0) / np.sqrt(len(rows))
            worst = np.max(np.abs(mean - exact) / np.maximum(error, 1e-3))
            print(f"{answer['prior']}, {name}: Ẑ/Z {mean[0]:.3f} ± {error[0]:.3f}; worst {worst:.1f} errors")


if __name__ == "__main__":
    main(sys.argv[1])
