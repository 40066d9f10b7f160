"""Saving and loading posteriors."""

import numpy as np
import pandas as pd
import pytest
from cases import CASES
from user_priors import Counts, Recency, Sticky

import bnphawkes as bh
from bnphawkes.core.saving import read_archive, write_archive
from bnphawkes.saving.parts import KIND


def assert_same(post, loaded, later):
    assert repr(loaded.model) == repr(post.model) and loaded.log_evidence == post.log_evidence
    np.testing.assert_array_equal(loaded.labels, post.labels)
    np.testing.assert_array_equal(loaded.score(later, starts=1), post.score(later, starts=1))
    for table in ("patterns", "changes", "hyperparameters"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(post, table))
    pd.testing.assert_frame_equal(loaded.events.to_frame(), post.events.to_frame())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.bnph"


@pytest.mark.parametrize("name", [name for name in CASES if "sequences" not in name])
def test_every_model_round_trips(name, path):
    case = CASES[name]
    early, later = case.events.split(at=3.0)
    post = bh.fit(case.model, early, draws=2)
    post.save(path)
    own = {Recency: Recency(), Sticky: Sticky()}.get(type(case.model.prior))
    assert_same(post, bh.load(path, prior=own), later)


def test_a_loaded_posterior_updates_like_the_original(path):
    drawn = bh.HawkesMixture().simulate(500, users=30, seed=0, words=300, text_length=5)
    time = pd.Timestamp("2024-03-01", tz="Europe/Paris") + pd.to_timedelta(drawn.time / 5, "D").round("min")
    rest = bh.Events.from_arrays(time, user=drawn.user, text=drawn.text, extra=drawn.extra)
    first, rest = rest.split(0.4)
    post = bh.fit(bh.HawkesMixture(), first, draws=2)
    for share in (0.95, 0.99, 0.5, 0.9):
        post.save(path)
        part, rest = rest.split(share)
        assert_same(post.update(part), bh.load(path).update(part), rest)
    post.save(path)
    assert_same(post, bh.load(path), rest)


def test_a_users_own_parts_must_be_passed(path):
    events = bh.Events.from_arrays([1.0, 2.0, 2.5, 4.0], features=[0, 3, 4, 1], category=list("xyyx"))
    early, later = events.split(at=3.0)
    post = bh.fit(bh.HawkesMixture(Sticky(2.0), marks=Counts(3.0) * bh.marks.Categories()), early, draws=2)
    post.save(path)
    with pytest.raises(bh.InputError, match=r"'Sticky', which is not built in.*prior="):
        bh.load(path, prior=Recency(), marks=Counts())
    with pytest.raises(bh.InputError, match=r"'Counts', which is not built in.*marks="):
        bh.load(path, prior=Sticky())
    with pytest.raises(bh.InputError, match="must be an instance"):
        bh.load(path, prior=Sticky)
    with pytest.raises(bh.InputError, match="was saved with the settings"):
        bh.load(path, prior=type("Sticky", (Recency,), {})(), marks=Counts())
    assert_same(post, bh.load(path, prior=Sticky(), marks=Counts()), later)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda meta, arrays: meta["options"].update(record="Unknown"),
        lambda meta, arrays: meta.pop("feed"),
        lambda meta, arrays: arrays["stream.items.token"].fill(99),
        lambda meta, arrays: arrays["runs.0.draws.0.cause"].fill(9),
        lambda meta, arrays: arrays.update({"stream.time": np.zeros(2)}),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(spoil, path):
    bh.fit(CASES["crp"].model, CASES["crp"].events, draws=1).save(path)
    meta, arrays = read_archive(path, KIND)
    spoil(meta, arrays)
    write_archive(path, KIND, meta, arrays)
    with pytest.raises(bh.InputError, match="damaged"):
        bh.load(path)
