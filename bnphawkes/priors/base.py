"""The class that every prior, built in or a user's own, derives from."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from numba import types

from bnphawkes.core.compiled import callback, interpreted
from bnphawkes.core.counts import empty_counts
from bnphawkes.core.errors import InputError
from bnphawkes.core.laws import Law
from bnphawkes.core.settings import Configurable
from bnphawkes.priors.room import NOTHING, OPTIONS, SEAT, Room, signature

MAX_DEPTH = 16


class Prior(Configurable):
    """A rule that seats each exogenous event in a pattern, given those seated before it.

    Declare each hyperparameter as a `Setting` and write `options`. The room counts customers and
    tables by itself; write `seat` and `unseat` only to keep more than that. All three are plain
    functions without `self`, and get the settings' current values in the order declared.
    """

    exchangeable = False
    """Whether the order of arrival leaves a seating's probability unchanged. Moves are faster if so."""
    vanishes = False
    """Whether only new patterns are ever offered, so that merging two cannot succeed."""
    returns_total = False
    """Whether `options` returns the sum of all its weights, even if `patterns` lists only some."""
    franchise = False
    """Whether `options` offers tables."""
    state_size = 0
    """Columns of `room.state`, which has a row for each pattern and one for the root."""
    user_state_size = 0
    """Columns of `room.user_state`."""

    def __init_subclass__(cls) -> None:
        # These are claims about `options`, so new options do not inherit them.
        if "options" in vars(cls):
            for claim in ("exchangeable", "vanishes", "returns_total"):
                setattr(cls, claim, vars(cls).get(claim, False))

    def __init__(self, *values: Any, depth: int = 1, **named: Any) -> None:
        """With `depth` above 1 the prior is nested: it runs again inside each of its patterns."""
        super().__init__(*values, **named)
        if type(self).options is Prior.options:
            raise InputError(f"{type(self).__name__} needs an `options` function.")
        if not isinstance(depth, Integral) or not 1 <= depth <= MAX_DEPTH:
            raise InputError(f"depth must be a whole number from 1 to {MAX_DEPTH}, not {depth!r}.")
        self.depth: int = int(depth)

    @staticmethod
    def options(room: Room, settings: np.ndarray, user: int, time: float) -> float | None:
        """Call `offer` for each choice. An empty restaurant always opens a new pattern, unasked."""
        raise NotImplementedError

    @staticmethod
    def seat(room: Room, settings: np.ndarray, user: int, time: float, pattern: int) -> float | None:
        """Update the prior's own state, after the room's counts. A number returned is the token."""
        return None

    @staticmethod
    def unseat(room: Room, settings: np.ndarray, user: int, time: float, pattern: int, token: float) -> None:
        """Undo `seat`, before the room's counts are undone."""

    @property
    def hyperparameters(self) -> dict[str, Law]:
        """The law of each entry of `Room.settings`, row by row. Each level learns its own."""
        suffixes = [f"_{level + 1}" for level in range(self.depth)] if self.depth > 1 else [""]
        return {name + suffix: law for suffix in suffixes for name, law in self.laws.items()}

    def most_topics(self, n_events: int) -> int:
        """How many labels the topics of this many events can need."""
        # The spare half keeps a label that was handed out from coming round while it is reserved.
        return 2 * self.depth * n_events + 4 * self.depth + 8

    def open_room(self, user: np.ndarray, time: np.ndarray, n_users: int, *, interpret: bool = False) -> Room:
        """An empty room for events with these users and times, its settings at typical values."""
        cls, depth, n_events = type(self), self.depth, len(user)
        build = interpreted if interpret else callback
        labels = self.most_topics(n_events)
        seats = labels if self.franchise else 1
        return Room(
            depth=depth,
            franchise=self.franchise,
            stateful=cls.seat is not Prior.seat or cls.unseat is not Prior.unseat,
            returns_total=self.returns_total,
            settings=np.reshape(
                [law.centre for law in self.hyperparameters.values()], (depth, len(self.laws))
            ),
            options=build(cls.options, signature()),
            seat=build(cls.seat, signature(types.int64)),
            unseat=build(cls.unseat, signature(types.int64, types.float64)),
            user=user,
            time=time,
            state=np.zeros((labels, self.state_size)),
            user_state=np.zeros((n_users, self.user_state_size)),
            receiver=np.zeros(0),
            received=empty_counts(np.zeros(0)),
            token=np.zeros((n_events, depth)),
            offered_weight=np.zeros(labels),
            nodes=np.zeros((depth, labels), np.int32),
            n_nodes=np.zeros(depth, np.int32),
            first_table=np.zeros(max(seats, n_users), np.int32),
            **{name: np.zeros((n_events, depth), np.int32) for name in ("path", "table")},
            **{name: np.zeros(labels, np.int32) for name in _PER_NODE},
            **{name: np.zeros(seats, np.int32) for name in _PER_TABLE},
        )

    @contextmanager
    def own_tracebacks(self, *rooms: Room) -> Iterator[None]:
        """Compiled code has no traceback, so repeat in Python any call to this prior that fails in it."""
        try:
            yield
        except Exception as error:
            for room in rooms:
                self._repeat_failed_call(room, error)
            raise

    def _repeat_failed_call(self, room: Room, error: Exception) -> None:
        if room.asked == NOTHING:
            return
        cls, event, level = type(self), room.asked_about, room.level[room.restaurant]
        context = room, room.settings[level], int(room.user[event]), float(room.time[event])
        room.n_offers = 0
        if room.asked == OPTIONS:
            cls.options(*context)
        elif room.asked == SEAT:
            cls.seat(*context, room.path[event, level])
        else:
            cls.unseat(*context, room.path[event, level], room.token[event, level])
        raise InputError(f"{self!r} failed at event {event + 1} in time order: {error}") from error

    def __repr__(self) -> str:
        flat = super().__repr__()
        return flat if self.depth == 1 else f"{flat[:-1]}{', ' if self.given else ''}depth={self.depth})"


_PER_NODE = (
    *("customers", "branches", "level", "parent", "servings", "n_tables", "position"),
    *("place", "listed_nodes", "offered_node", "offered_table"),
)
_PER_TABLE = ("diners", "dish", "owner", "next_table", "previous_table", "listed_tables")
