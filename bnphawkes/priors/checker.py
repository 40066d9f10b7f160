"""Testing a prior against what inference assumes of it, on many small random seatings."""

from dataclasses import dataclass

import numpy as np

from bnphawkes.core.arguments import as_generator
from bnphawkes.core.errors import InputError
from bnphawkes.priors import seating
from bnphawkes.priors.base import Prior
from bnphawkes.priors.features.base import FeaturePrior
from bnphawkes.priors.room import NEW, ROOT

LONGEST = 10
TRIALS_PER_LENGTH = 20
USERS = 3
LONG_SILENCE = 1e9
NEGLIGIBLE = 1e-12


@dataclass(frozen=True, repr=False)
class Report:
    """What `check` saw. It is evidence from small seatings, not a proof."""

    prior: Prior
    exchangeable: bool
    only_new: bool  # no open pattern was ever offered
    vanishes: bool  # no pattern could return after a long silence

    def __repr__(self) -> str:
        order = "yes" if self.exchangeable else "no"
        if self.exchangeable and not self.prior.exchangeable:
            order += "; if that always holds, `exchangeable = True` makes moves faster"
        if self.only_new:
            fate = "yes, it only opens new patterns"
            fate += "" if self.prior.vanishes else "; if that always holds, declare `vanishes = True`"
        else:
            fate = (
                "in the end, as patterns fade with time"
                if self.vanishes
                else "no, a dormant pattern can return"
            )
        if isinstance(self.prior, FeaturePrior):
            fate = "yes, it only opens new features" if self.vanishes else "no, a dormant feature can return"
            return f"{self.prior} passed.\n  exchangeable: yes\n  vanishes: {fate}"
        return (
            f"{self.prior} passed on {LONGEST * TRIALS_PER_LENGTH} seatings of up to {LONGEST} events.\n"
            f"  weights are valid, and unseat undoes seat\n  exchangeable: {order}\n  vanishes: {fate}"
        )


def check(prior: Prior, seed: int = 0) -> Report:
    """Test a prior's weights, its `seat` and `unseat`, and its claims. Shorter seatings come first.

    Raises:
        InputError: With a seating on which the prior fails.
    """
    if not isinstance(prior, Prior):
        raise InputError(f"check needs an instance of a prior, such as CRP(), not {prior!r}.")
    if isinstance(prior, FeaturePrior):
        for trial in as_generator(seed).spawn(LONGEST * TRIALS_PER_LENGTH):
            prior.check_rule(trial)
        return Report(prior, True, prior.vanishes, prior.vanishes)
    try:
        return _examine(prior, seed, interpret=False)
    except InputError:
        raise
    except Exception:
        _examine(prior, seed, interpret=True)  # Compiled code has no traceback, so fail again with one.
        raise


def _examine(prior: Prior, seed: int, interpret: bool) -> Report:
    rng, findings = as_generator(seed), []
    for length in np.repeat(np.arange(1, LONGEST + 1), TRIALS_PER_LENGTH):
        trial = _Trial(prior, int(length), rng, interpret)
        try:
            findings.append(trial.run())
        except ValueError as error:
            raise InputError(f"{type(prior).__name__}: {error} Counter-example: {trial}.") from error
    return Report(prior, *np.all(findings, axis=0).tolist())


