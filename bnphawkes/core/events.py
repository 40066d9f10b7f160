"""A record of events: when each happened, its marks, and the window over which they were collected."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from bnphawkes.core import windows
from bnphawkes.core.arguments import as_choice, as_generator, as_number
from bnphawkes.core.columns import as_features, as_names, as_table, as_text
from bnphawkes.core.errors import InputError, shown
from bnphawkes.core.saving import pack_strings, pack_table, unpack_strings, unpack_table
from bnphawkes.core.times import Times, as_dates, parse_times, times_like

STRING_ROLES = ("user", "sender", "receiver", "text", "category")
ROLES = (*STRING_ROLES, "features")
_ROW_ARRAYS = ("time", "sequence", *ROLES)
_SETTINGS = ("dated", "zone", "directed", "feature_names", "start_given", "end_given")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Events:
    """Events in the order they were given. Build them with `read_events` or `Events.from_arrays`.

    A role that was not read is None. Treat the arrays as read-only.

    Attributes:
        time: A float for each event. If `dated`, it counts days since 1970-01-01 UTC.
        sequence: For each event, an index into `sequence_names`, `start` and `end`.
        sequence_names: The independent records, those with no events included.
        start: When each sequence's window opens.
        end: When it closes.
        start_given: False if windows open at their first events.
        end_given: False if they close at their last.
        dated: Whether the times were dates.
        zone: The dates' time zone, or None if they named none.
        user: A name for each event, empty where it is missing.
        sender: Likewise.
        receiver: Likewise.
        directed: Whether it matters which of the two sent.
        text: A string for each event, empty where it is missing.
        category: A name for each event, None where it is missing.
        features: Floats with a row for each event, NaN where they are missing.
        feature_names: The features' columns, unless they are images.
        extra: Columns that are carried along and never modelled.
    """

    time: np.ndarray
    sequence: np.ndarray
    sequence_names: tuple[str, ...]
    start: np.ndarray
    end: np.ndarray
    start_given: bool = False
    end_given: bool = False
    dated: bool = False
    zone: str | None = None
    user: np.ndarray | None = None
    sender: np.ndarray | None = None
    receiver: np.ndarray | None = None
    directed: bool = True
    text: np.ndarray | None = None
    category: np.ndarray | None = None
    features: np.ndarray | None = None
    feature_names: tuple[str, ...] = ()
    extra: pd.DataFrame | None = None

    @classmethod
    def from_arrays(
        cls,
        time: Any,
        *,
        user: Any = None,
        text: Any = None,
        category: Any = None,
        features: Any = None,
        feature_names: Any = None,
        sender: Any = None,
        receiver: Any = None,
        directed: bool = True,
        sequence: Any = None,
        sequence_names: Any = None,
        start: Any = None,
        end: Any = None,
        extra: Any = None,
    ) -> "Events":
        """Events from one value a row for each role. `time` holds numbers or dates, in any order.

        `start` and `end` are one time, a mapping from sequence to time, or a time for each sequence.
        A sequence with no events is kept if it is in such a mapping or in `sequence_names`.
        """
        if (sender is None) != (receiver is None):
            raise InputError("sender and receiver must be given together")
        times = parse_times(time, "time")
        start, end = windows.labelled(start), windows.labelled(end)
        declared = windows.declared_sequences(sequence_names, start, end)
        codes, names = windows.code_sequences(sequence, declared, len(times.values))
        features, feature_names = as_features(features, feature_names)
        rows: dict[str, Any] = {
            "sequence": codes,
            "user": None if user is None else as_names(user, "user"),
            "sender": None if sender is None else as_names(sender, "sender"),
            "receiver": None if receiver is None else as_names(receiver, "receiver"),
            "text": None if text is None else as_text(text, "text"),
            "category": None if category is None else as_names(category, "category", missing=None),
            "features": features,
            "extra": None if extra is None else as_table(extra, "extra").reset_index(drop=True),
        }
        for role, values in rows.items():
            if values is not None and len(values) != len(times.values):
                raise InputError(f"{role} has {len(values)} rows, but time has {len(times.values)}")
        if sequence_names is not None and (unlisted := set(names) - set(declared)):
            raise InputError(f"the sequence {shown(min(unlisted))} is not in sequence_names")
        listed = list(names) if sequence_names is None else declared
        starts = None if start is None else windows.edge_by_name(start, "start", listed, times)
        ends = None if end is None else windows.edge_by_name(end, "end", listed, times)
        starts, ends = windows.make_windows(times, codes, names, starts, ends)
        return cls(
            time=times.values,
            dated=times.dated,
            zone=times.zone,
            sequence_names=names,
            start=starts,
            end=ends,
            start_given=start is not None,
            end_given=end is not None,
            directed=bool(directed),
            feature_names=feature_names,
            **rows,
        )

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} event{'' if len(self) == 1 else 's'}"]
        if len(self.sequence_names) > 1:
            parts.append(f"in {len(self.sequence_names):,} sequences")
        first, last = self.as_times([self.start.min(), self.end.max()])
        layout = "%Y-%m-%d %H:%M:%S" if self.dated else ".10g"
        parts.append(f"from {first:{layout}} to {last:{layout}}")
        if self.roles:
            parts.append(f"with {', '.join(self.roles)}")
        return f"Events({' '.join(parts)})"

    @property
    def roles(self) -> tuple[str, ...]:
        """The marks that these events carry."""
        return tuple(role for role in ROLES if getattr(self, role) is not None)

    def as_times(self, floats: Any) -> Any:
        """Times as the user gave them: dates if the events are dated, and otherwise unchanged."""
        values = np.asarray(floats, np.float64)
        if not self.dated:
            return values[()]
        if values.ndim > 1:
            return np.asarray(as_dates(values.ravel(), self.zone)).reshape(values.shape)
        dates = as_dates(np.atleast_1d(values), self.zone)
        return dates if values.ndim else dates[0]

    def to_frame(self) -> pd.DataFrame:
        """A row for each event, with columns named by role. Features that are images come one to a cell."""
        columns = [("time", self.as_times(self.time))]
        if self.sequence_names != ("",):
            columns.append(("sequence", np.array(self.sequence_names, object)[self.sequence]))
        columns += [(role, getattr(self, role)) for role in self.roles if role != "features"]
        if self.features is not None and self.features.ndim > 2:
            columns.append(("features", list(self.features)))
        elif self.features is not None:
            columns += zip(self.feature_names, np.atleast_2d(self.features.T), strict=True)
        if self.extra is not None:
            columns += self.extra.items()
        named: dict[str, Any] = {}
        for name, values in columns:
            while name in named:
                name += "_"
            named[name] = values
        return pd.DataFrame(named)

    def take(self, rows: Any) -> "Events":
        """The rows picked by indices, a mask or a slice. Every sequence and window is kept."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows) if np.size(rows) else slice(0)
        try:
            index = np.arange(len(self))[rows]
        except IndexError as error:
            raise InputError(f"cannot take these rows from {len(self)} events: {error}") from None
        picked = {key: getattr(self, key)[index] for key in _ROW_ARRAYS if getattr(self, key) is not None}
        extra = None if self.extra is None else self.extra.iloc[index].reset_index(drop=True)
        return replace(self, extra=extra, **picked)

    def only_sequences(self, kept: Any) -> "Events":
        """The sequences where the mask `kept` is true, with their rows and windows. The others are dropped.

        `kept` has a value for each of `sequence_names`. Names and order stay, and codes are renumbered.
        """
        kept, total = np.asarray(kept), len(self.sequence_names)
        if kept.dtype != bool or kept.shape != (total,) or not kept.any():
            raise InputError(f"kept must be True or False for each of {total:,} sequences, and True for one")
        part = self.take(kept[self.sequence])
        names = tuple(np.array(self.sequence_names, object)[kept])
        codes = (kept.cumsum() - 1)[part.sequence]
        return replace(part, sequence=codes, sequence_names=names, start=self.start[kept], end=self.end[kept])

    def split(
        self, holdout: float = 0.2, *, at: Any = None, by: str = "time", seed: int = 0
    ) -> tuple["Events", "Events"]:
        """Two parts, the second with about the share `holdout` of the events, or of the sequences.

        By time, all sequences are cut at one moment and never through a tie: at the last earlier event,
        or at `at`, which belongs to the later part. By sequence, `seed` picks those held out.
        """
        holdout = as_number(holdout, "holdout", high=1.0)
        if as_choice(by, "by", ("time", "sequence")) == "sequence":
            if at is not None:
                raise InputError("at= cuts by time, so it cannot go with by='sequence'")
            return self._split_sequences(holdout, seed)
        if at is None:
            distinct, counts = np.unique(self.time, return_counts=True)
            if len(distinct) < 2:
                raise InputError("splitting by time needs events at two different times at least")
            cut = distinct[np.abs(counts.cumsum()[:-1] - (1.0 - holdout) * len(self)).argmin()]
            early = self.time <= cut
        else:
            cut = times_like([at], "at", Times(self.time, self.dated, self.zone))[0]
            if not self.start.min() <= cut <= self.end.max():
                raise InputError(f"at={shown(at)} is outside the window of {self}")
            early = self.time < cut
        edge = np.clip(cut, self.start, self.end)
        return (
            replace(self.take(early), end=edge, end_given=True),
            replace(self.take(~early), start=edge, start_given=True),
        )

    def concat(self, later: "Events") -> "Events":
        """These rows and then those of `later`. Sequences keep their codes, and new ones come after."""
        if not isinstance(later, Events):
            raise InputError(f"later events must be Events, not a {type(later).__name__}; use read_events")
        if not len(later) and not later.end_given:  # Nothing was seen, not even what kind of times it has.
            return self
        for mine, theirs in zip(self._traits(), later._traits(), strict=True):
            if mine != theirs:
                raise InputError(f"the earlier events have {mine}, but the later ones have {theirs}")
        names = tuple(dict.fromkeys(self.sequence_names + later.sequence_names))
        recoded = pd.Index(names).get_indexer(later.sequence_names)
        start, end = windows.joined_windows(self, later, recoded, len(names))
        later = replace(later, sequence=recoded[later.sequence])
        keys = ("time", "sequence", *self.roles)
        rows: dict[str, Any] = {k: np.concatenate([getattr(self, k), getattr(later, k)]) for k in keys}
        if self.extra is not None or later.extra is not None:
            extras = [pd.DataFrame(part.extra, index=range(len(part))) for part in (self, later)]
            rows["extra"] = pd.concat(extras, ignore_index=True)
        return replace(self, sequence_names=names, start=start, end=end, end_given=later.end_given, **rows)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Everything, as arrays that can be saved without pickle. `from_saved` is the inverse."""
        settings = json.dumps({key: getattr(self, key) for key in _SETTINGS})
        arrays = {"settings": np.frombuffer(settings.encode(), np.uint8)}
        for field in fields(self):
            key, value = field.name, getattr(self, field.name)
            if value is None or key in _SETTINGS:
                continue
            if key in (*STRING_ROLES, "sequence_names"):
                arrays |= pack_strings(value, key)
            else:
                arrays[key] = pack_table(value) if key == "extra" else value
        return arrays

    @classmethod
    def from_saved(cls, arrays: Mapping[str, np.ndarray]) -> "Events":
        """The events that `to_arrays` gave."""
        try:
            saved = json.loads(arrays["settings"].tobytes())
            saved["feature_names"] = tuple(saved["feature_names"])
            saved["sequence_names"] = tuple(unpack_strings(arrays, "sequence_names"))
            saved |= {key: arrays[key] for key in ("time", "sequence", "start", "end")}
            saved |= {key: unpack_strings(arrays, key) for key in STRING_ROLES if f"{key}.bytes" in arrays}
            if "extra" in arrays:
                saved["extra"] = unpack_table(arrays["extra"])
            return cls(features=arrays.get("features"), **saved)
        except (KeyError, TypeError, ValueError):
            raise InputError("the saved events are incomplete or damaged") from None

    def _split_sequences(self, holdout: float, seed: int) -> tuple["Events", "Events"]:
        total = len(self.sequence_names)
        if total < 2:
            raise InputError("splitting by sequence needs two sequences at least; use by='time'")
        held = as_generator(seed).permutation(total) < np.clip(round(holdout * total), 1, total - 1)
        return self.only_sequences(~held), self.only_sequences(held)

    def _traits(self) -> tuple[str, ...]:
        dates = "dates with a time zone" if self.zone else "dates with no time zone"
        return (
            dates if self.dated else "numbers for times",
            ", ".join(self.roles) or "no marks",
            "no sequence column" if self.sequence_names == ("",) else "named sequences",
            "undirected pairs" if self.sender is not None and not self.directed else "directed pairs",
            f"the features {self.feature_names} of shape {np.shape(self.features)[1:]}",  # type: ignore[arg-type]
        )
