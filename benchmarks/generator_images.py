"""T-MNIST and T-CIFAR: whether generated images follow the rules, as read by a separate classifier.

python benchmarks/generator_images.py mnist mnist.npz [--latent 0] [--device cuda] [--plot strips.png]
python benchmarks/generator_images.py cifar [cifar100_7classes.npz]     # with no file, category marks
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

import ceg
from bnphawkes.core.figures import render
from ceg.datasets.pictures import ACTIVITIES, EVENING, SLEEP, TRANSITIONS, labelled_images

STEPS = 6
CLASSIFIER_STEPS = 1500
Classifier = Callable[[np.ndarray], np.ndarray]


def train_classifier(images: np.ndarray, labels: np.ndarray, device: str) -> Classifier:
    def tensor(pixels: np.ndarray) -> torch.Tensor:
        scaled = torch.tensor(pixels / 255.0, dtype=torch.float32, device=device)
        return scaled[:, None] if pixels.ndim == 3 else scaled.movedim(-1, 1)

    torch.manual_seed(0)
    inputs, targets, network = tensor(images), torch.tensor(labels, device=device), nn.Sequential()
    for depth in (16, 32, 64):
        network.extend([nn.LazyConv2d(depth, 3, 2, 1), nn.BatchNorm2d(depth), nn.ReLU()])
    network.extend([nn.Flatten(), nn.Dropout(0.2), nn.LazyLinear(int(labels.max()) + 1)])
    network.to(device)(inputs[:2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=CLASSIFIER_STEPS)
    for rows in torch.randint(len(inputs), (CLASSIFIER_STEPS, 128)):
        shifted = inputs[rows].roll(torch.randint(-1, 2, (2,)).tolist(), (2, 3))
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(shifted), targets[rows]).backward()
        optimiser.step()
        schedule.step()
    network.eval().requires_grad_(False)
    return lambda pixels: torch.cat([network(x).argmax(-1) for x in tensor(pixels).split(512)]).cpu().numpy()


def classifier_for(path: str, code: Callable[[str], int], named: bool, device: str) -> Classifier:
    train, test = (labelled_images(path, split, named=named) for split in ("train", "test"))
    classify = train_classifier(train[0], np.vectorize(code)(train[1]), device)
    print(f"classifier's test accuracy: {(classify(test[0]) == np.vectorize(code)(test[1])).mean():.4f}")
    return classify


def fitted(events: ceg.Events, options: argparse.Namespace) -> ceg.EventModel:
    if options.model:
        return ceg.load(options.model, options.device)
    names = ("latent", "epochs", "batch_size", "learning_rate", "time_limit", "seed", "device")
    model = ceg.fit(
        events, **{name: vars(options)[name] for name in names if vars(options)[name] is not None}
    )
    print(events, model.training_log.tail(1).round(2).to_string(), sep="\n")
    return model


def variety(images: np.ndarray, digits: np.ndarray) -> float:
    """The root mean square distance of a pixel from its mean over images of the same digit."""
    return float(np.mean([images[digits == digit].var(axis=0).mean() ** 0.5 for digit in np.unique(digits)]))


def mnist(options: argparse.Namespace) -> dict[str, ceg.Events]:
    model = fitted(ceg.datasets.t_mnist(options.path, options.sequences, seed=0), options)
    classify = classifier_for(options.path, int, False, options.device)
    test = ceg.datasets.t_mnist(options.path, 1000, split=options.split, seed=1)
    digits = test.extra["label"].to_numpy().reshape(1000, -1)
    kept = np.flatnonzero(digits[:, :2].any(axis=1))
    rows = np.arange(len(test)).reshape(digits.shape)[kept]

    def part(rows: np.ndarray) -> ceg.Events:
        own = test.take(rows.ravel())
        return ceg.Events.from_arrays(own.time, features=own.features, sequence=own.sequence, start=0)

    history, real = part(rows[:, :2]), part(rows[:, 2 : 2 + STEPS])
    generated = model.generate(history=history, n_events=STEPS, seed=0)
    truth = digits[kept, 2 : 2 + STEPS]
    right = classify(generated.features).reshape(truth.shape) == truth
    print(
        f"true digit in {right.mean():.3f} of {right.size} steps; by position {right.mean(axis=0).round(3)}"
    )
    print(
        "variety: generated {:.1f}, real {:.1f}".format(
            *(variety(e.features, truth.ravel()) for e in (generated, real))
        )
    )
    print(model.score(test))
    return {"real": history.concat(real), "generated": history.concat(generated)}


def report_days(name: str, days: ceg.Events, activities: np.ndarray) -> None:
    """Transitions into events before 21:00. A move into sleep counts against its row."""
    early = (np.diff(days.sequence) == 0) & (days.time[1:] < EVENING)
    counts = np.zeros((SLEEP + 1, SLEEP + 1))
    np.add.at(counts, (activities[:-1][early], activities[1:][early]), 1)
    error = np.abs(counts[:SLEEP, :SLEEP] / counts[:SLEEP].sum(axis=1, keepdims=True).clip(1) - TRANSITIONS)
    asleep = (activities[np.diff(days.sequence, append=-1) != 0] == SLEEP).sum() / len(days.start)
    print(
        f"{name}: transition error at most {error.max():.3f}, mean {error.mean():.3f}; "
        f"{asleep:.3f} of days end in sleep; {len(days) / len(days.start):.1f} events a day"
    )


def cifar(options: argparse.Namespace) -> dict[str, ceg.Events]:
    model = fitted(ceg.datasets.t_cifar(options.path, options.sequences, seed=0), options)
    real = ceg.datasets.t_cifar(options.path, 1000, split=options.split, seed=1)
    sets = {"real": real, "generated": model.generate(1000, seed=0)}
    if options.path is None:
        found = {name: np.vectorize(list(ACTIVITIES).index)(days.category) for name, days in sets.items()}
    else:
        codes = {name: code for code, names in enumerate(ACTIVITIES.values()) for name in names}
        classify = classifier_for(options.path, codes.__getitem__, True, options.device)
        found = {name: classify(days.features) for name, days in sets.items()}
    for name, days in sets.items():
        report_days(name, days, found[name])
    report_days("shuffled", real, np.random.default_rng(0).permutation(found["real"]))
    return sets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["mnist", "cifar"])
    parser.add_argument("path", nargs="?")
    parser.add_argument("--sequences", type=int, default=1000)
    parser.add_argument("--split", default="test", help="'train' leaves the test images out of generation")
    parser.add_argument("--model", help="a saved model to judge, such as one of `ceg reproduce`'s fits")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    for setting, kind in {
        "latent": int,
        "epochs": int,
        "batch-size": int,
        "learning-rate": float,
        "time-limit": float,
    }.items():
        parser.add_argument(f"--{setting}", type=kind)
    options = parser.parse_args()
    sets = {"mnist": mnist, "cifar": cifar}[options.data](options)
    if options.plot:
        ax = (
            ceg.plots.sequences(sets)
            if options.path is None
            else ceg.plots.image_strips(sets, top=5, length=22)
        )
        options.plot.write_bytes(render(ax, "png"))
