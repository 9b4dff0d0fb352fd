"""Arms as users give them: by index, or by name."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.model import validate


@dataclass(frozen=True)
class ArmNames:
    count: int
    names: tuple[str, ...] | None

    def index(self, arm: object, path: str) -> int:
        """Of an arm that is given by its index or its name."""
        if type(arm) is int and 0 <= arm < self.count:
            return arm
        if not isinstance(arm, str):
            return validate.count(arm, path, most=self.count - 1)
        if (index := self._indices.get(arm)) is None:
            known = "the arms have no names, so give an index" if self.names is None else "no arm has that name"
            raise InvalidInput(path, f"is {arm[:60]!r}, but {known}")
        if index < 0:
            raise InvalidInput(path, f"is {arm[:60]!r}, the name of several arms; give an index")
        return index

    def indices(self, arms: object, path: str) -> list[int]:
        listed = checked_arms(arms, path)
        try:
            return [self.index(arm, path) for arm in listed]
        except InvalidInput:  # again, to name the place
            return [self.index(arm, f"{path}[{i}]") for i, arm in enumerate(listed)]

    @functools.cached_property
    def _indices(self) -> dict[str, int]:
        indices: dict[str, int] = {}
        for index, name in enumerate(self.names or ()):
            indices[name] = -1 if name in indices else index
        return indices


def checked_arms(value: Any, path: str) -> list[Any]:
    """A list of arms, each of which is yet to be checked."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) != 1:
        raise InvalidInput(path, f"must be a list of arms, by index or by name, not {value!r:.60}")
    return list(value.tolist() if isinstance(value, np.ndarray) else value)


def index_or_name(text: str, names: Iterable[str] | None) -> int | str:
    """A typed arm's name or, if none has that name, its index."""
    text = text.strip()
    return int(text) if text.isascii() and text.isdigit() and text not in (names or ()) else text
