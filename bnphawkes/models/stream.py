"""A model joined to its events: everything that the Pyro program and the engine both start from."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.laws import Fixed, Gamma, Law, LogNormal
from bnphawkes.core.timeline import timeline
from bnphawkes.marks.items import Items, encode, marks_for
from bnphawkes.models import exposure
from bnphawkes.models.base_rate import BaseRate, learn_base_rate
from bnphawkes.models.cycle import FLAT, Cycle, learn_cycle
from bnphawkes.models.exposure import Exposure
from bnphawkes.models.newcomers import Newcomers, count_newcomers
from bnphawkes.models.pilot import Record
from bnphawkes.models.time_scales import decay_grid, measurable_decays

if TYPE_CHECKING:
    from bnphawkes.models.mixture import HawkesMixture


@dataclass(frozen=True)
class Pairs:
    """What a stream of interactions adds. The user is the sender, and the channel is the unordered pair.

    The stream then lists its decays twice: for repetition, and for reciprocation.
    """

    receiver: (
        np.ndarray
    )  # [event] an index into `Stream.users`, which an exogenous event draws from its pattern
    smoothing: Law  # of each pattern's Dirichlet shares of the receivers


@dataclass(frozen=True)
class Stream:
    """Events in canonical order, their sequences laid end to end on one time axis that starts at 0."""

    model: "HawkesMixture"
    order: np.ndarray  # [event] its input row
    time: np.ndarray  # [event]
    sequence: np.ndarray  # [event]
    closes: np.ndarray  # [sequence] when it ends
    shift: np.ndarray  # [sequence] what to add to `time` to get the events' own times
    resolution: float  # what tied times were spread over
    users: list[str]
    user: np.ndarray  # [event] an index into `users`
    account: np.ndarray  # [event] whose base rate it may come from
    channel: np.ndarray  # [event] only events in one channel excite each other
    exposure: Exposure
    items: Items
    decays: np.ndarray
    rate_laws: dict[str, Law]  # base_shape, base_mean, weight_shape, and weight_mean_j for each decay
    log_user: np.ndarray  # [event] under shared excitation, the log probability of its user
    log_quiet: np.ndarray  # [event] the log probability of no newcomer since the one before; 0 if fitted
    cycle: Cycle
    leaving: float  # each user's rate of departure, on the exposure's clock
    lingering: np.ndarray  # [event] see `BaseRate`
    newcomers: Newcomers
    pairs: Pairs | None = None

    def __len__(self) -> int:
        return len(self.time)

    @property
    def end(self) -> float:
        return float(self.closes[-1])

    @property
    def side(self) -> np.ndarray:
        """[event] which way it goes within its pair; empty without pairs."""
        return self.user > self.pairs.receiver if self.pairs else np.zeros(0, bool)

    @property
    def hyperparameters(self) -> dict[str, Law]:
        """Every hyperparameter's law: the rates', then the prior's, the marks' and the receivers'."""
        laws = dict(self.rate_laws)
        receivers = [("receiver_smoothing", self.pairs.smoothing)] if self.pairs else []
        for name, law in [
            *self.model.prior.hyperparameters.items(),
            *self.items.hyperparameters.items(),
            *receivers,
        ]:
            if name in laws:
                raise InputError(f"Two settings of the model are named {name!r}; rename yours.")
            laws[name] = law
        return laws


