"""Priors and marks as a user would write them, from public imports only."""

import math

import numpy as np

from bnphawkes.marks import Conjugate
from bnphawkes.priors import NEW, Gamma, Prior, Setting, offer, patterns


class Recency(Prior):
    """A pattern's weight is Σ exp(-(t - t_i) / memory) over its exogenous events."""

    concentration = Setting(Gamma(1.0, 1.0))
    memory = Setting(Gamma(2.0, 1.0))
    state_size = 1  # log Σ exp(t_i / memory)

    @staticmethod
    def options(room, settings, user, time):
        concentration, memory = settings
        for pattern in patterns(room):
            offer(room, math.exp(room.state[pattern, 0] - time / memory), pattern)
        offer(room, concentration, NEW)

    @staticmethod
    def seat(room, settings, user, time, pattern):
        before, added = room.state[pattern, 0], time / settings[1]
        room.state[pattern, 0] = np.logaddexp(before, added) if room.customers[pattern] > 1 else added
        return before

    @staticmethod
    def unseat(room, settings, user, time, pattern, token):
        room.state[pattern, 0] = token


class Sticky(Prior):
    """The CRP, with `loyalty` added to the pattern of the user's last exogenous event."""

    concentration = Setting(Gamma(1.0, 1.0))
    loyalty = Setting(Gamma(2.0, 1.0))
    user_state_size = 1  # that pattern

    @staticmethod
    def options(room, settings, user, time):
        concentration, loyalty = settings
        for pattern in patterns(room):
            offer(room, room.customers[pattern] + loyalty * (room.user_state[user, 0] == pattern), pattern)
        offer(room, concentration, NEW)

    @staticmethod
    def seat(room, settings, user, time, pattern):
        before = room.user_state[user, 0]
        room.user_state[user, 0] = pattern
        return before

    @staticmethod
    def unseat(room, settings, user, time, pattern, token):
        room.user_state[user, 0] = token


class Counts(Conjugate):
    """One Poisson count an event, its topic's mean being Gamma(shape, rate)."""

    shape = Setting(Gamma(2.0, 1.0))
    rate = Setting(Gamma(2.0, 4.0))

    def statistics(self, values):
        return np.column_stack([np.ones(len(values)), values[:, 0]])

    def log_base(self, values):
        return np.array([-math.lgamma(count + 1) for count in values[:, 0]])

    @staticmethod
    def log_marginal(statistics, settings):
        shape, rate = settings[0] + statistics[1], settings[1] + statistics[0]
        return math.lgamma(shape) - shape * math.log(rate)

    def predictive(self, statistics, settings):
        import pyro.distributions as dist
        import torch

        return dist.GammaPoisson(*torch.tensor(settings + statistics[::-1]))
