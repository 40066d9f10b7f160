"""Reports as single HTML files."""

from bnphawkes.report.comparison import write_comparison
from bnphawkes.report.fit import write_report

__all__ = ["write_comparison", "write_report"]
