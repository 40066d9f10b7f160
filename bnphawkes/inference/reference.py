"""The Pyro program under Pyro's own particle filter: slow, and independent of the compiled engine."""

import copy

import numpy as np
import torch
from pyro.infer import SMCFilter
from pyro.poutine import Trace
from pyro.poutine.util import prune_subsample_sites

from bnphawkes.core import InputError
from bnphawkes.core.seeding import seeded_torch
from bnphawkes.models.history import History
from bnphawkes.models.program import Program
from bnphawkes.models.sites import histories
from bnphawkes.models.stream import Stream


class EvidenceFilter(SMCFilter):
    """`SMCFilter` rescales its weights at every step. This keeps what they were worth."""

    def __init__(self, program: Program, particles: int) -> None:
        super().__init__(program, program.guide, particles, max_plate_nesting=0)
        self.state._log_weights = self.state._log_weights.double()
        self.log_evidence = 0.0

    @property
    def log_shares(self) -> torch.Tensor:
        return self.state._log_weights.log_softmax(0)

    def _update_weights(self, model_trace: Trace, guide_trace: Trace) -> None:
        model, guide = prune_subsample_sites(model_trace), prune_subsample_sites(guide_trace)
        model.compute_log_prob()
        guide.compute_log_prob()
        # A latent that the guide leaves to the model is its own proposal, and cancels.
        weighed = sum(
            model.nodes[name]["log_prob"] for name in model.observation_nodes + guide.stochastic_nodes
        )
        proposed = sum(guide.nodes[name]["log_prob"] for name in guide.stochastic_nodes)
        self.log_evidence += float((self.log_shares + weighed - proposed).logsumexp(0))
        super()._update_weights(model, guide)


def run_pyro_filter(
    stream: Stream | Program, particles: int, draws: int, rng: np.random.Generator
) -> tuple[list[History], float]:
    """Equally weighted histories, and the log of an unbiased estimate of the evidence.

    Give a `Program` in place of its stream to run a subclass, with its own `init` and `step`.
    """
    program = stream if isinstance(stream, Program) else Program(stream)
    if type(program).__call__ is not Program.__call__:
        raise InputError(
            f"The filter never uses {type(program).__name__}.__call__; override init or step instead."
        )
    with seeded_torch(rng), torch.no_grad():
        smc = EvidenceFilter(program, particles)
        smc.init()
        for event in program.steps:
            smc.step(event)
    final = list(histories(smc.state))
    chosen = rng.choice(particles, draws, p=smc.log_shares.exp().numpy())
    return [copy.deepcopy(program.finished(final[particle])) for particle in chosen], smc.log_evidence
