"""Events, reading, kernels, thinning and saving. Nothing here imports the rest of the package."""

from bnphawkes.core.errors import InputError
from bnphawkes.core.events import Events
from bnphawkes.core.reading import read_events
from bnphawkes.core.timeline import Timeline

__all__ = ["Events", "InputError", "Timeline", "read_events"]
