"""Texts as bags of words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bnphawkes.core import Events
from bnphawkes.core.words import folded, spaced
from bnphawkes.marks.base import Tokens

_LINK = r"(https?://|www\.).*"
_FUNCTION_WORDS = """
    about after again against all also am an and any are aren as at be because been before being between both
    but by can cannot could couldn did didn do does doesn doing don down during each few for from had has hasn
    have haven having he her here hers him his how if in into is isn it its just ll may me might more most
    must my no nor not now of off on once only or other our ours out over own re same shall she should so some
    such than that the their theirs them then there these they this those through to too under until up us ve
    very via was wasn we were weren what when where which while who whom why will with would wouldn you your
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


class Words(Tokens):
    """Each topic has its own shares of the words.

    By default links, English function words, single letters and words in fewer than three texts are
    dropped, and a word counts once a text, since its repeats are not independent evidence. With a
    `vocabulary`, every occurrence of its words counts, and nothing else does.
    """

    role = "text"

    def min_count(self, n_events: int) -> int:
        return 3 if n_events >= 100 else 1

    def tokenise(self, events: Events) -> tuple[np.ndarray, np.ndarray, list[str]]:
        # The slow rules run once for each distinct run of non-spaces, not once for each occurrence.
        split = pc.ascii_split_whitespace(pa.array(self.column(events, self.role), pa.large_string()))
        chunks = split.flatten().dictionary_encode()
        owners, words = self._words(chunks.dictionary)
        tokens = words.dictionary_encode()
        bounds = owners.searchsorted(np.arange(len(chunks.dictionary) + 1))
        lookup = pa.LargeListArray.from_arrays(bounds, tokens.indices).take(chunks.indices)
        rows = np.arange(len(split)).repeat(np.diff(lookup.offsets.to_numpy()[split.offsets.to_numpy()]))
        codes = lookup.flatten().to_numpy()
        if not self.explicit and len(codes):
            keys = np.sort(rows << 32 | codes)
            keys = keys[np.r_[True, keys[1:] != keys[:-1]]]
            rows, codes = keys >> 32, keys & 0xFFFFFFFF
        return rows, codes, tokens.dictionary.to_pylist()

    def _words(self, chunks: pa.Array) -> tuple[np.ndarray, pa.Array]:
        """The index of each word's chunk, ascending, and the words."""
        pieces = pc.ascii_split_whitespace(spaced(pc.replace_substring_regex(folded(chunks), _LINK, "")))
        if self.explicit:
            pieces = self._as_listed(chunks, pieces)
        words = pieces.flatten()
        dropped = pc.equal(words, "") if self.explicit else _says_nothing(words)
        kept = pc.invert(dropped)
        return pc.list_parent_indices(pieces).filter(kept).to_numpy(), words.filter(kept)

    def _as_listed(self, chunks: pa.Array, pieces: pa.Array) -> pa.Array:
        """Each chunk's words as the vocabulary spells them. A chunk that is listed stays whole."""
        spelling = {word.lower(): word for word in self.vocabulary} | {word: word for word in self.vocabulary}
        listed = [
            [spelling[chunk]] if chunk in spelling else [spelling.get(word, word) for word in words]
            for chunk, words in zip(chunks.to_pylist(), pieces.to_pylist(), strict=True)
        ]
        return pa.array(listed, pieces.type)


def _says_nothing(words: pa.Array) -> pa.Array:
    """Which are function words, or one byte long at most, as a Latin letter or a digit is."""
    return pc.or_(pc.is_in(words, pa.array(STOP_WORDS, words.type)), pc.less(pc.binary_length(words), 2))
