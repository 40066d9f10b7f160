"""Appending later events to a stream. Whatever is settled for an event depends on earlier ones alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.errors import shown
from bnphawkes.core.timeline import Timeline, timeline
from bnphawkes.models.exposure import Exposure
from bnphawkes.models.stream import Stream, earlier_events, share_concentration, user_names


def extend(
    stream: Stream, events: Events, later: Events, rng: np.random.Generator, *, grow: bool
) -> tuple[Events, Stream]:
    """All the events, and their stream, which begins with the positions of `stream` unchanged.

    `later` may continue the last sequence and start new ones. Unless `grow`, the vocabulary stays as it is.
    """
    joined = events.concat(later)
    if joined is events:
        return events, stream
    codes = {name: code for code, name in enumerate(joined.sequence_names)}
    code = np.array([codes[name] for name in later.sequence_names], np.int64)
    line = _later_timeline(stream, joined, later, code, rng)
    time, closes, shift = _lay_out(stream, line)

    users = dict(zip(stream.users, range(len(stream.users)), strict=True))
    user = np.array([users.setdefault(name, len(users)) for name in user_names(later)[line.order]], np.int64)
    is_new = np.diff(np.maximum.accumulate(np.append(len(stream.users) - 1, user))) > 0
    shared = stream.model.excitation == "shared"
    account = np.zeros_like(user) if shared else user
    exposure, log_quiet = _carry_on(stream, time, closes, shift, account, is_new & (not shared))
    added = {
        "order": len(events) + line.order,
        "time": time,
        "sequence": line.sequence,
        "user": user,
        "account": account,
        "channel": _channels(stream, line.sequence, account),
        "log_user": _log_users(stream, user, is_new) if shared else np.zeros(len(user)),
        "log_quiet": log_quiet,
        "lingering": np.zeros(len(user)),
    }
    arrays: dict[str, Any] = {name: np.concatenate([getattr(stream, name), added[name]]) for name in added}
    return joined, replace(
        stream,
        closes=closes,
        shift=shift,
        users=list(users),
        exposure=exposure,
        items=stream.items.extend(later, line.order, grow=grow),
        newcomers=stream.newcomers.after(is_new),
        **arrays,
    )


def log_newcomers(stream: Stream, first: int, base_mean: float) -> np.ndarray:
    """[event] what a chain with this `base_mean` adds to the score of each later event, from `first` on.

    That is `log_quiet`, and for a newcomer an exchange of units: its pace is in units of the centre of
    `base_mean`'s prior, whereas the rate of newcomers does not depend on the chain.
    """
    if stream.pairs:  # Every node is there from the start.
        return stream.log_quiet[first:]
    account = stream.account[first:]
    is_new = np.diff(np.maximum.accumulate(np.append(stream.account[:first].max(), account))) > 0
    return stream.log_quiet[first:] + is_new * np.log(stream.rate_laws["base_mean"].centre / base_mean)


def _later_timeline(
    stream: Stream, joined: Events, later: Events, code: np.ndarray, rng: np.random.Generator
) -> Timeline:
    """The later events in order, with the sequence codes and windows of all the events."""
    last, sequence = len(stream.closes) - 1, code[later.sequence]
    if (closed := np.flatnonzero(sequence < last)).size:
        name, current = (shown(joined.sequence_names[k]) for k in (sequence[closed[0]], last))
        raise InputError(
            f"row {closed[0] + 1} continues the sequence {name}, which is closed: later events may "
            f"continue only the last sequence, {current}, or start new ones"
        )
    after = np.full(len(joined.start), -np.inf)
    after[last] = stream.shift[last] + max(stream.time[-1], stream.closes[last - 1] if last else 0.0)
    # A window that nobody declared may have been cut from a longer one, so only the events count.
    end = joined.end if later.end_given else joined.start.copy()
    np.maximum.at(end, sequence, later.time)
    recoded = replace(later, sequence=sequence, start=joined.start, end=end)
    return timeline(recoded, rng, resolution=stream.resolution, after=after)


def _lay_out(stream: Stream, line: Timeline) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The later events' times on the stream's axis, and every sequence's `closes` and `shift`."""
    known = len(stream.closes)
    end = max(stream.end, line.end[known - 1] - stream.shift[-1])
    ends = end + np.cumsum(np.append(0.0, (line.end - line.start)[known:]))
    shift = np.append(stream.shift, line.start[known:] - ends[:-1])
    closes = np.append(stream.closes[:-1], ends)
    time = np.maximum.accumulate(np.maximum(line.time - shift[line.sequence], stream.time[-1]))
    np.maximum.at(closes, line.sequence, time)  # in case of rounding
    return time, closes, shift


def _channels(stream: Stream, sequence: np.ndarray, account: np.ndarray) -> np.ndarray:
    last, first_unused = len(stream.closes) - 1, stream.channel.max() + 1
    ongoing = slice(np.searchsorted(stream.sequence, last), None)
    open_channel = np.full(max(len(stream.exposure.first_presence), account.max(initial=0) + 1), -1)
    open_channel[stream.account[ongoing]] = stream.channel[ongoing]
    channel = np.where(sequence == last, open_channel[account], -1)
    opened: dict[tuple[int, int], int] = {}
    for event in np.flatnonzero(channel < 0):
        channel[event] = first_unused + opened.setdefault((sequence[event], account[event]), len(opened))
    return channel


def _carry_on(
    stream: Stream,
    time: np.ndarray,
    closes: np.ndarray,
    shift: np.ndarray,
    account: np.ndarray,
    is_new: np.ndarray,
) -> tuple[Exposure, np.ndarray]:
    """The exposure of all the events, and `log_quiet` of the later ones."""
    old, last, newcomers = stream.exposure, len(stream.closes) - 1, stream.newcomers
    overlaps = len(time) and time[0] < stream.end
    start, reading = (stream.time[-1], old.clock[-1]) if overlaps else (stream.end, old.end)
    cycle = stream.cycle.clock(start, closes[last:], shift[last:])
    clock, level = reading + cycle.read(time), cycle.level(time)

    presence = np.append(old.last_presence(stream.account), np.zeros(is_new.sum()))[account]
    presence[earlier_events(account) > 0] = 1.0
    log_quiet = np.zeros(len(time))
    if stream.model.excitation == "user":
        count, is_open = newcomers.before_each(is_new)
        watched = np.append(reading, clock) - newcomers.since
        presence[is_new] = (count / watched[1:])[is_new] / stream.rate_laws["base_mean"].centre
        log_quiet -= is_open * count * np.diff(np.log(watched))
    exposure = Exposure(
        clock=np.concatenate([old.clock, clock]),
        pace=np.concatenate([old.pace, level * presence]),
        presence=np.concatenate([old.presence, np.ones(len(time))]),
        first_presence=np.concatenate([old.first_presence, np.zeros(is_new.sum())]),
        end=float(reading + cycle.readings[-1]),
    )
    return exposure, log_quiet


def _log_users(stream: Stream, user: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """[event] under shared excitation: a newcomer's escape probability, or else a share of the rest."""
    position, concentration = len(stream) + np.arange(len(user)), share_concentration(stream.model)
    count, is_open = stream.newcomers.before_each(is_new)
    escape = count / stream.newcomers.events_by(position)
    known = len(stream.users) + np.cumsum(is_new) - is_new
    own = np.bincount(stream.user, minlength=user.max(initial=0) + 1)[user] + earlier_events(user)
    share = (1 + own / concentration) / (known + position / concentration)
    return np.log(np.where(is_new, escape, (1 - is_open * escape) * share))
