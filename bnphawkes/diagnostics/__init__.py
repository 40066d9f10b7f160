"""Can a fit be trusted? Whether its chains agree, and whether its model resembles the data."""

from bnphawkes.diagnostics.diagnosis import Diagnosis, diagnose
from bnphawkes.diagnostics.export import to_datatree
from bnphawkes.diagnostics.rescaling import Residuals, residuals

__all__ = ["Diagnosis", "Residuals", "diagnose", "residuals", "to_datatree"]
