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
        chunks = pc.dictionary_encode(split.flatten())
        tokens: dict[str, int] = {}
        pieces = [
            [tokens.setdefault(w, len(tokens)) for w in words] for words in self._words(chunks.dictionary)
        ]
        lookup = pa.array(pieces, pa.large_list(pa.int64())).take(chunks.indices)
        rows = pc.list_parent_indices(split).to_numpy()[pc.list_parent_indices(lookup).to_numpy()]
        codes = lookup.flatten().to_numpy()
        if not self.explicit and len(codes):
            keys = np.sort(rows * len(tokens) + codes)
            rows, codes = np.divmod(keys[np.r_[True, keys[1:] != keys[:-1]]], len(tokens))
        return rows, codes, list(tokens)

    def _words(self, chunks: pa.Array) -> list[list[str]]:
        words = [chunk.split() for chunk in spaced(pc.replace_substring_regex(folded(chunks), _LINK, ""))]
        if not self.explicit:
            return [
                [w for w in ws if w not in STOP_WORDS and (len(w) > 1 or not w.isascii())] for ws in words
            ]
        spelling = {word.lower(): word for word in self.vocabulary} | {word: word for word in self.vocabulary}
        return [
            [spelling[chunk]] if chunk in spelling else [spelling.get(word, word) for word in pieces]
            for chunk, pieces in zip(chunks.to_pylist(), words, strict=True)
        ]
