"""Results for people: a self-contained page, its plots, and tables as data frames."""

from hannan.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
