"""The posterior when each node has one community: fitting it, scoring with it and extending it."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from bnphawkes.core import Events
from bnphawkes.core.compiled import Generator
from bnphawkes.core.laws import Law
from bnphawkes.interactions.by_node.rates import BlockRates, block_rates
from bnphawkes.interactions.by_node.schedule import WARM_UP, NodeRun, resume, run_to_end, work
from bnphawkes.interactions.by_node.scoring import score_nodes
from bnphawkes.interactions.contacts import Contacts
from bnphawkes.interactions.network import Draw
from bnphawkes.models.history import compact
from bnphawkes.posterior.consensus import best_match, vote
from bnphawkes.progress import Tick, side_by_side
from bnphawkes.results.interactions import InteractionPosterior
from bnphawkes.scoring.scores import Scores


class NodePosterior(InteractionPosterior):
    runs: list[NodeRun]

    @property
    def laws(self) -> dict[str, Law]:
        return self.network.hyperparameters

    @cached_property
    def paths(self) -> np.ndarray:
        return self._paths_to(vote(self.reference.pattern, [draw.pattern for draw in self.draws]))

    def votes(self) -> tuple[np.ndarray, np.ndarray]:
        aligned = [
            best_match(own, self.paths[:, -1])[0][own] for own in (compact(d.pattern) for d in self.draws)
        ]
        return np.tile(np.arange(len(self.paths)), len(aligned)), np.concatenate(aligned)

    @property
    def activity(self) -> pd.Series:
        """The posterior mean of each node's θ, the factor in all its base rates."""
        return pd.Series(np.mean([draw.activity for draw in self.draws], axis=0), self.nodes, name="activity")

    def rates(self, draw: Draw, rng: Generator | None = None) -> BlockRates:
        return block_rates(self.network, draw, rng)

    def _score(
        self,
        events: Events,
        contacts: Contacts,
        frozen: bool,
        starts: int,
        to_end: bool,
        progress: bool | None,
    ) -> Scores:
        return score_nodes(
            self.runs,
            self.network,
            replace(self.network, contacts=contacts),
            self.options,
            frozen,
            starts,
            to_end,
            progress,
        )

    def _extended(self, events: Events, contacts: Contacts, progress: bool | None) -> Self:
        network = replace(self.network, contacts=contacts).ready()
        # The more that is new, the further the chains have to go.
        warm_up = int(np.ceil(WARM_UP * (1 - len(self.contacts) / len(contacts))))

        def job(run: NodeRun, tick: Tick) -> NodeRun:
            return run_to_end(resume(run, self.network, network, tick), warm_up, self.options)

        total = len(self.runs) * work(len(self.contacts.nodes), len(contacts.nodes), warm_up, self.options)
        runs = side_by_side([partial(job, run) for run in self.runs], "Updating", total, progress)
        return type(self)(events, network, self.options, runs)
