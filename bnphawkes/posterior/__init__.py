"""What a fit returns, and the summaries made from its draws."""

from bnphawkes.posterior.posterior import Posterior

__all__ = ["Posterior"]
