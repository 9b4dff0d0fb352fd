"""Checks on single values. Each returns the value in its normal form, or raises InvalidInput at `path`."""

import dataclasses
import functools
import math
import numbers
import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any, ClassVar, Self, TypeVar

from hannan.errors import InvalidInput
from hannan.model.words import counted

MAX_COUNT = 2**63 - 1

Choice = TypeVar("Choice", bound=StrEnum)


def option(check: Callable[..., object], default: object = dataclasses.MISSING, **details: object) -> Any:
    """A field of Options, whose value goes through `check(value, path=name, **details)`. It may be None by default."""
    return dataclasses.field(default=default, metadata={"check": functools.partial(check, **details)})


class Options:
    """A dataclass whose fields are the keywords of a public function, each declared once with `option`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @classmethod
    def checked(cls, *arguments: Any, **keywords: Any) -> Self:
        values = vars(self := cls(*arguments, **keywords))
        for name, field in cls.__dataclass_fields__.items():
            if values[name] is not None or field.default is not None:
                values[name] = field.metadata["check"](values[name], path=name)
        self.require_consistent()
        return self

    def require_consistent(self) -> None:
        """Refuse options that are valid alone but not together."""


def flag(value: object, path: str) -> bool:
    if isinstance(value, str):  # "no" would count as true
        raise InvalidInput(path, f"must be True or False, not the text {value[:40]!r}")
    return bool(value)


def choices(value: object, kind: type[Choice], path: str) -> tuple[Choice, ...]:
    """None, one name, a list of names, or names with commas between them."""
    if isinstance(value, str) and "," in value:
        value = value.split(",")
    if isinstance(value, list | tuple):
        return tuple(choice(name, kind, f"{path}[{i}]") for i, name in enumerate(value))
    return () if value is None else (choice(value, kind, path),)


def choice(value: object, kind: type[Choice], path: str) -> Choice:
    try:
        return kind(value.strip().lower() if isinstance(value, str) else repr(value))
    except ValueError:
        raise InvalidInput(path, f"must be one of {', '.join(kind)}, not {_shown(value)}") from None


def number(
    value: object, path: str, *, least: float = -math.inf, positive: bool = False, below: float = math.inf
) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not abs(float(value)) < math.inf:
        raise InvalidInput(path, f"must be a finite number, not {_shown(value)}")
    result = float(value)
    if result < least or (positive and result <= 0):
        raise InvalidInput(
            path, f"must be {'above 0' if positive and result <= 0 else f'at least {least:g}'}, not {result:g}"
        )
    if result >= below:
        raise InvalidInput(path, f"must be below {below:g}, not {result:g}")
    return result


def count(value: object, path: str, *, least: int = 0, most: int = MAX_COUNT) -> int:
    """A whole number; 1e6 counts as one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InvalidInput(path, f"must be a whole number, not {_shown(value)}")
    result = int(value)
    if not least <= result <= most:
        limit = f"at least {least:,}" if result < least else f"at most {most:,}"
        raise InvalidInput(path, f"must be {limit}, not {_shown(result)}")
    return result


def text(value: object, path: str, longest: int = MAX_COUNT) -> str:
    if not isinstance(value, str):
        raise InvalidInput(path, f"must be text, not {_shown(value)}")
    if len(value) > longest:
        raise InvalidInput(path, f"must have at most {longest} characters, not {len(value):,}")
    return str(value)


def names(value: object, expected: int, path: str, of: str) -> tuple[str, ...]:
    """One name for each of `expected` things, such as an "arm". Numbers serve as names too."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InvalidInput(path, f"must be a list of names, not {_shown(value)}")
    result = tuple(
        str(name) if isinstance(name, str | numbers.Real) else text(name, f"{path}[{i}]")
        for i, name in enumerate(value)
    )
    if len(result) != expected:
        raise InvalidInput(path, f"has {counted(len(result), 'name')} for {counted(expected, of)}")
    return result


def scheduler(value: object) -> str | None:
    if value is None:
        return None
    address = text(value, "scheduler").strip()
    found = re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\w:.]+\]):(?P<port>\d{1,5})", address, re.ASCII)
    if found is None or not 0 < int(found["port"]) < 2**16:
        raise InvalidInput("scheduler", f"must be an address such as tcp://127.0.0.1:8786, not {address[:60]!r}")
    from importlib.util import find_spec

    if find_spec("distributed") is None:
        raise InvalidInput("scheduler", 'needs Dask; install Hannan with its extra, as in pip install ".[dask]"')
    return address


def _shown(value: object) -> str:
    return repr(value)[:60]
