"""The plain Hawkes process, with known parameters and any number of nodes.

Node i has the intensity λ_i(t) = μ_i + Σ_{events (s, k), s < t} Σ_j w_ikj β_j exp(-β_j (t - s)).
"""

from bnphawkes.core.hawkes.likelihood import hawkes_log_likelihood
from bnphawkes.core.hawkes.simulation import simulate_hawkes

__all__ = ["hawkes_log_likelihood", "simulate_hawkes"]
