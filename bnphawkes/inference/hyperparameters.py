"""Where each hyperparameter lives in the workspace, and which terms of the log joint it touches."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bnphawkes.core.laws import Fixed
from bnphawkes.inference.forest import Forest, log_lags, sort_by_channel
from bnphawkes.inference.marginals import count_counts, log_token_marginal, tabulate, total_log_marginal
from bnphawkes.inference.rates import base_terms, kernel_terms
from bnphawkes.inference.slice_sampling import slice_sample
from bnphawkes.inference.workspace import Workspace, rate_terms
from bnphawkes.models.stream import Stream
from bnphawkes.priors.seating import replay, vacate

_LONG = 2000


class _Site(NamedTuple):
    write: Callable[[float], None]
    terms: Callable[[], float]


class Hyperparameters:
    """The current values, in the order of `Stream.hyperparameters`, kept in step with a workspace."""

    def __init__(self, stream: Stream, space: Workspace, values: np.ndarray) -> None:
        self.space, self.laws, self.values = (
            space,
            list(stream.hyperparameters.values()),
            values.astype(float),
        )
        self.sizes = [len(field.vocabulary) for field in stream.items.fields]
        rates, topics, n_decays = space.rates, space.topics, len(stream.decays)
        base, settings = partial(base_terms, rates, True), space.room.settings.reshape(-1)
        self.sites = [
            _Site(lambda shape: setattr(rates, "base_dispersion", 1.0 / shape), base),
            _Site(partial(setattr, rates, "base_mean"), base),
            _Site(
                lambda shape: setattr(rates, "weight_dispersion", 1.0 / shape),
                partial(self._kernel, 0, n_decays),
            ),
            *(
                _Site(partial(rates.weight_mean.__setitem__, j), partial(self._kernel, j, j + 1))
                for j in range(n_decays)
            ),
            *(_Site(partial(settings.__setitem__, i), self._seating) for i in range(len(settings))),
            *(
                _Site(partial(topics.smoothing.__setitem__, f), partial(self._tokens, f))
                for f in range(len(topics.smoothing))
            ),
            *(
                _Site(partial(topics.settings.__setitem__, i), self._vectors)
                for i in range(len(topics.settings))
            ),
            *([_Site(self._write_receiver_smoothing, self._seating)] if stream.pairs else []),
        ]
        self._tallies: tuple[np.ndarray, np.ndarray] | None = None
        for site, value in zip(self.sites, self.values, strict=True):
            site.write(value)
        self._refresh_marks()

    def update(self, rng: np.random.Generator) -> None:
        """Slice-sample each value that is not fixed; on a long stream, just one of the prior's.

        Every step in a setting of the prior replays the seating, which would outweigh the moves.
        """
        self._tallies = None
        free = self._sliced()
        costly = [index for index in free if self.sites[index].terms == self._seating]
        if len(costly) > 1 and self.space.n_events > _LONG:
            free = sorted({*free} - {*costly} | {costly[rng.integers(len(costly))]})
        for index in free:
            site = self.sites[index]
            self.values[index] = slice_sample(
                self.values[index], self.laws[index], partial(_terms_at, site), rng
            )
            site.write(self.values[index])
        self._refresh_marks()

    def _sliced(self) -> list[int]:
        return [index for index, law in enumerate(self.laws) if not isinstance(law, Fixed)]

    def log_joint(self, forest: Forest) -> float:
        """The log density of the absorbed events, their latent history and the hyperparameters."""
        space, topics = self.space, self.space.topics
        self._tallies = None
        sort_by_channel(space, forest)
        timing = log_lags(space, forest) + rate_terms(space, True)
        marks = self._vectors() + sum(self._tokens(field) for field in range(len(topics.smoothing)))
        levels = self._levels()
        hyperpriors = sum(law.log_density(value) for law, value in zip(self.laws, self.values, strict=True))
        return float(
            timing
            + self._seating()
            + marks
            + levels
            + hyperpriors
            + space.log_constant[: space.n_events].sum()
        )

    def _write_receiver_smoothing(self, value: float) -> None:
        self.space.room.receiver_smoothing = self.space.judge.receiver_smoothing = value

    def _nodes(self) -> np.ndarray:
        room = self.space.room
        return np.concatenate([nodes[:count] for nodes, count in zip(room.nodes, room.n_nodes, strict=True)])

    def _kernel(self, first: int, stop: int) -> float:
        room = self.space.room
        return kernel_terms(self.space.rates, room.nodes[-1, : room.n_nodes[-1]], first, stop, True)

    def _seating(self) -> float:
        cause = self.space.rates.cause[: self.space.n_events]
        vacate(self.space.room, cause)
        return replay(self.space.room, cause, True)

    def _levels(self) -> float:
        topics, room = self.space.topics, self.space.room
        if room.depth == 1:
            return 0.0
        counts = topics.by_level[room.nodes[-1, : room.n_nodes[-1]]]
        each, all_ = topics.log_gamma_level, topics.log_gamma_levels
        return float((each[counts] - each[0]).sum() - (all_[counts.sum(axis=1)] - all_[0]).sum())

    def _vectors(self) -> float:
        return total_log_marginal(self.space.topics, self._nodes())

    def _tokens(self, field: int) -> float:
        if self._tallies is None:
            self._tallies = count_counts(self.space.topics), self._nodes()
        return log_token_marginal(self.space.topics, field, self.sizes[field], *self._tallies)

    def _refresh_marks(self) -> None:
        topics, room = self.space.topics, self.space.room
        if room.stateful:
            self._seating()  # the prior's own state may depend on its settings
        self._vectors()
        for field, size in enumerate(self.sizes):
            if topics.smoothing[field] * max(size, 1) != topics.prior_mass[field]:
                tabulate(topics, field, size)


def _terms_at(site: _Site, value: float) -> float:
    site.write(value)
    return site.terms()
