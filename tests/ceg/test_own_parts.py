"""A user's encoder, mark and baselines, written against public names alone, work everywhere."""

from dataclasses import dataclass

import numpy as np
import pyro.distributions as dist
import pytest
import torch
from generator_cases import ALARM, marked_events
from scipy.stats import kstest
from torch import nn

import ceg

EVENTS = marked_events()


class Leaky(ceg.encoders.Encoder):
    def build(self, inputs, hidden):
        self.read = nn.Linear(inputs, hidden)

    def forward(self, events, state):
        levels = [0.0 if state is None else state[0]]
        for event in self.read(events).tanh().unbind(1):
            levels.append((levels[-1] + event) / 2)
        return torch.stack(levels[1:], 1), (levels[-1],)


class Gaussian(ceg.marks.Mark):
    role, width = "features", 2

    def learn(self, events):
        return {"mean": events.features.mean(axis=0), "names": list(events.feature_names)}

    def encode(self, events, training):
        return events.features - self.facts["mean"]

    def restore(self, values):
        return {"features": values + self.facts["mean"], "feature_names": tuple(self.facts["names"])}

    def build(self, features, latent):
        self.centre = nn.Linear(features, self.width)

    def embed(self, value, past):
        return value.tanh()

    def decode(self, context):
        return dist.Normal(self.centre(context.features), 20.0).to_event(1)


class Lomax(ceg.baselines.Triggering):
    def choose_marks(self, events):
        return []

    def build(self):
        super().build()
        self.log_weight = nn.Parameter(torch.tensor(-1.0))

    def rates(self, traits, lag):
        return self.log_weight.exp() / (1 + lag) ** 2

    def mass(self, traits, lag):
        return self.log_weight.exp() * lag / (1 + lag)


class Ramp(ceg.baselines.Recurrent):
    def build(self):
        super().build()
        self.level = nn.Linear(self.hidden, 1)

    def law(self, state):
        return Rising(self, self.level(state.output)[:, 0])


@dataclass
class Rising(ceg.baselines.Numerical):
    model: Ramp
    level: torch.Tensor

    def rate(self, lag):
        return nn.functional.softplus(self.level + lag)


MODELS = {
    "cvae": ceg.CVAE(Gaussian(), Leaky()),
    "kde": ceg.KDE(Gaussian(), Leaky()),
    "kernel": Lomax(),
    "recurrent": Ramp(hidden=8),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_is_fitted_saved_sampled_and_compared(name, tmp_path):
    model = ceg.fit(EVENTS, MODELS[name], epochs=2, seed=0, checkpoint=tmp_path / "checkpoint")
    model.save(tmp_path / "model")
    loaded = ceg.load(tmp_path / "model", classes=[Leaky, Gaussian, Lomax, Ramp])
    assert loaded.log_likelihood(EVENTS) == model.log_likelihood(EVENTS)
    assert kstest(loaded.residuals(loaded.generate(60, n_events=20, seed=0)), "expon").pvalue > ALARM
    assert (loaded.predict_next(EVENTS, samples=20)["time"] > 10).all()
    table = ceg.compare(EVENTS, {"mine": MODELS[name], "flat": "poisson"}, epochs=1)
    assert np.isfinite(table["score"]).all()


def test_a_wrong_ceiling_is_named(monkeypatch):
    model = ceg.fit(EVENTS, Ramp(hidden=8), epochs=1, seed=0)
    monkeypatch.setattr(Rising, "ceiling", lambda law, early, late: law.rate(early))
    with pytest.raises(ceg.InputError, match="exceeds its bound"):
        model.generate(5, n_events=5, seed=0)
