"""Text, as the TF-IDF vector of its keywords.

Such vectors are sparse, never negative and of unit length, which no density on real vectors respects. So
networks read the vector, and the decoder draws the counts that it is computed from.
"""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Tensor, nn

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_count
from bnphawkes.core.errors import shown
from bnphawkes.core.words import folded, spaced
from ceg.checks import as_events
from ceg.marks.base import Context, Mark
from ceg.marks.past import Past
from ceg.parts import perceptron

HIDDEN = 64
WORD = r"\S\S+|[^\x00-\x7f]"  # of a text that `_spaced` gave


class KeywordCounts(TorchDistribution):
    """A text has one topic, which says how likely each keyword is. Repeats of a keyword are geometric."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    support = constraints.independent(constraints.nonnegative_integer, 1)

    def __init__(self, topic_logits: Tensor, word_logits: Tensor, p_again: Tensor) -> None:
        """The shapes are [N, topics], [topics, keywords] and [keywords]."""
        self.topic_logits, self.word_logits, self.p_again = topic_logits, word_logits, p_again
        super().__init__(topic_logits.shape[:1], p_again.shape, validate_args=False)

    def log_prob(self, value: Tensor) -> Tensor:
        used = value.clamp(max=1.0)
        by_topic = used @ self.word_logits.T - nn.functional.softplus(self.word_logits).sum(-1)
        repeats = (value - used) @ self.p_again.log() + used @ (-self.p_again).log1p()
        return (self.topic_logits.log_softmax(-1) + by_topic).logsumexp(-1) + repeats

    def sample(self, sample_shape: Any = ()) -> Tensor:
        topic = torch.distributions.Categorical(logits=self.topic_logits).sample(sample_shape)
        used = self.word_logits.detach()[topic].sigmoid().bernoulli()
        return used * (1.0 + (torch.empty_like(used).exponential_() / -self.p_again.log()).floor())


class Text(Mark):
    """`keywords` is a list of words, or how many to take: those with the most TF-IDF weight in training.

    A generated text is its keywords, in no meaningful order, and is empty if it has none.
    """

    role = "text"
    idf: Tensor
    p_again: Tensor

    def __init__(self, keywords: int | Sequence[str] = 256, topics: int = 64) -> None:
        super().__init__()
        self.topics = as_count(topics, "topics")
        self.keywords: int | list[str] = (
            _as_words(keywords) if isinstance(keywords, list | tuple) else as_count(keywords, "keywords")
        )

    def learn(self, events: Events) -> dict[str, Any]:
        from sklearn.cluster import KMeans
        from sklearn.feature_extraction.text import TfidfTransformer

        texts = [text for text in np.asarray(events.text) if text.strip()]
        if not texts:
            raise InputError("every event's text is empty; read the events without it")
        words = self.keywords if isinstance(self.keywords, list) else _weightiest(texts, self.keywords)
        counts = _counts(texts, words)
        used = np.minimum(counts, 1.0)
        # Topics start as clusters of the texts, which gradient steps would take long to find.
        kinds, repeats = np.unique(used, axis=0, return_counts=True)
        clusters = KMeans(min(self.topics, len(kinds)), n_init=1, random_state=0)
        members = np.eye(clusters.n_clusters)[clusters.fit_predict(kinds, sample_weight=repeats)].T * repeats
        sizes, usual = members.sum(axis=1), (used.sum(axis=0) + 0.5) / (len(used) + 1.0)
        return {
            "words": words,
            "idf": TfidfTransformer().fit(counts).idf_,
            "p_again": ((counts - used).sum(axis=0) + 0.5) / (counts.sum(axis=0) + 1.0),
            "sizes": sizes + 1.0,
            "p_word": (members @ kinds + usual) / (sizes[:, None] + 1.0),
        }

    def encode(self, events: Events, training: bool) -> np.ndarray:
        texts = np.asarray(events.text)
        counts = _counts(texts, self.facts["words"])
        counts[[not text.strip() for text in texts]] = np.nan
        return counts

    def restore(self, values: np.ndarray) -> dict[str, Any]:
        words = np.array(self.facts["words"], object)
        return {"text": np.array([" ".join(words.repeat(row)) for row in values.astype(np.int64)], object)}

    def tfidf(self, events: Events) -> pd.DataFrame:
        """The vector of each event's text, real or generated, with a column for each keyword."""
        if not self.facts:
            raise InputError("this mark has no keywords yet; use the one in the fitted model's marks")
        if as_events(events, "events").text is None:
            raise InputError("these events were read without text=")
        counts = torch.tensor(np.nan_to_num(self.encode(events, False)), device=self.idf.device)
        return pd.DataFrame(self._weighted(counts).cpu().numpy(), columns=self.facts["words"])

    def build(self, features: int, latent: int) -> None:
        for name in ("idf", "p_again"):
            self.register_buffer(name, torch.tensor(self.facts[name]).float(), persistent=False)
        self.width = min(len(self.idf), 16)
        self.reader = nn.Linear(len(self.idf), self.width)
        self.word_logits = nn.Parameter(torch.tensor(self.facts["p_word"]).logit().float())
        self.log_sizes = nn.Parameter(torch.tensor(self.facts["sizes"]).log().float())
        self.topic_logits = perceptron(features + latent, HIDDEN, len(self.log_sizes), quiet=True)

    def embed(self, value: Tensor, past: Past | None) -> Tensor:
        return self.reader(self._weighted(value))

    def decode(self, context: Context) -> KeywordCounts:
        logits = self.log_sizes + self.topic_logits(torch.cat([context.features, context.latent], -1))
        return KeywordCounts(logits, self.word_logits, self.p_again)

    def _weighted(self, counts: Tensor) -> Tensor:
        return nn.functional.normalize(counts * self.idf, dim=-1)


def _as_words(keywords: Sequence[str]) -> list[str]:
    for word in keywords:
        if not isinstance(word, str) or not re.fullmatch(WORD, _spaced([word])[0]):
            raise InputError(f"the keyword {shown(word)} is not one word of two or more letters or digits")
    if not keywords:
        raise InputError("keywords lists no word")
    return list(dict.fromkeys(_spaced(keywords)))


def _spaced(texts: Any) -> list[str]:
    return [text.strip() for text in spaced(folded(pa.array(texts, pa.large_string()))).to_pylist()]


def _weightiest(texts: list[str], count: int) -> list[str]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(stop_words="english", token_pattern=WORD)
    try:
        weights = np.ravel(vectorizer.fit_transform(_spaced(texts)).sum(axis=0))
    except ValueError:
        raise InputError(
            "the texts hold no word that could be a keyword; read the events without them"
        ) from None
    return vectorizer.get_feature_names_out()[np.argsort(-weights, kind="stable")[:count]].tolist()


def _counts(texts: Any, words: list[str]) -> np.ndarray:
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer(vocabulary=words, dtype=np.float32, token_pattern=WORD)
    return vectorizer.transform(_spaced(texts)).toarray()
