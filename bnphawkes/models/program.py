"""The activity model as a Pyro program, with its rates and topics integrated out.

Event i of the stream has these sites, in this order:

    time_i       observed, on the stream's own time axis
    user_i       observed, an index into `Stream.users`
    receiver_i   observed, in a stream of pairs; the user is then the sender
    exogenous_i  1 if the base rate caused it, 0 if earlier events did
    pattern_i    an open pattern; or 0, the root, for a new one; or an inner node for a new branch there
    decay_i      the kernel component that triggered it; 0 if none did
    table_i      under a franchise, [level] its tables; 0 for a new table, or if it takes no seat
    level_i_m    under a nested prior, which topic on its path token m of its mark comes from
    mark_i       observed: its items' tokens, then its vectors' statistics

Nodes and tables are numbered from 1 as they open. Learned hyperparameters come before all events,
under their own names, and the factor `survival` comes after them.
"""

import math

import numpy as np
import pyro
import torch
from pyro.poutine.runtime import get_plates

from bnphawkes.core import InputError
from bnphawkes.core.laws import Fixed
from bnphawkes.marks.items import VECTOR
from bnphawkes.models.history import History
from bnphawkes.models.predictive import Past, Scene
from bnphawkes.models.sites import NextMark, NextTime, Pasts, State, choice, histories, row
from bnphawkes.models.stream import Stream
from bnphawkes.priors.seating import EXOGENOUS


