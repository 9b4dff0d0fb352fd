"""A request's features as users give them, and as a policy reads them.

A policy reads one float for each feature: a number as it is, NaN for what is not known, and category k, counted from 1
over all features, as k × CATEGORY, which is past any number that is accepted.
"""

import functools
import math
import numbers
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, as_floats, frozen, require_finite
from hannan.model.words import counted

MAX_FEATURES = 512
_IF_UNKNOWN = "give `None` for a value that is not known", "leave a value empty if it is not known"
MAX_CATEGORIES = 256  # that are told apart, over all features
MAX_LEVELS = 128  # and of any one, so that a feature such as a user's id leaves room for the others
_FEW = 16  # the last eighth of the places is kept for features that have fewer categories than this
_MOST_PAIRS = 2**21  # of columns, over all arms. A policy keeps about 64 bytes for each
MAX_TEXT = 256  # characters of a name or a category
CATEGORY = 2.0**600
CATEGORY_PREFIX = "cat_"

Value = float | str | None
Request = Sequence[Value] | Mapping[str, Value] | Floats


def holds_categories(name: str) -> bool:
    """Whether even this feature's numbers are categories."""
    return name.lower().startswith(CATEGORY_PREFIX)


@dataclass(frozen=True)
class Features:
    """What a learner knows of its features. `categories` has each that it tells apart, with its feature's position."""

    count: int = 0
    names: tuple[str, ...] | None = None
    categories: tuple[tuple[int, str], ...] = ()
    room: int = MAX_CATEGORIES

    @classmethod
    def checked(cls, value: object) -> "Features":
        """From a count or a list of names."""
        if isinstance(value, Mapping):
            raise InvalidInput(
                "features", "must be a count or a list of names; a request's values are given with each decision"
            )
        if isinstance(value, str) or not isinstance(value, Iterable):
            return cls(0 if value is None else validate.count(value, "features", most=MAX_FEATURES))
        names = checked_names(list(value), "features")
        return cls(len(names), names or None)

    def for_arms(self, arms: int) -> "Features":
        """With no more room for categories than keeps a policy's state small, since any request may bring one."""
        room = min(max(math.isqrt(_MOST_PAIRS // arms) - self.count, 2 * _FEW), MAX_CATEGORIES)
        return self if room == self.room else replace(self, room=room)

    def read(self, request: Any, path: str) -> tuple["Features", list[Value]]:
        """A request's values in order, and these features with any names and categories that it has brought."""
        if not self.count:
            raise InvalidInput(path, "cannot be given, since this learner was made with none")
        values = request.tolist() if type(request) is np.ndarray and request.ndim == 1 else request
        known = self
        if type(values) is not list:
            known, values = self._in_order(values, path)
        if len(values) != self.count:
            raise InvalidInput(path, f"has {counted(len(values), 'entry')}, but this learner takes {self.count}")
        try:  # the usual request has nothing but known categories and moderate numbers
            labelled, rest = values[:], values[:]
            for j, labels in known._labels:
                labelled[j], rest[j] = labels[values[j]], 0.0
            if math.hypot(*rest) <= LARGEST:
                return known, labelled
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        return known._with_categories(values, path)

    def read_all(self, requests: Any, count: int, path: str) -> tuple["Features", list[list[Value]]]:
        """Likewise, for a row or a mapping for each of `count` requests."""
        known, rows = self, []
        for i, request in enumerate(listed_requests(requests, count, path)):
            known, values = known.read(request, f"{path}[{i}]")
            rows.append(values)
        return known, rows

    def encode(self, values: list[Any]) -> bytes:
        """Values that `read` has given, as a policy reads them."""
        floats = values[:]
        for j, _ in self._labels:
            floats[j] = self._codes.get((j, values[j]), values[j])
        try:
            return self._packer.pack(*floats)
        except struct.error:  # at None, or at a category that is not told apart
            return self._packer.pack(*[math.nan if it is None or isinstance(it, str) else it for it in floats])

    @functools.cached_property
    def _packer(self) -> struct.Struct:
        return struct.Struct(f"<{self.count}d")

    @functools.cached_property
    def _codes(self) -> dict[tuple[int, Value], float]:
        return {category: k * CATEGORY for k, category in enumerate(self.categories, 1)}

    @functools.cached_property
    def _coded(self) -> frozenset[int]:
        return frozenset(j for j, name in enumerate(self.names or ()) if holds_categories(name))

    @functools.cached_property
    def _labels(self) -> list[tuple[int, dict[Value, str]]]:
        """Each feature that takes categories, with those known, under their text and any number that means them."""
        labels: dict[int, dict[Value, str]] = {j: {} for j in self._coded}
        for j, label in self.categories:
            labels.setdefault(j, {})[label] = label
            if j in self._coded and label.isdecimal() and len(label) < 16 and _label(float(label)) == label:
                labels[j][float(label)] = label
        return list(labels.items())

    @functools.cached_property
    def _full(self) -> set[int]:
        """The features that have no room for another category."""
        levels = np.bincount([j for j, _ in self.categories], minlength=self.count)
        free = self.room - len(self.categories) - self.room // 8 * (levels >= _FEW)
        return set(np.flatnonzero((levels >= MAX_LEVELS) | (free <= 0)).tolist())

    def _in_order(self, request: Any, path: str) -> tuple["Features", list[Any]]:
        if not isinstance(request := as_request(request, path), Mapping):
            return self, request
        if self.names is None:  # the first mapping names them
            return replace(self, names=checked_names(list(request), path)), list(request.values())
        if len(request) != self.count or not all(map(request.__contains__, self.names)):
            for name in request:
                if name not in self.names:
                    known = ", ".join(self.names)
                    raise InvalidInput(
                        path, f"has {name!r:.60}, which is not among this learner's features: {known:.300}"
                    )
            missing = next(name for name in self.names if name not in request)
            raise InvalidInput(path, f"lacks {missing!r}", *_IF_UNKNOWN)
        return self, [request[name] for name in self.names]

    def _with_categories(self, given: list[Any], path: str) -> tuple["Features", list[Value]]:
        known, values = self, list(given)
        for j, value in enumerate(given):
            if type(value) in (float, int) and -LARGEST <= value <= LARGEST:
                values[j] = value = _label(value) if j in self._coded else float(value)
                if type(value) is float:
                    continue
            if value is None or (type(value) is str and (j, value) in self._codes):
                continue
            place = f"{path}[{self.names[j]!r}]" if self.names else f"{path}[{j}]"
            if isinstance(value, str) and self.names is None:
                raise InvalidInput(place, f"must be a number, not {value[:40]!r}; categories need named features")
            values[j] = value = checked_value(value, place, j in self._coded)
            if isinstance(value, str) and (j, value) not in known._codes and j not in known._full:
                known = replace(known, categories=(*known.categories, (j, value)))
        return known, values


def as_request(request: Any, path: str) -> list[Any] | Mapping[Any, Any]:
    """One request's features as a list or a mapping, whose values are yet to be checked."""
    if isinstance(request, Mapping):
        return request
    if hasattr(request, "to_dict") and all(isinstance(key, str) for key in getattr(request, "index", [0])):
        return dict(request.to_dict())  # a data frame's row
    if getattr(request, "ndim", 1) > 1:
        raise InvalidInput(path, f"must be a number for each feature, not a table of shape {np.shape(request)}")
    if isinstance(request, str | bytes | set) or not isinstance(request, Iterable) or not getattr(request, "ndim", 1):
        raise InvalidInput(path, f"must be a list of numbers, or a mapping of names to values, not {request!r:.60}")
    return list(request)


def listed_requests(requests: Any, count: int, path: str) -> list[Any]:
    """From rows, mappings or a data frame."""
    if hasattr(requests, "columns"):
        is_named = all(isinstance(name, str) for name in requests.columns)
        columns = zip(*_frame_columns(requests, path).values(), strict=True)
        requests = [dict(zip(requests.columns, row, strict=True)) if is_named else row for row in columns]
    if isinstance(requests, str | Mapping) or not isinstance(requests, Iterable) or not getattr(requests, "ndim", 1):
        raise InvalidInput(path, "must have a row or a mapping for each request")
    if len(listed := list(requests)) != count:
        raise InvalidInput(path, f"has {counted(len(listed), 'row')} for {counted(count, 'request')}")
    return listed


def _frame_columns(frame: Any, path: str) -> dict[str, list[Any]]:
    """pandas has no None for an empty cell, and its categories may be numbers."""
    columns = {}
    for name, key in zip(checked_names(list(map(str, frame.columns)), path), frame.columns, strict=True):
        cells = (column := frame[key]).to_list()
        if hasattr(column, "isna"):
            cells = [None if is_empty else cell for cell, is_empty in zip(cells, column.isna(), strict=True)]
        if hasattr(getattr(column, "dtype", None), "ordered"):
            cells = [checked_value(cell, f"{path}[{i}][{name!r}]", True) for i, cell in enumerate(cells)]
        columns[name] = cells
    return columns


def checked_value(value: Any, path: str, is_category: bool = False) -> Value:
    if value is None:
        return None
    if type(value) in (float, int) and -LARGEST <= value <= LARGEST:
        return _label(float(value)) if is_category else float(value)
    if isinstance(value, str):
        return validate.text(value, path, MAX_TEXT).encode(errors="replace").decode()
    if not isinstance(value, numbers.Real | Decimal | np.bool_):
        raise InvalidInput(path, f"must be a number, a category's text or None, not {value!r:.40}")
    if value != value:
        raise InvalidInput(path, "must be a finite number, not nan", *_IF_UNKNOWN)
    number = float(as_floats(value, path, 0))
    return _label(number) if is_category else number


def _label(number: float) -> str:
    """A number as a category: the same for 3, 3.0 and a file's "3"."""
    return repr(number + 0.0).removesuffix(".0")


def checked_names(names: Sequence[object], path: str) -> tuple[str, ...]:
    if len(names) > MAX_FEATURES:
        raise InvalidInput(path, f"has {len(names):,} features, and the limit is {MAX_FEATURES}")
    checked = tuple(validate.text(name, f"{path}[{i}]", MAX_TEXT) for i, name in enumerate(names))
    if len(set(checked)) < len(checked):
        raise InvalidInput(path, f"names {next(it for it in checked if checked.count(it) > 1)!r} twice")
    return checked


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """Many requests' features, with NaN for what is not known. In a `categorical` column, numbers are only labels."""

    values: Floats
    names: tuple[str, ...] | None
    categorical: tuple[bool, ...]

    @classmethod
    def checked(cls, values: object = (), names: Any = None, categorical: Any = None) -> "FeatureTable":
        array = as_floats(values, "values", 2, finite=False)
        require_finite(array, "values", np.isnan(array))
        if (count := array.shape[1]) > MAX_FEATURES:
            raise InvalidInput("", f"has {count:,} features, and the limit is {MAX_FEATURES}")
        for path, given in (("names", names), ("categorical", categorical)):
            if given is not None and len(given) != count:
                raise InvalidInput(path, f"has {counted(len(given), 'entry')} for {counted(count, 'feature')}")
        flags = tuple(map(bool, categorical or [False] * count))
        return cls(array, checked_names(names, "names") if names else None, flags)

    @classmethod
    def of(cls, features: Any, count: int) -> "FeatureTable | None":
        """From an array, a data frame, a mapping of names to columns, or a row or a mapping for each request."""
        if features is None:
            return None
        if isinstance(features, FeatureTable):
            table = features
        elif isinstance(features, Mapping):
            table = cls._of_columns(features, count)
        elif hasattr(features, "columns"):
            table = cls._of_columns(_frame_columns(features, "features"), count)
        elif isinstance(features, list | tuple) and features and isinstance(features[0], Mapping):
            known, columns = Features.checked(list(features[0])), list[Any]()
            for i, request in enumerate(listed_requests(features, count, "features")):
                if not isinstance(request, Mapping):
                    raise InvalidInput(f"features[{i}]", "must be a mapping, like those before it")
                columns.append(known._in_order(request, f"features[{i}]")[1])
            table = cls._of_columns(dict(zip(features[0], zip(*columns, strict=True), strict=True)), count)
        else:
            array = as_floats(features, "features", 2)
            table = cls(array, None, (False,) * Features.checked(array.shape[1]).count)
        if len(table.values) != count:
            raise InvalidInput("features", f"has {counted(len(table.values), 'row')} for {counted(count, 'request')}")
        return table if table.categorical else None

    @classmethod
    def _of_columns(cls, columns: Mapping[Any, Any], count: int) -> "FeatureTable":
        names, table, flags = checked_names(list(columns), "features"), np.empty((count, len(columns))), []
        for j, name in enumerate(names):
            cells = listed_requests(columns[name], count, path := f"features[{name!r}]")
            is_category = holds_categories(name) or any(isinstance(cell, str) for cell in cells)
            flags.append(is_category)
            if not is_category and None not in cells:
                table[:, j] = as_floats(cells, path, 1)
                continue
            values = [checked_value(cell, f"{path}[{i}]", is_category) for i, cell in enumerate(cells)]
            codes = {value: k for k, value in enumerate(dict.fromkeys(values))}
            table[:, j] = [math.nan if it is None else codes[it] if is_category else it for it in values]
        return cls(frozen(table), names or None, tuple(flags))

    def encode(self) -> tuple[Floats, int]:
        """The rows as a policy reads them, and how many categories it tells apart: past the limits, the commonest."""
        rows, total = np.array(self.values), 0
        for j in sorted(np.flatnonzero(self.categorical), key=lambda j: len(np.unique(rows[:, j]))):  # ids come last
            known = ~np.isnan(rows[:, j])
            _, codes, counts = np.unique(rows[known, j], return_inverse=True, return_counts=True)
            kept = np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, MAX_CATEGORIES - total)]
            kept = kept[counts[kept] > 1]
            encoded = np.full(len(counts), math.nan)
            encoded[kept] = (total + 1 + np.arange(len(kept))) * CATEGORY
            rows[known, j], total = encoded[codes], total + len(kept)
        return frozen(rows), total
