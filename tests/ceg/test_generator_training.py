"""The training loop: what it learns, what it keeps and what it refuses."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from generator_cases import marked_events
from torch import nn

import ceg
from bnphawkes.core.saving import read_archive, write_archive
from ceg.datasets import SelfCorrecting, SelfExciting
from ceg.storage import KIND

EVENTS = marked_events()


class Counts(ceg.marks.Mark):
    """A user's own mark: whole numbers."""

    role, width = "features", 1

    def encode(self, events, training):
        return events.features[:, 0]

    def restore(self, values):
        return {"features": values[:, None].astype(float), "feature_names": ("count",)}

    def build(self, features, latent):
        self.log_rate = nn.Linear(features, 1)

    def embed(self, value, past):
        return value.log1p()[:, None]

    def decode(self, context):
        return dist.Poisson(self.log_rate(context.features)[:, 0].exp())


@pytest.mark.parametrize("process", [SelfExciting(0.5, 1.0, 60.0, 0.7), SelfCorrecting(horizon=80.0)])
def test_it_comes_close_to_the_true_model(process):
    model, test = ceg.fit(process.simulate(150, seed=0), epochs=10, seed=0), process.simulate(60, seed=1)
    rate = len(test) / (test.end - test.start).sum()
    assert process.log_likelihood(test) - (np.log(rate) - 1) > 0.1
    assert -0.02 < (model.score(test) - process.score(test)).mean() < 0.005
    assert len(model.generate(300, seed=0)) / 300 == pytest.approx(len(test) / 60, rel=0.15)
    assert (model.training_log["kl"] >= 0).all()


def test_marks_are_learned_from_the_past_and_from_each_other():
    rng = np.random.default_rng(0)
    sequence = np.repeat(np.arange(60), 15)
    places = rng.uniform(-1, 1, (60, 2))[sequence] + rng.normal(0, 0.01, (900, 2))
    side = np.where(places[:, 0] > 0, "east", "west")
    events = ceg.Events.from_arrays(
        rng.uniform(0, 1, 900), sequence=sequence, features=places, category=side, start=0, end=1
    )
    made = ceg.fit(events, epochs=10, seed=0).generate(100, n_events=8, seed=0)
    assert np.median(np.abs(np.diff(made.features[:, 0]))) < 0.05
    assert np.mean((made.features[:, 0] > 0) == (made.category == "east")) > 0.9
    assert (made.features >= places.min(axis=0)).all()
    assert (made.features <= places.max(axis=0)).all()


def test_it_learns_when_a_sequence_ends():
    rng = np.random.default_rng(0)
    rows = [(k, name) for k in range(150) for name in ["work"] * rng.integers(2, 9) + ["sleep"]]
    sequence, category = zip(*rows, strict=True)
    events = ceg.Events.from_arrays(
        rng.exponential(size=len(rows)).cumsum(), sequence=sequence, category=category
    )
    model = ceg.fit(events, epochs=15, seed=0)
    days = model.generate(200, seed=0).to_frame().groupby("sequence")["category"]
    assert (days.last() == "sleep").mean() > 0.9
    assert len(model.generate(5, n_events=30, seed=0)) == 150

    asleep = events.only_sequences(np.arange(150) == 0)
    awake = ceg.Events.from_arrays(asleep.time[:2], category=asleep.category[:2])
    assert model.predict_next(asleep)["p_none"].item() > 0.9
    assert model.predict_next(awake)["p_none"].item() < 0.1
    assert model.predict_next(asleep, ends=False)["p_none"].item() < 0.1
    for length in ({}, {"horizon": 20}):
        assert len(set(model.generate(200, history=asleep, seed=0, **length).sequence)) < 20
    later = asleep.time[-1] + np.array([0.5, 1, 2])
    assert (model.intensity(asleep, later) < 0.1 * model.intensity(asleep, later, ends=False)).all()


def test_it_sees_the_clock():
    rng = np.random.default_rng(0)
    days = rng.integers(40, size=1200) + rng.uniform(9, 17, 1200) / 24
    events = ceg.Events.from_arrays(np.datetime64("2024-01-01") + (days * 86_400e6).astype("timedelta64[us]"))
    made = ceg.fit(events, epochs=25, seed=0).generate(10, horizon=np.timedelta64(20, "D"), seed=0)
    assert made.to_frame()["time"].dt.hour.between(9, 16).mean() > 0.85


def test_a_users_own_mark(tmp_path):
    rng = np.random.default_rng(0)
    events = ceg.Events.from_arrays(
        rng.uniform(0, 50, 3000), features=rng.poisson(4, 3000), feature_names="count"
    )
    ceg.fit(events, marks=Counts(), epochs=6, seed=0).save(tmp_path / "model")
    counts = (
        ceg.load(tmp_path / "model", classes=[Counts]).generate(20, n_events=100, seed=0).to_frame()["count"]
    )
    assert (counts == counts.round()).all()
    assert counts.mean() == pytest.approx(4, abs=0.5)


