"""From rows to contacts in canonical order: what ties, self-loops and later rows mean.

A fine clock ties the rows of one act, such as a message to several people. Those keep their recorded
time, and do not excite each other. A coarse clock also ties different senders, and then each time is
spread over its tick, as for any other model.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnphawkes.core import Events, InputError
from bnphawkes.core.errors import shown
from bnphawkes.core.resolution import whole_days
from bnphawkes.core.timeline import Timeline, timeline

COARSE = 0.05  # a clock is coarse if more than this share of acts fall on another sender's time


@dataclass(frozen=True)
class Contacts:
    """Events between two different nodes, their sequences laid end to end on an axis that starts at 0."""

    order: np.ndarray  # [event] its input row
    time: np.ndarray  # [event]
    sequence: np.ndarray  # [event]
    closes: np.ndarray  # [sequence] when it ends
    shift: np.ndarray  # [sequence] what to add to `time` to get the events' own times
    resolution: float  # what times were spread over; 0.0 if they are as recorded
    directed: bool
    nodes: list[str]  # in order of first appearance
    sender: np.ndarray  # [event] an index into `nodes`
    receiver: np.ndarray  # [event]

    def __len__(self) -> int:
        return len(self.time)

    @property
    def end(self) -> float:
        return float(self.closes[-1])

    def events_by_node(self) -> np.ndarray:
        """[node] how many events it sent or received."""
        return np.bincount(np.append(self.sender, self.receiver))

    def up_to(self, n_events: int) -> "Contacts":
        """The first events, watched until the last of them. Every node is kept."""
        if n_events == len(self):
            return self
        kept = {name: getattr(self, name)[:n_events] for name in _PER_EVENT}
        closes = np.append(self.closes[: kept["sequence"][-1]], kept["time"][-1])
        return replace(self, closes=closes, shift=self.shift[: len(closes)], **kept)


_PER_EVENT = ("order", "time", "sequence", "sender", "receiver")


def _between_nodes(events: Events) -> tuple[np.ndarray, Events]:
    """The rows that name two different nodes, and their events. Undirected ends go in the names' order."""
    if not isinstance(events, Events):
        raise InputError(f"events must come from read_events, not be a {type(events).__name__}.")
    if events.sender is None or events.receiver is None:
        raise InputError("InteractionHawkes needs events that were read with sender= and receiver=.")
    sender, receiver = events.sender, events.receiver
    if not events.directed:
        sender, receiver = np.minimum(sender, receiver), np.maximum(sender, receiver)
    rows = np.flatnonzero((sender != receiver) & (sender != "") & (receiver != ""))
    return rows, replace(events, sender=sender, receiver=receiver, extra=None).take(rows)


def _is_coarse(events: Events) -> bool:
    acts = pd.DataFrame({"sequence": events.sequence, "time": events.time, "sender": events.sender})
    return whole_days(events) or acts.drop_duplicates().duplicated(["sequence", "time"]).mean() > COARSE


def _in_order(events: Events, rng: np.random.Generator, resolution: float | None) -> Timeline:
    if resolution != 0.0:
        return timeline(events, rng, resolution=resolution)
    names = [pd.factorize(column, sort=True)[0] for column in (events.receiver, events.sender)]
    order = np.lexsort((*names, events.time, events.sequence))
    return Timeline(order, events.time[order], events.sequence[order], events.start, events.end, 0.0)


def _number_nodes(known: list[str], events: Events, order: np.ndarray) -> tuple[list[str], np.ndarray]:
    """All the nodes, and [event, sender or receiver] indices into them."""
    ends = np.column_stack([np.asarray(events.sender)[order], np.asarray(events.receiver)[order]])
    codes, nodes = pd.factorize(np.concatenate([np.array(known, object), ends.ravel()]))
    return list(nodes), codes[len(known) :].reshape(-1, 2)


def first_contacts(events: Events, rng: np.random.Generator) -> Contacts:
    rows, kept = _between_nodes(events)
    if len(kept) == 0:
        raise InputError("There are no events between two different nodes to fit.")
    line = _in_order(kept, rng, None if _is_coarse(kept) else 0.0)
    closes = np.cumsum(line.end - line.start)
    if closes[-1] <= 0:
        raise InputError("The events span no time. Give their window as start= and end=.")
    opens = np.append(0.0, closes[:-1])
    time = np.minimum(line.time - line.start[line.sequence] + opens[line.sequence], closes[line.sequence])
    nodes, ends = _number_nodes([], kept, line.order)
    shift = line.start - opens
    return Contacts(
        rows[line.order], time, line.sequence, closes, shift, line.resolution, events.directed, nodes, *ends.T
    )


def with_later(contacts: Contacts, events: Events, later: Events) -> tuple[Events, Contacts]:
    """All the events, and their contacts. `later` may continue the last sequence and start new ones."""
    joined = events.concat(later)
    if joined is events:
        return events, contacts
    last, added = len(contacts.closes) - 1, joined.take(slice(len(events), None))
    early = (added.sequence < last) | ((added.sequence == last) & (added.time < events.end[last]))
    if early.any():
        raise InputError(
            f"row {early.argmax() + 1} is not later than the events already seen, which run to "
            f"{events.as_times(events.end[last])}"
            + (f" in the last sequence, {shown(events.sequence_names[last])}" if last else "")
        )
    rows, kept = _between_nodes(added)
    line = _in_order(kept, np.random.default_rng(len(contacts)), contacts.resolution)
    end = max(contacts.end, line.end[last] - contacts.shift[last])
    ends = end + np.cumsum(np.append(0.0, (line.end - line.start)[last + 1 :]))
    closes = np.append(contacts.closes[:-1], ends)
    shift = np.append(contacts.shift, line.start[last + 1 :] - ends[:-1])
    time = np.clip(line.time - shift[line.sequence], contacts.end, closes[line.sequence])
    nodes, pairs = _number_nodes(contacts.nodes, kept, line.order)
    columns = zip(_PER_EVENT, (len(events) + rows[line.order], time, line.sequence, *pairs.T), strict=True)
    grown = {name: np.append(getattr(contacts, name), values) for name, values in columns}
    return joined, replace(contacts, closes=closes, shift=shift, nodes=nodes, **grown)  # type: ignore[arg-type]