class _Trial:
    """One random seating, with one more event after it that is only ever made offers."""

    def __init__(self, prior: Prior, length: int, rng: np.random.Generator, interpret: bool) -> None:
        self.prior, self.length, self.rng = prior, length, rng
        time = np.cumsum(rng.choice([0.1, 1.0, 10.0]) * rng.integers(1, 10, length + 1))
        self.room = prior.open_room(rng.integers(USERS, size=length + 1), time, USERS, interpret=interpret)
        if rng.random() < 0.5:
            self.room.settings.flat[:] = [law.draw(rng) for law in prior.hyperparameters.values()]
        self.chosen = 0  # how many events have a path

    def run(self) -> tuple[bool, bool, bool]:
        """Whether the prior looks exchangeable, only opens patterns, and vanishes. Faults are raised."""
        room, only_new = self.room, True
        for event in range(self.length):
            places = self._places(event)
            only_new &= not places[ROOT + 1 :].any()
            # Uniform over what is possible, so that rare offers are tried too.
            place = int(self.rng.choice(np.flatnonzero(places)))
            seating.trace_path(room, place, room.path[event])
            if self.prior.returns_total:
                self._needs_no_other_pattern(event, places[place])
            seating.draw_tables(room, event, self.rng)
            self.chosen += 1
            self._seat_reversibly(event)
        only_new &= not self._places(self.length)[ROOT + 1 :].any()
        if self.prior.vanishes and not only_new:
            raise ValueError("It declares `vanishes`, but offers an open pattern.")
        if self.prior.exchangeable:
            self._leave_out_of_turn()
        room.time[-1] += LONG_SILENCE
        vanishes = self._places(self.length)[room.level == room.depth].sum() < NEGLIGIBLE
        room.time[-1] -= LONG_SILENCE
        self._unseat(list(range(self.length)))
        return self._ignores_order(), only_new, bool(vanishes)

    def _places(self, event: int) -> np.ndarray:
        room, before = self.room, self._state()
        nodes, probabilities = np.zeros(len(room.customers), np.int32), np.zeros(len(room.customers))
        room.n_offers = 0
        count = seating.list_destinations(room, event, nodes, probabilities)
        if not room.franchise and (room.offered_table[: room.n_offers] != NEW).any():
            raise ValueError("It offers a table, but does not declare `franchise = True`.")
        if not _same(before, self._state()):
            raise ValueError("Its `options` changes the state, which only `seat` and `unseat` may do.")
        return np.bincount(nodes[:count], probabilities[:count], len(nodes))

    def _needs_no_other_pattern(self, event: int, expected: float) -> None:
        found = np.exp(seating.log_seat_probability(self.room, event, False))
        if not _same(expected, found):
            raise ValueError(
                f"It declares `returns_total`, but a seat has probability {expected:.4g} when `patterns` "
                f"lists them all, and {found:.4g} by that total when it lists fewer."
            )

    def _state(self) -> np.ndarray:
        room = self.room
        return np.r_[room.state[ROOT], room.state[room.customers > 0].ravel(), room.user_state.ravel()]

    def _seat_reversibly(self, event: int) -> None:
        before = self._state()
        seating.seat(self.room, event)
        seating.unseat(self.room, event)
        if not _same(before, self._state()):
            raise ValueError("Its `unseat` does not undo the `seat` of the last event.")
        seating.seat(self.room, event)

    def _leave_out_of_turn(self) -> None:
        """The moves take any event out of an exchangeable prior's room, not only the last."""
        everyone, leaver = list(range(self.length)), int(self.rng.integers(self.length))
        others = [event for event in everyone if event != leaver]
        seating.unseat(self.room, leaver)
        after_leaving = self._places(leaver)
        self._unseat(others)
        self._seat(others)
        if not _same(after_leaving, self._places(leaver)):
            raise ValueError(
                f"It declares `exchangeable`, but unseating event {leaver + 1} out of turn leaves a trace."
            )
        self._unseat(others)
        self._seat(everyone)

    def _ignores_order(self) -> bool:
        in_order, shuffled = list(range(self.length)), self.rng.permutation(self.length).tolist()
        expected = self._probability(in_order)
        path = self.room.path[: self.length]
        path[:] = len(self.room.customers) - path
        relabelled = self._probability(in_order)
        path[:] = len(self.room.customers) - path
        if not _same(expected, relabelled):
            raise ValueError("Its weights depend on the patterns' labels, which are arbitrary.")
        try:
            found = self._probability(shuffled)
        except (ValueError, ArithmeticError):  # A prior that never claimed to may not cope with disorder.
            if self.prior.exchangeable:
                raise
            return False
        if self.prior.exchangeable and not _same(expected, found):
            raise ValueError(
                f"It declares `exchangeable`, but this seating has probability {np.exp(expected):.4g}, "
                f"and {np.exp(found):.4g} in the order {[event + 1 for event in shuffled]}."
            )
        return _same(expected, found)

    def _probability(self, events: list[int]) -> float:
        """The log probability of seating these events in this order, in an empty room."""
        total = self._seat(events)
        self._unseat(events)
        return total

    def _seat(self, events: list[int]) -> float:
        self.room.state[ROOT], self.room.user_state[:], total = 0.0, 0.0, 0.0
        for event in events:
            total += seating.log_seat_probability(self.room, event, True)
            seating.seat(self.room, event)
        return total

    def _unseat(self, events: list[int]) -> None:
        for event in reversed(events):
            seating.unseat(self.room, event)

    def __str__(self) -> str:
        room, steps = self.room, []
        for event in range(self.chosen + 1):
            step = f"user {room.user[event]} at time {room.time[event]:g}"
            if event == self.chosen:
                steps.append(f"next comes {step}")
            else:
                table = f" at table {'/'.join(map(str, room.table[event]))}" if room.franchise else ""
                steps.append(f"{step} takes pattern {'/'.join(map(str, room.path[event]))}{table}")
        settings = zip(self.prior.hyperparameters, room.settings.flat, strict=True)
        return "; ".join([f"{name}={value:.4g}" for name, value in settings] + steps)


def _same(first: np.ndarray | float, second: np.ndarray | float) -> bool:
    return bool(np.allclose(first, second, rtol=1e-9, atol=1e-9, equal_nan=True))
