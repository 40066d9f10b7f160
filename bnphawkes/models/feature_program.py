"""The activity model's Pyro program where a pattern is a set of features.

An event has the sites of `program.py`, with these in place of its tables and levels:

    features_i      [feature] whether it takes each earlier feature; all 0 if it was triggered
    new_features_i  how many new ones it takes
    sources_i       [item] which of its features each item comes from, counted from the lowest

Features are numbered from 1 as they open. An exogenous event's `pattern_i` is 0, as its set decides.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch

from bnphawkes.core.errors import InputError
from bnphawkes.models.history import FeatureHistory, History
from bnphawkes.models.predictive import Past
from bnphawkes.models.program import Guide, Program, renumber
from bnphawkes.models.sites import NextMark, Pasts, State, choice
from bnphawkes.priors.features.buffet import MOST_FEATURES, TOO_MANY
from bnphawkes.priors.seating import EXOGENOUS


class FeaturePast(Past):
    history: FeatureHistory

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rule: Any = type(self.stream.model.prior)
        self.taken = self.history.sets[self.paths[self.cause == EXOGENOUS, 0]]

    def chances(self, exogenous: int, width: int) -> np.ndarray:
        """[feature] the probability that the event takes it."""
        takers = np.bincount(self.taken[self.taken > 0], minlength=width) * exogenous
        return np.array(
            [self.rule.chance(self.prior_settings, m, len(self.taken)) if m else 0.0 for m in takers]
        )

    def novelty(self, exogenous: int) -> float:
        return exogenous * float(self.rule.novelty(self.prior_settings, len(self.taken)))

    def pattern_with(self, exogenous: int, path: tuple[int], taken: tuple[float], n_new: float) -> np.ndarray:
        """The event's pattern, and then its set. `path` has its parent's pattern, or an unused one."""
        sets = self.history.sets
        if not exogenous:
            return np.append(path, sets[path[0]])
        features = np.append(np.flatnonzero(taken), sets.max() + 1 + np.arange(int(n_new)))
        if len(features) > MOST_FEATURES:
            raise InputError(TOO_MANY)
        padded = np.pad(features, (0, MOST_FEATURES - len(features)))
        alike = 1 + np.flatnonzero((sets[1 : path[0]] == padded).all(axis=1))
        return np.append(alike if len(alike) else path, padded)

    def earlier_topics(self, n_items: int) -> np.ndarray:
        source = self.history.source[:n_items]
        return np.where(source > 0, source, self.n_nodes - 1)  # so that noise teaches topic 0 nothing

    def log_mark(self, path: tuple[int, ...], levels: tuple[int, ...], mark: tuple[float, ...]) -> float:
        """Here `levels` holds each item's source. Items of noise are unrelated even to each other."""
        kin = tuple(source or -1 - item for item, source in enumerate(levels))
        return self.log_items(kin, mark)[list(levels), np.arange(len(levels))].sum()


class FeatureProgram(Program):
    past = FeaturePast

    def init(self, state: State) -> None:
        super().init(state)
        particles, stream = state["cause"].shape[:-1], self.stream
        shapes = {"sets": [len(stream) + 1, MOST_FEATURES], "source": [len(stream.items.token)]}
        for name, shape in (shapes | {"receiver_source": [0]}).items():
            state[name] = torch.zeros(*particles, *shape, dtype=torch.int64)

    def explain(
        self, state: State, pasts: Pasts, event: int, exogenous: torch.Tensor, path: torch.Tensor
    ) -> None:
        chances = pasts.each(FeaturePast.chances, exogenous, width=int(state["sets"].max()) + 1)
        taken = pyro.sample(f"features_{event}", dist.Bernoulli(chances).to_event(1))
        n_new = pyro.sample(f"new_features_{event}", dist.Poisson(pasts.each(FeaturePast.novelty, exogenous)))
        found = pasts.each(FeaturePast.pattern_with, exogenous, path, taken, n_new)
        path, features = found[..., :1], found[..., 1:]

        first, last = self.stream.items.start[event : event + 2]
        eligible = (features > 0).double().log()[..., None, :].expand(*pasts.shape, last - first, -1)
        places = torch.zeros(eligible.shape[:-1], dtype=torch.int64)
        if last > first:
            places = pyro.sample(f"sources_{event}", choice(eligible).to_event(1))
        sources, mark = features.take_along_dim(places, dim=-1), self.mark(event)
        pyro.sample(f"mark_{event}", NextMark(pasts, path, sources, len(mark)), obs=mark)
        state["path"][..., event, :], state["source"][..., first:last] = path, sources
        state["sets"].scatter_(-2, path[..., None].expand(*path.shape, MOST_FEATURES), features[..., None, :])

    def make_guide(self) -> Guide:
        return PriorGuide(self)

    def finished(self, history: Any) -> History:
        sets = history.sets[: history.path.max() + 1]
        return replace(history, sets=sets[:, : np.count_nonzero(sets, axis=1).max()])

    def sites(self, history: Any) -> dict[str, torch.Tensor]:
        values, start = super().sites(history), self.stream.items.start
        numbers: dict[int, int] = {}
        for event, padded in enumerate(history.sets[history.pattern]):
            features, exogenous = padded[padded > 0], history.cause[event] == EXOGENOUS
            taken = np.zeros(len(numbers) + 1)
            np.add.at(taken, renumber(features, numbers), float(exogenous))
            values[f"new_features_{event}"], taken[0] = torch.tensor(taken[0]), 0.0
            values[f"features_{event}"] = torch.tensor(taken)
            if exogenous:
                values[f"pattern_{event}"] = torch.tensor(0)
            if start[event + 1] > start[event]:
                sources = [
                    numbers.get(source, 0) for source in history.source[start[event] : start[event + 1]]
                ]
                places = np.searchsorted(sorted(numbers[feature] for feature in features), sources)
                values[f"sources_{event}"] = torch.tensor(places)
        return values


class PriorGuide(Guide):
    """Leaves every latent to the program's own draws."""

    def step(self, state: State, event: int) -> None:
        pass
