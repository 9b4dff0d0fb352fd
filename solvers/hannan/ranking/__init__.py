"""Rating agents by equilibrium, from a table of results or a log of matches."""

import lazy_loader

# Names load on first use, as __init__.pyi lists them, so that a client never pays for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
