"""Many games or instances in one call, with a result or an error for each."""

from hannan.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
