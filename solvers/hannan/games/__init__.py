"""Normal-form games: build or read one, solve it, and certify the answer."""

from hannan.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
