"""Text and image marks, alone and in mixtures."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from sklearn.feature_extraction.text import TfidfVectorizer

import ceg
from ceg.marks import Images, Text
from ceg.marks.text import KeywordCounts

PHRASES = {"west": ["stolen car car", "broken window"], "east": ["lost dog", "loud party in the night"]}


def reports(count=600):
    rng = np.random.default_rng(0)
    x = rng.normal(size=count)
    text = [rng.choice(PHRASES["west" if place < 0 else "east"]) for place in x]
    text[3] = ""
    return ceg.Events.from_arrays(rng.exponential(size=count).cumsum(), features=x, text=text)


def bars(shape, count=60, **marks):
    """In each sequence the lit half alternates, and its brightness is random."""
    rng = np.random.default_rng(0)
    top = (np.arange(6) + rng.integers(2, size=(count, 1))).ravel() % 2 == 0
    images = np.full((len(top), *shape), 10.0)
    for image, upper in zip(images, top, strict=True):
        image[slice(4) if upper else slice(4, None)] = rng.integers(130, 250)
    times = rng.exponential(size=(count, 6)).cumsum(axis=1).ravel()
    return ceg.Events.from_arrays(times, features=images, sequence=np.arange(len(top)) // 6, start=0, **marks)


@pytest.fixture(scope="module")
def writer():
    return ceg.fit(reports(), seed=0, epochs=8, marks=[ceg.marks.Vectors(memory=2), Text()])


def test_keyword_counts_sum_to_one_and_draws_follow_them():
    logits = torch.tensor([[2.0, -1.0], [-2.0, 0.5]])
    law = KeywordCounts(torch.tensor([[0.3, -0.2]]), logits, torch.tensor([0.2, 0.4]))
    chances = (
        law.log_prob(torch.tensor(list(product(range(25), repeat=2))).float()).exp().view(25, 25).numpy()
    )
    assert chances.sum() == pytest.approx(1.0, abs=1e-5)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        drawn = law.sample((5000,))[:, 0].numpy()
    seen = np.histogram2d(*drawn.T, [np.arange(4) - 0.5] * 2)[0].ravel()
    assert (
        chisquare(seen, chances[:3, :3].ravel() / chances[:3, :3].sum(dtype=float) * seen.sum()).pvalue > 1e-3
    )


def test_vectors_are_those_of_scikit_learn(writer):
    events, mark = reports(), writer.marks[1]
    reference = TfidfVectorizer(vocabulary=mark.facts["words"]).fit(events.text[events.text != ""])
    assert "the" not in mark.facts["words"]
    assert np.allclose(mark.tfidf(events), reference.transform(events.text).toarray(), atol=1e-6)


def test_generated_texts_are_whole_phrases_that_suit_their_place(writer):
    generated = writer.generate(20, n_events=50, seed=0)
    vectors = writer.marks[1].tfidf(generated)
    assert (vectors.to_numpy() >= 0).all()
    assert np.allclose(np.linalg.norm(vectors, axis=1), generated.text != "")
    assert ((vectors["stolen"] > 0) == (vectors["car"] > 0)).mean() > 0.97
    western = vectors["car"] + vectors["window"] > 0
    assert (western == (generated.features[:, 0] < 0)).mean() > 0.8


def test_an_empty_text_adds_nothing_and_unknown_words_are_scored():
    events = ceg.Events.from_arrays(np.arange(1.0, 21.0) ** 1.5, text=["Red fox", "blue"] * 10, start=0)
    model = ceg.fit(events, seed=0, epochs=1, latent=0, marks=Text(["RED", "blue"]))
    scores = model.score(ceg.Events.from_arrays([1.0, 2.5, 7.0], text=["red", " ", "zebra"], start=0)).marks
    assert scores[1] == pytest.approx(0.0, abs=1e-5)
    assert -np.inf < scores[2] < scores[0] < 0.0


def test_images_follow_their_history_and_the_latent_varies_them():
    events = bars((8, 8))
    model = ceg.fit(events, seed=0, epochs=30, marks=Images(channels=4, noise=0.15))
    history = ceg.Events.from_arrays(events.time[:1], features=events.features[:1], start=0)
    images = model.generate(100, history=history, n_events=3, seed=0).features.reshape(100, 3, 2, 32)
    top = images[:, :, 0].mean(-1) > images[:, :, 1].mean(-1)
    began_top = events.features[0, 0, 0] > 10
    assert (top == [not began_top, began_top, not began_top]).mean() > 0.9
    assert images.mean(-1).max(-1).std() > 15
    assert model.training_log["kl"].iloc[-1] > 0.1


@pytest.mark.parametrize(("shape", "learner"), [((9, 5), "cvae"), ((17, 10, 3), "cvae"), ((6, 6, 1), "kde")])
def test_a_mixture_keeps_its_support_and_survives_saving(shape, learner, tmp_path):
    events = bars(shape, 10, category=["a", "b", None] * 20, text=["red fox", "", "blue"] * 20)
    events.features[7] = np.nan
    model = ceg.fit(events, learner, seed=0, epochs=1)
    model.save(tmp_path / "model")
    first, again = (each.generate(3, n_events=4, seed=0) for each in (model, ceg.load(tmp_path / "model")))
    assert first.features.shape == (12, *shape)
    assert np.isin(first.features, np.arange(10, np.nanmax(events.features) + 1)).all()
    assert set(first.category) <= {"a", "b"}
    assert set(" ".join(first.text).split()) <= {"red", "fox", "blue"}
    assert np.array_equal(first.features, again.features)
    assert list(first.text) == list(again.text)
    assert np.isfinite(model.log_likelihood(events))
    assert model.predict_next(events, samples=5)["features"].iloc[0].shape == shape


def test_an_images_density_is_in_the_pixels_units():
    events = bars((4, 4), 10)
    doubled = ceg.Events.from_arrays(
        events.time, features=2 * events.features, sequence=events.sequence, start=0
    )
    one, two = (ceg.fit(each, seed=0, epochs=1).log_likelihood(each) for each in (events, doubled))
    assert one - two == pytest.approx(16 * np.log(2), abs=1e-2)


@pytest.mark.parametrize(
    ("marks", "mark", "message"),
    [
        ({"text": [""] * 9}, Text, "text is empty"),
        ({"text": ["the"] * 9}, Text, "no word"),
        ({"text": ["fox"] * 9}, lambda: Text(["red fox"]), "'red fox' is not one word"),
        ({"text": ["fox"] * 9}, lambda: Text("fox"), "keywords must be"),
        ({"features": np.ones((9, 3))}, Images, "must be shaped"),
        ({"features": np.full((9, 2, 2), np.nan)}, Images, "missing pixel"),
    ],
)
def test_marks_that_cannot_be_learned_are_refused(marks, mark, message):
    with pytest.raises(ceg.InputError, match=message):
        ceg.fit(ceg.Events.from_arrays(np.arange(9.0) ** 1.5, **marks), marks=mark())


def test_the_latent_of_colour_images_does_not_collapse():
    rng, n = np.random.default_rng(0), 1500
    pixels = 0.6 * rng.random((n, 1, 1, 3)) + 0.4 * rng.random((n, 32, 32, 3))
    events = ceg.Events.from_arrays(
        rng.random(n), features=pixels, sequence=rng.integers(100, size=n), start=0, end=1
    )
    assert ceg.fit(events, seed=0, epochs=2).training_log["kl"].iloc[-1] > 1.0