class Program:
    """Call it to run the whole model, or give it and its `guide` to `pyro.infer.SMCFilter`.

    The filter takes `init()` and then `step(event)` for each of `steps`. To change the model,
    override `init` or `step`, and add sites or factors of your own.
    """

    past: type[Past] = Past

    def __init__(self, stream: Stream) -> None:
        self.stream, self.scene = stream, Scene(stream)
        self.depth: int = self.scene.room.depth
        self.franchise = stream.model.prior.franchise
        self.steps = range(len(stream) + 1)  # The last is the silence until the end.
        self.guide = self.make_guide()

    def make_guide(self) -> "Guide":
        return Guide(self)

    def __call__(self) -> History:
        state: State = {}
        self.init(state)
        for event in self.steps:
            self.step(state, event)
        return self.finished(next(histories(state)))

    def finished(self, history: History) -> History:
        """A history from the state, without what it kept in reserve."""
        return history

    def init(self, state: State) -> None:
        particles, n_events = [plate.size for plate in get_plates()], len(self.stream)
        state["hyperparameters"] = torch.zeros(*particles, len(self.scene.laws), dtype=torch.float64)
        for index, (name, law) in enumerate(self.scene.laws.items()):
            value = law.value if isinstance(law, Fixed) else pyro.sample(name, law.to_pyro())
            state["hyperparameters"][..., index] = value
        for name, shape in {
            "cause": [n_events],
            "path": [n_events, self.depth],
            "table": [n_events, self.depth if self.franchise else 0],
            "level": [len(self.stream.items.token) if self.depth > 1 else 0],
        }.items():
            state[name] = torch.zeros(particles + shape, dtype=torch.int64)

    def step(self, state: State, event: int) -> None:
        stream, pasts = self.stream, Pasts(self.scene, state, event, self.past)
        if event == len(stream):
            pyro.factor("survival", pasts.each(Past.log_survival, time=stream.end))
            return
        pyro.sample(f"time_{event}", NextTime(pasts), obs=torch.tensor(stream.time[event]))
        pyro.sample(
            f"user_{event}", choice(pasts.each(Past.users).log()), obs=torch.tensor(stream.user[event])
        )
        if stream.pairs:
            receiver = torch.tensor(stream.pairs.receiver[event])
            pyro.sample(f"receiver_{event}", choice(pasts.each(Past.receivers).log()), obs=receiver)

        from_prior = pasts.each(pasts.kind.arrivals)
        exogenous, decay, path, tables = self.choose(
            pasts, event, from_prior.log(), pasts.each(pasts.kind.excitation).log()
        )
        state["cause"][..., event] = torch.where(exogenous == 1, EXOGENOUS, decay)
        state["path"][..., event, :], state["table"][..., event, :] = path, tables
        self.explain(state, pasts, event, exogenous, path)

    def explain(
        self, state: State, pasts: Pasts, event: int, exogenous: torch.Tensor, path: torch.Tensor
    ) -> None:
        """Draw the topic that each item of an event's mark comes from, and observe the mark."""
        first, last = self.stream.items.start[event : event + 2]
        equally = torch.zeros(*pasts.shape, last - first, self.depth, dtype=torch.float64)
        levels = self.choose_levels(pasts, event, path, equally)
        if self.depth > 1:
            state["level"][..., first:last] = levels
        mark = self.mark(event)
        pyro.sample(f"mark_{event}", NextMark(pasts, path, levels, len(mark)), obs=mark)

    def choose(
        self, pasts: Pasts, event: int, from_prior: torch.Tensor, excitation: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """Draw an event's origin from log intensities: [place] if exogenous, else [pattern, decay]."""
        by_origin = torch.stack([excitation.logsumexp(-1), from_prior], dim=-2)
        exogenous = pyro.sample(f"exogenous_{event}", choice(by_origin.logsumexp(-1)))
        place = pyro.sample(f"pattern_{event}", choice(row(by_origin, exogenous)))
        by_decay = row(excitation, place).masked_fill(exogenous[..., None] == 1, -math.inf)
        decay = pyro.sample(f"decay_{event}", choice(by_decay))
        path = row(pasts.each(Past.paths_through), place)
        if not self.franchise:
            return exogenous, decay, path, path[..., :0]
        tables = pyro.sample(
            f"table_{event}", choice(pasts.each(Past.tables, exogenous, path).log()).to_event(1)
        )
        return exogenous, decay, path, pasts.each(Past.table_labels, exogenous, tables)

    def choose_levels(self, pasts: Pasts, event: int, path: torch.Tensor, fit: torch.Tensor) -> torch.Tensor:
        """Draw each item's level from its pattern's Pólya urn, tilted by [item, level] log weights."""
        levels = torch.zeros(fit.shape[:-1], dtype=torch.int64)
        if self.depth > 1:
            urn = pasts.each(Past.level_urn, path)
            for item in range(fit.shape[-2]):
                if self.stream.items.field[self.stream.items.start[event] + item] == VECTOR:
                    levels[..., item] = self.depth - 1
                    continue
                level = pyro.sample(f"level_{event}_{item}", choice(urn.log() + fit[..., item, :]))
                levels[..., item], urn = level, urn + torch.nn.functional.one_hot(level, self.depth)
        return levels

    def mark(self, event: int) -> torch.Tensor:
        items = self.stream.items
        tokens = items.token[items.start[event] : items.start[event + 1]].astype(float)
        return torch.from_numpy(np.concatenate([tokens, *(table[event] for table in items.statistics)]))

    def sites(self, history: History) -> dict[str, torch.Tensor]:
        """The value of every latent site in this history, for `poutine.condition`."""
        stream, start = self.stream, self.stream.items.start
        if history.path.shape != (len(stream), self.depth):
            raise InputError(
                f"This program has {len(stream)} events and depth {self.depth}; the history does not."
            )
        laws = zip(self.scene.laws.items(), history.hyperparameters.astype(float), strict=True)
        values = {name: value for (name, law), value in laws if not isinstance(law, Fixed)}
        nodes: dict[int, int] = {}
        tables: dict[int, int] = {}
        for event, cause in enumerate(history.cause.astype(np.int64)):
            values[f"exogenous_{event}"] = int(cause == EXOGENOUS)
            values[f"pattern_{event}"] = max(renumber(history.path[event], nodes))
            values[f"decay_{event}"] = max(cause, 0)
            if self.franchise:
                seated = cause == EXOGENOUS
                values[f"table_{event}"] = (
                    renumber(history.table[event], tables) if seated else [0] * self.depth
                )
            for item, level in enumerate(history.level[start[event] : start[event + 1]]):
                if self.stream.items.field[start[event] + item] != VECTOR:
                    values[f"level_{event}_{item}"] = np.int64(level)
        return {name: torch.tensor(value) for name, value in values.items()}


def renumber(labels: np.ndarray, numbers: dict[int, int]) -> list[int]:
    """Each label's number, or 0 if it is new, in which case it takes the next one from now on."""
    known = [numbers.get(label, 0) for label in labels]
    for label in labels:
        numbers.setdefault(label, len(numbers) + 1)
    return known


class Guide:
    """Proposes an event's latents in view of its mark: from their exact posterior, if the prior is flat.

    Under a nested prior it treats the items' levels as independent, and the weights correct for that.
    Hyperparameters are left to the program, so each particle draws its own from their priors.
    """

    def __init__(self, program: Program) -> None:
        self.program = program

    def init(self, state: State) -> None:
        pass

    def step(self, state: State, event: int) -> None:
        program, start = self.program, self.program.stream.items.start
        if event == len(program.stream):
            return
        pasts, mark = Pasts(program.scene, state, event, program.past), tuple(program.mark(event).tolist())
        by_topic = pasts.each(Past.log_items, levels=(0,) * (start[event + 1] - start[event]), mark=mark)
        on_paths = by_topic.unsqueeze(-3).take_along_dim(pasts.each(Past.paths_through)[..., None], dim=-2)
        fit = on_paths.logsumexp(-2).sum(-1)  # [place]
        from_prior = pasts.each(pasts.kind.arrivals).log() + fit
        _, _, path, _ = program.choose(
            pasts, event, from_prior, pasts.each(pasts.kind.excitation).log() + fit[..., None]
        )
        program.choose_levels(pasts, event, path, by_topic.take_along_dim(path[..., None], dim=-2).mT)
