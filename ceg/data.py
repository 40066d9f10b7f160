"""What the package takes from the core and offers under its own name."""

from bnphawkes.core import Events, InputError, read_events

__all__ = ["Events", "InputError", "read_events"]
