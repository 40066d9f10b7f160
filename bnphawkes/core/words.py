"""Finding the words of a text in any script."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_NOT_A_WORD = r"[^\p{L}\p{M}\p{N}_]+"
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+"


def folded(texts: pa.Array) -> pa.Array:
    """In lower case, with one spelling for characters that have several."""
    return pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))


def spaced(texts: pa.Array) -> pa.Array:
    """Each text's words, with only spaces between them."""
    texts = pc.replace_substring_regex(texts, _NOT_A_WORD, " ")
    unspaced = pc.match_substring_regex(texts, _UNSPACED)
    paired = [re.sub(_UNSPACED, _in_pairs, text) for text in texts.filter(unspaced).to_pylist()]
    return pc.replace_with_mask(texts, unspaced, pa.array(paired, texts.type))


def _in_pairs(match: re.Match[str]) -> str:
    """Cut a run of an unspaced script into overlapping pairs of characters, which stand in for words."""
    run = match[0]
    return f" {' '.join(run[start : start + 2] for start in range(max(len(run) - 1, 1)))} "
