"""Events, reading, kernels, the plain Hawkes process and saving. It imports nothing from above."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a command answers --help at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
