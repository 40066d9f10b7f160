"""Events, reading, kernels, thinning and saving. Nothing here imports the rest of the package."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a command answers --help at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
