"""Reports as single HTML files."""

from bnphawkes.report.fit import write_report

__all__ = ["write_report"]
