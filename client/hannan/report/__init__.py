"""Results for people: a self-contained page, its plots, and tables as data frames."""

import lazy_loader

# Names load on first use, as __init__.pyi lists them, so that only a plot pays for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
