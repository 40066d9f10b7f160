"""What happens next: continuations of the stream drawn from the posterior, and their counts."""

from bnphawkes.forecasting.forecast import Forecast, forecast

__all__ = ["Forecast", "forecast"]