def prepare(model: "HawkesMixture", events: Events, seed: int | None) -> Stream:
    """Order the events, spread their ties by the seed, and settle what the model takes from them."""
    if not isinstance(events, Events):
        raise InputError(
            f"events must come from read_events or Events.from_arrays, not be a {type(events).__name__}."
        )
    if len(events) == 0:
        raise InputError("There are no events to fit.")
    line = timeline(events, np.random.default_rng(seed))
    closes = np.cumsum(line.end - line.start)
    if closes[-1] <= 0:
        raise InputError(
            "The events span no time. Give the window in which they were recorded as start= and end=."
        )
    opens = np.concatenate([[0.0], closes[:-1]])
    time = line.time - line.start[line.sequence] + opens[line.sequence]

    user, users = pd.factorize(user_names(events)[line.order])
    shared = model.excitation == "shared"
    account = np.zeros_like(user) if shared else user
    n_accounts = 1 if shared else len(users)
    channel = pd.factorize(line.sequence.astype(np.int64) * n_accounts + account)[0]

    window = float((line.end - line.start).max())
    given = model.kernel.decays
    decays = decay_grid(time, channel, window, line.resolution) if given is None else np.array(given, float)
    items = encode(marks_for(events) if model.marks is None else model.marks, events, line.order)
    shift, cycle = line.start - opens, FLAT
    base = BaseRate(exposure.constant(time, float(closes[-1]), n_accounts), 0.0, np.zeros(len(time)))
    if model.base_rate is None:
        cycle = learn_cycle(time, closes, shift, events.zone) if events.dated else FLAT
        clock = cycle.clock(0.0, closes, shift)
        record = Record(time, closes[line.sequence] - time, account, channel, clock.level(time))
        base = learn_base_rate(record, decays, clock)
        if given is None and len(items.token) == 0:  # Marks can reveal a slow kernel that times cannot.
            decays = measurable_decays(decays, record, base)
    exposed = base.exposure
    typical_rate = len(time) / exposed.totals(account).sum()
    axis = (np.arange(len(user)), len(user)) if shared else (exposed.clock, exposed.end)
    return Stream(
        model=model,
        order=line.order,
        time=time,
        sequence=line.sequence,
        closes=closes,
        shift=shift,
        resolution=line.resolution,
        users=list(users),
        user=user,
        account=account,
        channel=channel,
        exposure=exposed,
        items=items,
        decays=decays,
        rate_laws=base_laws(model.base_rate, typical_rate, len(users) // n_accounts)
        | weight_laws(model.kernel.weight, len(decays)),
        log_user=log_user_shares(user, len(users), share_concentration(model))
        if shared
        else np.zeros(len(user)),
        log_quiet=np.zeros(len(user)),
        cycle=cycle,
        leaving=base.leaving,
        lingering=base.lingering,
        newcomers=count_newcomers(user, *axis, expected=model.base_rate is None and events.user is not None),
    )


def user_names(events: Events) -> np.ndarray:
    return np.full(len(events), "", object) if events.user is None else events.user


def share_concentration(model: "HawkesMixture") -> float:
    """Independent Gamma(a, b) base rates, divided by their sum, are Dirichlet(a) shares."""
    return 1.0 if model.base_rate is None else shape_and_mean(model.base_rate)[0]


def earlier_events(owner: np.ndarray) -> np.ndarray:
    """[event] how many events before it have the same owner."""
    order = np.argsort(owner, kind="stable")
    earlier = np.empty_like(order)
    earlier[order] = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
    return earlier


def log_user_shares(user: np.ndarray, n_users: int, concentration: float) -> np.ndarray:
    """[event] the log predictive probability of its user, when users have Dirichlet shares."""
    earlier = earlier_events(user)
    return np.log1p(earlier / concentration) - np.log(n_users + np.arange(len(user)) / concentration)


def shape_and_mean(law: Law) -> tuple[float, float]:
    """A Gamma prior by its shape and mean. A fixed rate is the limit of infinite shape."""
    return (law.shape, law.shape / law.rate) if isinstance(law, Gamma) else (math.inf, law.centre)


def base_laws(given: Law | None, typical_rate: float, users_per_account: int) -> dict[str, Law]:
    if given is None:
        return {"base_shape": LogNormal(0.5, 1.5), "base_mean": LogNormal(math.log(typical_rate / 2), 1.5)}
    shape, mean = shape_and_mean(given)
    return {"base_shape": Fixed(shape * users_per_account), "base_mean": Fixed(mean * users_per_account)}


def weight_laws(given: Law | None, n_decays: int) -> dict[str, Law]:
    shape: Law = LogNormal(0.0, 1.0)
    mean: Law = Gamma(0.5, float(n_decays))  # a branching ratio of a half, and any decay may go unused
    if given is not None:
        shape, mean = map(Fixed, shape_and_mean(given))
    return {"weight_shape": shape} | {f"weight_mean_{decay}": mean for decay in range(n_decays)}
