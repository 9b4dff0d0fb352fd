"""Many games or instances in one call, with a result or an error for each."""

import lazy_loader

# Names load on first use, as __init__.pyi lists them, so that a client never pays for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
