"""How long each base rate has been at work.

An account (a user, or everyone under shared excitation) has base intensity μ × cycle(t) × presence(t).
The cycle is common to all accounts, and its integral is the `clock`. An account's presence is constant
between its events. Its exposure, the integral of both, is what stands for time in the conjugate update.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Exposure:
    clock: np.ndarray  # [event] the integral of the cycle up to it
    pace: np.ndarray  # [event] its account's base intensity at its time, in units of μ
    presence: np.ndarray  # [event] its account's presence from then until that account's next event
    first_presence: np.ndarray  # [account] its presence before its first event
    end: float  # the clock at the end of the stream

    def last_presence(self, account: np.ndarray) -> np.ndarray:
        """[account] its presence at the end of the stream, which later data starts from."""
        last = np.full(len(self.first_presence), -1)
        np.maximum.at(last, account, np.arange(len(account)))
        return np.where(last < 0, self.first_presence, self.presence[last])

    def totals(self, account: np.ndarray) -> np.ndarray:
        """[account] exposure over the whole stream."""
        order = np.argsort(account, kind="stable")
        changes = np.diff(self.presence[order], prepend=0.0)
        first = np.flatnonzero(np.diff(account[order], prepend=-1))
        changes[first] = self.presence[order[first]] - self.first_presence[account[order[first]]]
        since = np.bincount(
            account[order], changes * (self.end - self.clock[order]), len(self.first_presence)
        )
        return self.first_presence * self.end + since


def constant(time: np.ndarray, end: float, n_accounts: int) -> Exposure:
    """Every account is present throughout, and the clock is time itself."""
    return Exposure(time, np.ones(len(time)), np.ones(len(time)), np.ones(n_accounts), end)
