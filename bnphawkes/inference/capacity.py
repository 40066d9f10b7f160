"""How much a workspace can hold."""

from typing import NamedTuple

import numpy as np

from bnphawkes.marks.items import VECTOR, Items
from bnphawkes.models.stream import Stream

_SPARE = 16


def first_words(items: Items) -> np.ndarray:
    """[field + 1] where each field's vocabulary starts when they are laid end to end."""
    return np.cumsum([0, *(len(field.vocabulary) for field in items.fields)])


def words_of(items: Items) -> np.ndarray:
    """[item] its token, in the vocabularies laid end to end."""
    if len(items.fields) <= 1:
        return items.token
    return items.token + first_words(items).astype(np.int32)[items.field]


class Capacity(NamedTuple):
    events: int
    items: int
    users: int
    accounts: int
    channels: np.ndarray  # [channel] patterns that can excite it at once
    words: np.ndarray  # [word] occurrences

    @classmethod
    def of(cls, stream: Stream) -> "Capacity":
        """Just enough for this stream."""
        items, word = stream.items, words_of(stream.items)
        counted = word[items.field != VECTOR] if items.vectors else word
        return cls(
            events=len(stream),
            items=len(word),
            users=len(stream.users),
            accounts=len(stream.exposure.first_presence),
            channels=np.bincount(stream.channel),
            words=np.bincount(counted, minlength=first_words(items)[-1]),
        )

    def with_spare(self) -> "Capacity":
        """Enough for the stream to grow by about a quarter, though not for its vocabulary to grow."""
        channels = np.pad(self.channels, (0, len(self.channels) // 4 + _SPARE))
        return Capacity._make(size + size // 4 + _SPARE for size in self._replace(channels=channels))

    def holds(self, needed: "Capacity") -> bool:
        if len(needed.words) != len(self.words) or len(needed.channels) > len(self.channels):
            return False
        mine = self._replace(channels=self.channels[: len(needed.channels)])
        return all(np.all(np.asarray(wanted) <= size) for wanted, size in zip(needed, mine, strict=True))
