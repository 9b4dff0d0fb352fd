"""Public packages load their names on first use, so that a client never pays for numba."""

import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

_EXPORT = re.compile(r"^from ([\w.]+) import (\w+) as \2$", re.MULTILINE)


def exports(package: str, file: str) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """`__getattr__`, `__dir__` and `__all__` for a package, from the imports in its __init__.pyi."""
    homes = {name: home for home, name in _EXPORT.findall(Path(file).with_suffix(".pyi").read_text("utf-8"))}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        is_module = homes[name] == "."
        module = importlib.import_module(f".{name}" if is_module else homes[name], package)
        value = vars(sys.modules[package])[name] = module if is_module else getattr(module, name)
        return value

    return load, lambda: sorted(homes), sorted(homes)
