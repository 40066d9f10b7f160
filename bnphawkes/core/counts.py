"""How often each topic has used each word: one small hash table for each word.

Scoring a text against every topic reads a word's table from end to end, and scoring it against a
few looks them up. Memory follows the number of tokens, whatever the vocabulary and topics.
"""

import numpy as np

from bnphawkes.core.compiled import Ints, IntTable, Longs, Struct, inner

TOPIC, COUNT = 0, 1
_EMPTY = 0  # the root, which has no marks


class Counts(Struct):
    region: Longs  # [word] where its table starts; there is room for it to grow to its largest
    size: Ints  # [word] slots in its table now, a power of two
    used: Ints  # [word] slots that hold a topic, some with a count of zero
    holders: Ints  # [word] topics with a count above zero
    slots: IntTable  # [slot, TOPIC or COUNT]
    spare: IntTable


def empty_counts(occurrences: np.ndarray) -> Counts:
    """Tables for words that will each be counted at most this often."""
    largest = 2 ** np.ceil(np.log2(2 * np.maximum(occurrences, 1))).astype(np.int64)
    return Counts(
        region=np.cumsum(largest) - largest,
        size=np.full(len(largest), 2),
        used=np.zeros(len(largest)),
        holders=np.zeros(len(largest)),
        slots=np.zeros((largest.sum(), 2), np.int32),
        spare=np.zeros((largest.max(initial=0), 2), np.int32),
    )


@inner
def _find(counts: Counts, word: int, topic: int) -> int:
    """The slot that holds the topic, or the empty one where it would go."""
    slots, start, mask = counts.slots, counts.region[word], counts.size[word] - 1
    probe = (topic * 2654435761 >> 16) & mask
    while slots[start + probe, TOPIC] != topic and slots[start + probe, TOPIC] != _EMPTY:
        probe = (probe + 1) & mask
    return start + probe


@inner
def count_of(counts: Counts, word: int, topic: int) -> int:
    return counts.slots[_find(counts, word, topic), COUNT]


@inner
def _rehash(counts: Counts, word: int) -> None:
    """Drop the zero counts, and resize the table to be at most half full after one more topic."""
    slots, spare, start = counts.slots, counts.spare, counts.region[word]
    kept = 0
    for slot in range(start, start + counts.size[word]):
        spare[kept, TOPIC], spare[kept, COUNT] = slots[slot, TOPIC], slots[slot, COUNT]
        kept += slots[slot, COUNT] > 0
        slots[slot, TOPIC], slots[slot, COUNT] = _EMPTY, 0
    size = 2
    while size < 2 * (kept + 1):
        size *= 2
    counts.size[word], counts.used[word] = size, kept
    for entry in range(kept):
        slot = _find(counts, word, spare[entry, TOPIC])
        slots[slot, TOPIC], slots[slot, COUNT] = spare[entry, TOPIC], spare[entry, COUNT]


@inner
def add_count(counts: Counts, word: int, topic: int, change: int) -> None:
    slot = _find(counts, word, topic)
    if counts.slots[slot, TOPIC] == _EMPTY:
        if 4 * (counts.used[word] + 1) > 3 * counts.size[word]:
            _rehash(counts, word)
            slot = _find(counts, word, topic)
        counts.slots[slot, TOPIC] = topic
        counts.used[word] += 1
    before = counts.slots[slot, COUNT]
    counts.slots[slot, COUNT] = before + change
    if (before > 0) != (before + change > 0):
        counts.holders[word] += 1 if change > 0 else -1


@inner
def slots_of(counts: Counts, word: int) -> np.ndarray:
    return counts.slots[counts.region[word] : counts.region[word] + counts.size[word]]


@inner
def clear_word(counts: Counts, word: int) -> None:
    for slot in range(counts.region[word], counts.region[word] + counts.size[word]):
        counts.slots[slot, TOPIC], counts.slots[slot, COUNT] = _EMPTY, 0
    counts.used[word] = counts.holders[word] = 0