def test_fits_in_threads_keep_their_seeds():
    def score(seed):
        return ceg.fit(EVENTS, "rmtpp", epochs=2, seed=seed).log_likelihood(EVENTS)

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(score, range(3))) == pytest.approx(list(map(score, range(3))))


def test_fits_leave_each_other_and_the_global_state_alone(tmp_path):
    def state():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002

    before, names, blank = state(), set(pyro.get_param_store()), ceg.CVAE()
    first = ceg.fit(EVENTS, blank, epochs=2, seed=0)
    score = first.log_likelihood(EVENTS)
    other, again = (ceg.fit(EVENTS, blank, epochs=2, seed=seed) for seed in (1, 0))
    first.save(tmp_path / "model")
    loaded = ceg.load(tmp_path / "model")
    assert loaded.generate(3, seed=0).to_frame().equals(first.generate(3, seed=0).to_frame())
    assert [model.log_likelihood(EVENTS) for model in (first, again, loaded)] == [score] * 3
    assert other.log_likelihood(EVENTS) != score
    assert (state(), set(pyro.get_param_store()), blank.facts) == (before, names, {})


def test_training_stops_early_and_the_checkpoint_is_the_model(tmp_path):
    model = ceg.fit(EVENTS, marks=[], patience=2, checkpoint=tmp_path / "best", seed=0)
    assert model.training_log["validation"].idxmax() < len(model.training_log) < 50
    assert ceg.load(tmp_path / "best").log_likelihood(EVENTS) == model.log_likelihood(EVENTS)


@pytest.mark.parametrize(("fault", "message"), [(np.nan, "diverged"), (KeyboardInterrupt, "interrupted")])
def test_a_run_that_goes_wrong_keeps_its_best_checkpoint(fault, message, monkeypatch):
    sound, loss = ceg.fit(EVENTS, marks=[], epochs=2, seed=0), ceg.CVAE.loss

    def faulty(model, batch):
        if len(model.facts["log"]) < 2:
            return loss(model, batch)
        if fault is KeyboardInterrupt:
            raise fault
        return loss(model, batch) * fault

    monkeypatch.setattr(ceg.CVAE, "loss", faulty)
    with pytest.warns(RuntimeWarning, match=message):
        model = ceg.fit(EVENTS, marks=[], seed=0)
    assert model.log_likelihood(EVENTS) == sound.log_likelihood(EVENTS)


def test_progress_shows_the_kl(capsys):
    ceg.fit(EVENTS, marks=[], epochs=1, progress=True)
    assert "kl" in capsys.readouterr().err


def test_a_file_cannot_make_loading_import_anything(tmp_path):
    ceg.fit(EVENTS, marks=[], epochs=1).save(tmp_path / "model")
    meta, arrays = read_archive(tmp_path / "model", KIND)
    write_archive(tmp_path / "other", KIND, {"model": meta["model"] | {"part": "this:Zen"}}, arrays)
    with pytest.raises(ceg.InputError, match="pass it to load"):
        ceg.load(tmp_path / "other")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": "lsmt"}, "did you mean 'lstm'"),
        ({"learner": "gan"}, "learner must be one of"),
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"hidden": 0}, "hidden must be a whole number"),
        ({"learning_rate": -1}, "learning_rate must be"),
        ({"device": "abacus"}, "device='abacus' cannot be used"),
        ({"marks": "category"}, "marks must be a Mark"),
        ({"marks": ceg.marks.Categories("user")}, "read with user="),
        ({"marks": ceg.marks.Vectors(low=0)}, "outside low and high"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(ceg.InputError, match=message):
        ceg.fit(EVENTS, **settings)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("encoder", ["lstm", "gru", "transformer"])
def test_a_gpu_trains_scores_and_generates(encoder, tmp_path):
    events, before = marked_events(end=None), torch.cuda.get_rng_state()
    model = ceg.fit(events, encoder=encoder, latent=0, epochs=2, device="cuda", checkpoint=tmp_path / "model")
    assert ceg.load(tmp_path / "model").log_likelihood(events) == pytest.approx(
        model.log_likelihood(events), abs=2e-3
    )
    model = ceg.fit(EVENTS, encoder=encoder, epochs=2, device="cuda", seed=0)
    first, second = (model.generate(2, history=EVENTS, horizon=3, seed=0).to_frame() for _ in range(2))
    assert first.equals(second)
    assert np.isfinite([model.log_likelihood(EVENTS), *model.intensity(EVENTS, [1, 2], sequence=0)]).all()
    assert len(model.predict_next(EVENTS, samples=10)) == 12
    assert torch.equal(torch.cuda.get_rng_state(), before)
