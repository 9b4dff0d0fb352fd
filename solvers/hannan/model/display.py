"""How a result shows itself at a prompt and in a notebook."""

import reprlib
from typing import Any, ClassVar

import numpy as np


class _Brief(reprlib.Repr):
    """reprlib picks the method `repr_<type name>`."""

    def repr_float(self, value: float, level: int) -> str:
        return f"{value:.6g}"

    repr_float64 = repr_float

    def repr_ndarray(self, array: np.ndarray, level: int) -> str:
        return self.repr_list(array[: self.maxlist + 1].tolist(), level)

    def repr_instance(self, value: Any, level: int) -> str:
        return self.repr_str(str(value), level) if isinstance(value, str) else repr(value)


class Displayed:
    """A result whose repr has only the attributes in BRIEF. A dataclass needs `repr=False` to inherit it."""

    BRIEF: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={_Brief().repr(getattr(self, name))}" for name in self.BRIEF)
        return f"{type(self).__name__}({shown}, …)"


class Reported(Displayed):
    """A result that a notebook shows as its report does. `report` is plugged in by an entry point."""

    def _repr_html_(self) -> str | None:
        from importlib.metadata import entry_points

        return next((str(point.load()(self)) for point in entry_points(group="hannan.display")), None)
