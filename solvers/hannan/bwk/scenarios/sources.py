"""Where a scenario's numbers come from: a scipy distribution, a column of a table, or the numbers themselves."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import suggestion
from hannan.formats.files import load
from hannan.formats.tables import read_column, read_sheet
from hannan.formats.tables.numerals import require_ungrouped
from hannan.model import validate
from hannan.model.arrays import Floats
from hannan.model.bwk.instance import non_negative
from hannan.model.words import counted

Source = str | float | Sequence[float]

_CALL = re.compile(r"(?:(?:scipy\.)?stats\.)?([a-z]\w*)\s*(\(.*)?", re.IGNORECASE | re.DOTALL)
_LONGEST_CALL = 200
_FORMS = 'give a scipy distribution such as "lognorm(0.5, scale=30)", FILE:COLUMN, or numbers separated by commas'


class Column(NamedTuple):
    file: Path
    name: str | None


class Reading(NamedTuple):
    """How to read a table, where it is unclear."""

    sheet: str | None
    decimal: str | None


class Samples(NamedTuple):
    """Quantities observed together: a column for each of `paths`, and a row for each observation."""

    paths: list[str]
    rows: Floats


class Named(NamedTuple):
    """A frozen scipy distribution of one quantity."""

    paths: list[str]
    distribution: Any


def resolve(sources: Mapping[str, object], reading: Reading) -> list[Samples | Named]:
    """Independent groups of quantities. Columns of one file, and lists of one length, are read row by row."""
    groups: list[Samples | Named] = []
    files: dict[Path, dict[str, Column]] = defaultdict(dict)
    lists: dict[int, dict[str, Floats]] = defaultdict(dict)
    for path, source in sources.items():
        if not isinstance(source, str | os.PathLike) or _spelled_numbers(source) is not None:
            values = numbers(source, path)
            lists[len(values)][path] = values
        elif column := find_column(os.fspath(source)):
            files[column.file.resolve()][path] = column
        else:
            groups.append(Named([path], _distribution(os.fspath(source).strip(), path)))
    groups += [Samples(list(columns), _read(columns, reading)) for columns in files.values()]
    return groups + [Samples(list(same), np.column_stack(list(same.values()))) for same in lists.values()]


def numbers(value: object, path: str) -> Floats:
    """At least one number, none negative: given alone, in a list, or as text with commas between them."""
    if isinstance(value, str):
        require_ungrouped(value, path)
    values = np.atleast_1d(non_negative(_spelled_numbers(value) or value, path))
    if values.ndim != 1 or not len(values):
        raise InvalidInput(path, f"must be a number or a list of them, but has shape {values.shape}")
    return values


def one_each(value: object, count: int, path: str, of: str) -> Floats:
    """A number for each of `count` things, or one for all."""
    values = numbers(value, path)
    if len(values) not in (1, count):
        raise InvalidInput(
            path, f"has {len(values)} numbers for {counted(count, of)}; give one for each, or one for all"
        )
    return np.broadcast_to(values, count)


def find_column(text: str) -> Column | None:
    """FILE or FILE:COLUMN, if there is such a file. Either part may hold colons of its own."""
    for end in (len(text), *(colon.start() for colon in re.finditer(":", text[:4096]))):
        with suppress(OSError, RuntimeError):  # a name too long for any file, or the home of no user
            if (file := Path(text[:end]).expanduser()).is_file():
                return Column(file, text[end + 1 :] or None)
    return None


def _spelled_numbers(value: object) -> list[float] | None:
    with suppress(ValueError):
        if isinstance(value, str):
            return [float(part) for part in value.strip("[] ").split(",")]
    return None


def _read(columns: dict[str, Column], reading: Reading) -> Floats:
    (file, name), *others = columns.values()
    if others:
        with load(file).located() as source:
            table = read_sheet(source, reading.sheet, decimal=reading.decimal)
            if table.height < 2:
                raise InvalidInput("", "has no rows below its header")
            if any(column.name is None for column in columns.values()):
                raise InvalidInput(
                    "", "is given for several quantities, so each must name its column, as in FILE:COLUMN"
                )
            rows = table.numbers(range(1, table.height), [table.column(str(each.name)) for each in columns.values()])
    else:
        rows = read_column(file, name, reading.sheet, reading.decimal)[:, None]
    for path, values in zip(columns, rows.T, strict=True):
        if values.min() < 0:
            raise InvalidInput(path, f"must be at least 0, but its column of {file} holds {values.min():g}")
    return rows


def _distribution(text: str, path: str) -> Any:
    """The text is parsed and never run: it can only name a distribution and give it plain numbers."""
    call = _CALL.fullmatch(text) if len(text) <= _LONGEST_CALL else None
    if call is None:
        raise InvalidInput(path, f"{text[:80]!r} is neither a distribution nor a file that exists; {_FORMS}")
    from scipy import stats

    families = {name: it for name, it in vars(stats).items() if isinstance(it, stats.rv_continuous | stats.rv_discrete)}
    name = call[1].lower()
    if name not in families:
        raise InvalidInput(path, f"scipy.stats has no distribution {name!r}; {suggestion(name, families)}")
    family = families[name]
    parameters = [family.shapes, "loc=0", "scale=1" if isinstance(family, stats.rv_continuous) else None]
    usage = f"{name}({', '.join(filter(None, parameters))})"
    try:
        match ast.parse(f"f{call[2] or '()'}", mode="eval").body:
            case ast.Call(ast.Name(), arguments, keywords):
                frozen = family(*map(_constant, arguments), **{str(it.arg): _constant(it.value) for it in keywords})
            case _:
                raise SyntaxError
    except (SyntaxError, TypeError, ValueError):
        raise InvalidInput(path, f"{text!r} must have the form {usage}, with plain numbers") from None
    with np.errstate(all="ignore"):
        if np.isnan(frozen.support()).any():
            raise InvalidInput(path, f"{text!r} has a parameter outside the range that {usage} allows")
    return frozen


def _constant(node: ast.expr) -> float:
    return validate.number(ast.literal_eval(node), "")
