"""Bandits with knapsacks: OPT_LP, simulation, and learning under a budget."""

from hannan.lazy import exports

__getattr__, __dir__, __all__ = exports(__name__, __file__)
