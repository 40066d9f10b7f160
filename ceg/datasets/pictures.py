"""T-MNIST and T-CIFAR: simulated labels and times, with each label replaced by a picture of it.

Pictures come from an .npz file of the user's, with the arrays x_train, y_train, x_test and y_test.
"""

import os
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from bnphawkes.core import Events, InputError
from bnphawkes.core.arguments import as_choice, as_count, as_generator
from bnphawkes.core.errors import one_line, shown
from ceg.datasets.processes import SelfCorrecting

Source = str | os.PathLike[str]

DIGITS_A_SEQUENCE = 10  # Longer sequences are nearly all nines or zeros.
BASE_RATE, DECAY = 0.1, 0.2

ACTIVITIES = {
    "exercise": ("bicycle", "motorcycle"),
    "food": ("apple", "orange", "pear"),
    "work": ("keyboard",),
    "sleep": ("bed",),
}
TRANSITIONS = np.array([[0.0, 1.0, 0.0], [0.2, 0.0, 0.8], [0.2, 0.3, 0.5]])
SLEEP = 3
MORNING, EVENING, BEDTIME, MIDNIGHT = (6.0 * hour for hour in (8, 21, 23, 24))  # In ten-minute units


def t_mnist(
    path: Source, n_sequences: int = 1000, *, split: str = "train", seed: int | None = None
) -> Events:
    """Ten digits at self-exciting times: two of 0 or 1, then each the sum of the two before, at most 9.

    The images are the `features`. The digits are in `extra["label"]`, which no model sees.
    """
    rng, count = as_generator(seed), as_count(n_sequences, "n_sequences")
    images, labels = labelled_images(path, split)
    digits = rng.integers(2, size=(count, DIGITS_A_SEQUENCE))
    for step in range(2, DIGITS_A_SEQUENCE):
        digits[:, step] = np.minimum(digits[:, step - 2 : step].sum(axis=1), 9)
    return Events.from_arrays(
        _excited_times(count, rng).ravel(),
        features=images[_pick(labels, digits.ravel(), [(str(digit),) for digit in range(10)], rng)],
        sequence=np.repeat(np.arange(count), DIGITS_A_SEQUENCE),
        start=0,
        extra={"label": digits.ravel()},
    )


def t_cifar(
    path: Source | None = None, n_sequences: int = 1000, *, split: str = "train", seed: int | None = None
) -> Events:
    """A student's days from 8:00 until sleep, with times in ten-minute units since midnight.

    With a `path`, whose file also holds `class_names`, the images are the `features`, and the activities
    are in `extra["label"]`. Without one, the activities are the `category`.
    """
    rng = as_generator(seed)
    times, activities = zip(*(_day(rng) for _ in range(as_count(n_sequences, "n_sequences"))), strict=True)
    codes = np.concatenate(activities)
    names = np.array(list(ACTIVITIES))[codes]
    marks: dict = {"category": names}
    if path is not None:
        images, labels = labelled_images(path, split, named=True)
        rows = _pick(labels, codes, list(ACTIVITIES.values()), rng)
        marks = {"features": images[rows], "extra": {"label": names}}
    sequence = np.repeat(np.arange(len(times)), [len(day) for day in times])
    return Events.from_arrays(np.concatenate(times), sequence=sequence, start=MORNING, **marks)


def labelled_images(path: Source, split: str, *, named: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The images of a split, and their labels as text. If `named`, labels index the file's `class_names`."""
    as_choice(split, "split", ("train", "test"))
    try:
        with Path(path).expanduser().open("rb") as raw, np.lib.npyio.NpzFile(raw) as file:
            images, labels = file[f"x_{split}"], file[f"y_{split}"].ravel()
            labels = file["class_names"][labels] if named else labels
    except (OSError, LookupError, ValueError, BadZipFile) as error:
        raise InputError(f"cannot read images from {path}: {one_line(error)}") from None
    if images.ndim not in (3, 4) or len(images) != len(labels):
        raise InputError(f"{path} has {len(labels):,} labels for images shaped {images.shape}")
    return images, labels.astype(str)


def _pick(labels: np.ndarray, codes: np.ndarray, groups: list, rng: np.random.Generator) -> np.ndarray:
    """For each code, a random row whose label is in that code's group."""
    rows = np.empty(len(codes), np.int64)
    for code in np.unique(codes):
        choices = np.flatnonzero(np.isin(labels, groups[code]))
        if not len(choices):
            raise InputError(f"no image is labelled {' or '.join(map(shown, groups[code]))}")
        rows[codes == code] = rng.choice(choices, (codes == code).sum())
    return rows


def _excited_times(count: int, rng: np.random.Generator) -> np.ndarray:
    """A fixed number of Hawkes events has no horizon to thin to, so base rate and excitation race."""
    gaps, excitation = np.empty((count, DIGITS_A_SEQUENCE)), np.zeros(count)
    for step in range(DIGITS_A_SEQUENCE):
        with np.errstate(divide="ignore"):
            share = np.minimum(rng.exponential(size=count) * DECAY / excitation, 1.0)
            gaps[:, step] = np.minimum(rng.exponential(1 / BASE_RATE, count), -np.log1p(-share) / DECAY)
        excitation = excitation * np.exp(-DECAY * gaps[:, step]) + DECAY
    return gaps.cumsum(axis=1)


def _day(rng: np.random.Generator) -> tuple[np.ndarray, list[int]]:
    """A day on which the student is still awake at midnight is drawn again."""
    while True:
        times = MORNING + SelfCorrecting(0.1, 0.5).times(MIDNIGHT - MORNING, rng)
        asleep = rng.random(len(times)) < (times - EVENING) / (BEDTIME - EVENING)
        if asleep.any():
            break
    activities = [int(rng.integers(SLEEP))]
    while len(activities) < asleep.argmax():
        activities.append(int(rng.choice(SLEEP, p=TRANSITIONS[activities[-1]])))
    return times[: len(activities) + 1], [*activities, SLEEP]
