"""The three-dimensional data, T-MNIST and T-CIFAR follow their stated rules."""

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.stats import kstest

import ceg
from ceg.datasets import RandomGenerator, SelfExciting, t_cifar, t_mnist
from ceg.datasets.pictures import ACTIVITIES, TRANSITIONS

CLASSES = sorted(name for names in ACTIVITIES.values() for name in names)


def picture_file(folder, classes, **more):
    """A picture is filled with its label, plus 100 in the test split."""
    labels = np.arange(classes, dtype=np.uint8).repeat(2)
    images = np.broadcast_to(labels[:, None, None], (len(labels), 2, 2))
    np.savez(
        folder / "pictures.npz", x_train=images, y_train=labels, x_test=images + 100, y_test=labels, **more
    )
    return folder / "pictures.npz"


def after_two_events(gaps, places, end):
    """For each gap and place, a sequence in which that event follows the same two."""
    count = len(gaps)
    times = np.column_stack([np.full(count, 0.4), np.full(count, 1.0), 1.0 + gaps])
    features = np.concatenate([np.tile([[0.5, -0.3], [0.1, 0.8]], (count, 1, 1)), places[:, None]], axis=1)
    return ceg.Events.from_arrays(
        times.ravel(), features=features.reshape(-1, 2), sequence=np.arange(3 * count) // 3, start=0, end=end
    )


def test_the_random_generators_likelihood_is_a_density_with_its_survival():
    truth, gaps = RandomGenerator(), np.geomspace(1e-4, 2.0, 1500)
    times = truth.score(after_two_events(gaps, np.zeros((len(gaps), 2)), 3.0))
    quiet = truth.score(after_two_events(gaps[:1], np.zeros((1, 2)), 3.0).take([0, 1])).survival[0]
    assert trapezoid(np.exp(times.time[2::3]), gaps) + np.exp(quiet) == pytest.approx(1.0, abs=1e-4)
    grid = np.mgrid[-5:5:0.125, -5:5:0.125].reshape(2, -1).T
    places = truth.score(after_two_events(np.ones(len(grid)), grid, 3.0)).marks[2::3]
    assert np.exp(places).sum() * 0.125**2 == pytest.approx(1.0, abs=1e-4)


def test_the_random_generator_draws_from_its_likelihood():
    """Under the law that events were drawn from, another law's likelihood ratio has mean one."""
    truth, near = RandomGenerator(horizon=5.0), RandomGenerator(horizon=5.0)
    near.writing = 0.9 * near.writing
    events = truth.simulate(4000, seed=0)
    ratio = np.exp((near.score(events) - truth.score(events)).blocks()["total"])
    assert abs(ratio.mean() - 1.0) < 4.5 * ratio.sem() < 0.05
    assert np.log(ratio).mean() < 0.0


def test_digits_add_up_and_their_times_are_self_exciting(tmp_path):
    events = t_mnist(picture_file(tmp_path, 10), 400, split="test", seed=0)
    digits = events.extra["label"].to_numpy().reshape(400, 10)
    assert {tuple(pair) for pair in digits[:, :2]} == {(0, 0), (0, 1), (1, 0), (1, 1)}
    assert (digits[:, 2:] == np.minimum(digits[:, :-2] + digits[:, 1:-1], 9)).all()
    assert (events.features[:, 0, 0] == 100 + digits.ravel()).all()
    assert events.roles == ("features",)
    assert kstest(SelfExciting(0.1, 0.2).residuals(events), "expon").pvalue > 1e-3


def test_days_follow_the_matrix_and_end_in_their_only_sleep():
    days = t_cifar(None, 600, seed=0)
    codes = np.array([list(ACTIVITIES).index(name) for name in days.category])
    last = np.diff(days.sequence, append=-1) != 0
    assert ((codes == 3) == last).all()
    assert days.time.min() > 48 and days.time[last].min() > 126
    assert days.time[~last].max() < 138 and days.time.max() <= 144
    early = ~last[:-1] & (days.time[1:] < 126)
    counts = np.histogram2d(codes[:-1][early], codes[1:][early], [np.arange(4) - 0.5] * 2)[0]
    assert np.allclose(counts / counts.sum(axis=1, keepdims=True), TRANSITIONS, atol=0.03)


def test_pictures_show_their_activity(tmp_path):
    days = t_cifar(picture_file(tmp_path, 7, class_names=CLASSES), 10, seed=0)
    shown = np.array(CLASSES)[days.features[:, 0, 0].astype(int)]
    assert all(name in ACTIVITIES[label] for name, label in zip(shown, days.extra["label"], strict=True))
    assert set(shown) == set(CLASSES)


def test_an_unusable_picture_file_is_named(tmp_path):
    (tmp_path / "text.npz").write_text("not an archive")
    for path in (tmp_path / "absent.npz", tmp_path / "text.npz", picture_file(tmp_path, 7)):
        with pytest.raises(ceg.InputError, match=f"cannot read images from .*{path.name}"):
            t_cifar(path, 2)
    with pytest.raises(ceg.InputError, match="no image is labelled '8'"):
        t_mnist(picture_file(tmp_path, 7), 20, seed=0)
