"""The gRPC server."""

from hannan.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
