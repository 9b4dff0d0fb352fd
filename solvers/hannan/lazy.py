"""Public packages load their names on first use, so that a client never pays for numba, and need not have it."""

import contextlib
import importlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from hannan.errors import NotInstalled

_EXPORT = re.compile(r"^from ([\w.]+) import (\w+) as \2$", re.MULTILINE)


@contextlib.contextmanager
def needing(feature: str, extra: str | None = None) -> Iterator[None]:
    """Around an import that fails in `hannan-client`, or without its `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        whole = "install the whole of Hannan in its place, with `pip install .` in a clone"
        advice = f"run `pip install 'hannan-client[{extra}]'`, or {whole}" if extra else whole
        raise NotInstalled(f"{feature} needs {error.name}, which hannan-client leaves out; {advice}") from error


def exports(package: str, file: str) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """`__getattr__`, `__dir__` and `__all__` for a package, from the imports in its __init__.pyi."""
    homes = {name: home for home, name in _EXPORT.findall(Path(file).with_suffix(".pyi").read_text("utf-8"))}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        is_module = homes[name] == "."
        with needing(f"{package}.{name}"):
            module = importlib.import_module(f".{name}" if is_module else homes[name], package)
        value = vars(sys.modules[package])[name] = module if is_module else getattr(module, name)
        return value

    return load, lambda: sorted(homes), sorted(homes)
