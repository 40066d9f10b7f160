"""Both packages find usable words in any script."""

import numpy as np
import pytest

import bnphawkes as bh
import ceg

# Two texts, and the words that they share.
TEXTS = {
    "Latin": ("Café fermé", "CAFE\u0301 ouvert", {"café"}),
    "Cyrillic": ("Землетрясение в Москве", "сильное землетрясение", {"землетрясение"}),
    "Arabic": ("زلزال قوي", "وقع زلزال،", {"زلزال"}),
    "Devanagari": ("दिल्ली में भूकंप।", "भूकंप आया", {"भूकंप"}),
    "Chinese": ("四川发生地震", "地震造成损失", {"地震"}),
    "Japanese": ("東京でﾃｽﾄ", "テストを受ける", {"テス", "スト"}),
    "Korean": ("서울 지진", "지진 발생", {"지진"}),
    "Thai": ("ฝนตก", "มีฝน", {"ฝน"}),
}


@pytest.mark.parametrize("script", TEXTS)
def test_two_texts_share_the_words_that_a_reader_sees(script):
    *texts, shared = TEXTS[script]
    events = bh.Events.from_arrays([0, 1], text=texts)
    rows, codes, tokens = bh.marks.Words().tokenise(events)
    assert {tokens[code] for code in np.intersect1d(codes[rows == 0], codes[rows == 1])} == shared
    mark = ceg.marks.Text(topics=1)
    mark.facts = mark.learn(events)
    counts = mark.encode(events, False)
    assert set(np.array(mark.facts["words"])[counts.all(axis=0)]) == shared
    written = bh.Events.from_arrays([0, 1], **mark.restore(counts))
    assert np.array_equal(mark.encode(written, False), counts)
