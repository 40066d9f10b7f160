"""An activity fit's draws, and the summaries made from them."""

from bnphawkes.posterior.patterns import Patterns

__all__ = ["Patterns"]
