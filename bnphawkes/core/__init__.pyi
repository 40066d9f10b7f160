from . import kernels as kernels
from .errors import InputError as InputError
from .events import Events as Events
from .reading import read_events as read_events
