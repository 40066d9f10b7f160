"""Small data and models for the generator's tests. Each statistical test has a false-alarm rate of ALARM."""

import numpy as np
import torch

import ceg
from bnphawkes.core.seeding import seeded_torch
from ceg.fitting import prepare
from ceg.records import arrange

ALARM = 1e-4


def marked_events(n_sequences=12, length=15, seed=0, **window):
    """Poisson times on [0, 10], with two features and a category."""
    rng, n = np.random.default_rng(seed), n_sequences * length
    return ceg.Events.from_arrays(
        rng.uniform(0, 10, n),
        sequence=rng.integers(n_sequences, size=n),
        features=rng.normal([5, -300], [0.5, 40], (n, 2)),
        feature_names=["x", "y"],
        category=rng.choice(["a", "b", "=1+1"], n),
        **({"start": 0, "end": 10} | window),
    )


def scrambled(model, events, spread=0.15):
    """A model with random weights, in which the history and the latent matter. It takes no training."""
    rng, cpu = np.random.default_rng(0), torch.device("cpu")
    with seeded_torch(rng, cpu), torch.no_grad():
        prepare(model, arrange(events, rng), cpu)
        for weight in model.parameters():
            weight += spread * torch.randn_like(weight)
    return model.eval()
