"""Rating agents by equilibrium, from a table of results or a log of matches."""

from hannan.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
