"""Games in tables: choosing the layout, and the two that are matrices."""

import re
from dataclasses import dataclass, replace

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.files import Source
from hannan.formats.tables import Sheet, is_entry, is_missing, is_number, open_sheet
from hannan.formats.tables.numerals import infinity, parse_numbers
from hannan.formats.tables.sheet import collector_paused
from hannan.games.files.options import ASK_MATRIX, Layout, ReadOptions
from hannan.games.files.profiles import lists_profiles, long_columns, read_long, read_profiles, stated_sense
from hannan.model.arrays import Floats
from hannan.model.games.game import DenseGame, Sense, dense_game

_SENSE_TITLE = re.compile(r"(cost|payoff)s?( matrix| table)?:?", re.IGNORECASE)
_REMARKS = re.compile(r"(note|remark|comment|description|source)s?:?", re.IGNORECASE)


@collector_paused()
def read_table(source: Source, options: ReadOptions) -> DenseGame:
    with source.open() as file:
        if file.read(4) == b"EFG ":
            raise InvalidInput("", "is a game tree; have Gambit export its strategic form as .nfg")
    if source.name.lower().endswith((".gam", ".agg", ".bagg", ".gbt")):
        raise InvalidInput("", "is in a format of GameTracer or Gambit that Hannan does not read; convert it to .nfg")
    sheet = _without_remarks(open_sheet(source, options.sheet, options.decimal))
    title = next((note[6:].strip() for note in sheet.notes if note.lower().startswith("title:")), "")
    paired = options.layout is Layout.PAIRS or (options.layout is None and _holds_pairs(sheet))
    if not paired and (long := long_columns(listing := _without_index(sheet, even=False))):
        return read_long(listing, options, title, *long)
    if options.layout in (None, Layout.PROFILES) and not paired:
        listing = _without_index(sheet, even=True)
        if options.layout or lists_profiles(listing):
            return read_profiles(listing, options, title)

    sheet = _without_remarks(sheet.whole())
    if options.layout is None and not paired and (halves := _halves(sheet)):
        return _read_stacked(*halves, options, title)
    matrix = _Matrix.find(sheet, paired)
    stated = matrix.stated_sense()
    array = matrix.pairs() if paired else options.both_players(matrix.numbers(), stated)
    actions = matrix.actions()
    if options.layout is Layout.SYMMETRIC and actions and all(map(any, actions)) and actions[0] != actions[1]:
        raise InvalidInput(sheet.place(0), "a symmetric game lists the same actions in its rows and its columns")

    def place(index: tuple[int, ...]) -> str:
        # A single matrix shows any fault in the row player's entries, which are checked first.
        return sheet.place(matrix.rows[index[1]], matrix.columns[index[2]]) if index[1:] else ""

    return dense_game(array, options.settle_sense(stated), title, matrix.players(), actions, place)


def _without_index(sheet: Sheet, even: bool) -> Sheet:
    """pandas and R number the rows in a first column with no heading, which may spoil an `even` number of columns."""
    if (even and sheet.width % 2 == 0) or sheet.rows[0][0] or not all(row[0].isdigit() for row in sheet.rows[1:]):
        return sheet
    return sheet.only(range(1, sheet.width))


def _without_remarks(sheet: Sheet) -> Sheet:
    """Only a heading marks remarks, since a column of TBD is more likely an action whose numbers are missing."""
    columns = [j for j, heading in enumerate(sheet.rows[0]) if j > 1 and _REMARKS.fullmatch(heading)]
    columns = [j for j in columns if not any(is_entry(row[j]) or _is_pair(row[j]) for row in sheet.rows[1:])]
    if not columns or lists_profiles(sheet):  # there, a player's action may be a source
        return sheet
    return sheet.only([j for j in range(sheet.width) if j not in columns])


def _halves(sheet: Sheet) -> tuple[Sheet, Sheet] | None:
    """Two tables of one size, with an empty row or a title between them."""
    rows = [i for i, row in enumerate(sheet.rows) if any(row[1:]) or is_entry(row[0])]
    cuts = [k for k in range(1, len(rows)) if sheet.row_numbers[rows[k]] > sheet.row_numbers[rows[k - 1]] + 1]
    middle = len(rows) // 2
    if len(rows) < 4 or len(rows) % 2 or middle not in cuts:
        return None
    if len(cuts) > 1 and is_entry(sheet.rows[rows[middle]][-1]):  # with no second header, no one gap is the divide
        return None
    first, second = (
        replace(sheet, rows=[sheet.rows[i] for i in half], row_numbers=[sheet.row_numbers[i] for i in half])
        for half in (rows[:middle], rows[middle:])
    )
    return (first, second) if is_entry(first.rows[0][-1]) == is_entry(second.rows[0][-1]) else None


def _read_stacked(upper: Sheet, lower: Sheet, options: ReadOptions, title: str) -> DenseGame:
    """The row player's matrix above the column player's, with the row player's actions down both."""
    matrices = first, second = _Matrix.find(upper, False), _Matrix.find(lower, False)
    if (first.rows, first.columns, first.actions()) != (second.rows, second.columns, second.actions()):
        cause = "starts a second matrix, which must have the same actions in the same places as the first"
        raise InvalidInput(lower.place(0), cause)
    both = replace(upper, rows=upper.rows + lower.rows, row_numbers=upper.row_numbers + lower.row_numbers)
    rows = [*first.rows, *(upper.height + i for i in second.rows)]
    array = both.numbers(rows, first.columns, infinite=True).reshape(2, len(first.rows), -1)

    def place(index: tuple[int, ...]) -> str:
        return matrices[index[0]].sheet.place(first.rows[index[1]], first.columns[index[2]]) if index[1:] else ""

    sense = options.settle_sense(first.stated_sense())
    return dense_game(array, sense, title, first.players(), first.actions(), place)


def _pair(cell: str) -> list[str] | None:
    """The two numbers in 3,1 or (3, 1) or 0,5; 1,5. A lone infinity will do for both, as only its owner's counts."""
    if infinity(cell):
        return [cell, cell]
    inner = cell.strip("()[]")
    mark = next((mark for mark in (";", "|", ", ", ",") if mark in inner), None)
    parts = [part.strip() for part in inner.split(mark)]
    return parts if mark and len(parts) == 2 else None


def _is_pair(cell: str) -> bool:
    parts = _pair(cell) or [""]
    return all(map(is_number, parts)) or any(map(infinity, parts))


def _holds_pairs(sheet: Sheet) -> bool:
    """Whether most cells are pairs. In some files `3,1` may as well be one number, and then the user must say."""
    body = [
        (i, j)
        for i in range(sheet.height > 1, min(sheet.height, 30))
        for j in range(sheet.width > 1, min(sheet.width, 30))
        if not infinity(sheet.rows[i][j])
    ]
    cells = [sheet.rows[i][j] for i, j in body]
    pairs = list(filter(_is_pair, cells))
    if 2 * len(pairs) <= len(cells):
        return False
    if not all(map(is_number, pairs)):
        return True
    if len(pairs) < len(cells) and all(map(is_number, cells)):
        return False
    if sheet.separator in (",", "") and not any(re.search(r",(0\d|\d{3})", pair) for pair in pairs):
        return True
    if sheet.decimal or lists_profiles(sheet):
        return sheet.decimal == "." and not lists_profiles(sheet)
    raise InvalidInput(
        sheet.place(*body[cells.index(pairs[0])]),
        f"{pairs[0][:40]!r} may be both players' numbers or one number",
        f'add `layout="pairs"` or, if each cell is one number, {ASK_MATRIX}',
    )


@dataclass(frozen=True)
class _Matrix:
    """The cells of a sheet that hold numbers. A header may be above them, and labels to their left."""

    sheet: Sheet
    rows: range
    columns: range

    @classmethod
    def find(cls, sheet: Sheet, paired: bool) -> "_Matrix":
        is_value = _is_pair if paired else is_entry
        corner, *top = sheet.rows[0]
        side = [row[0] for row in sheet.rows[1:]]
        if is_value(corner):
            header = labels = False
        elif not corner or _marks_corner(corner):
            header = labels = True
        else:
            header, labels = (2 * sum(map(is_value, line)) <= len(line) for line in (top, side))
            if not paired:
                header, labels = _settle_labels(sheet, header, labels, top, side)
        matrix = cls(sheet, range(header, sheet.height), range(labels, sheet.width))
        if not matrix.rows or not matrix.columns:
            raise InvalidInput(sheet.place(0), "has no matrix of numbers below it")
        matrix._check_labels()
        return matrix

    def _check_labels(self) -> None:
        if not self.rows.start:
            return
        header = self.sheet.rows[0]
        for j in self.columns:
            if not header[j]:
                hint = 'in a CSV file, a pair needs quotation marks, as in "3,1"'
                if any(header[j:]):
                    hint = "use one row and one column of labels, with any players' names in the corner, as in Ann\\Bob"
                raise InvalidInput(self.sheet.place(0, j), f"is empty, but must name the column's action; {hint}")
        if header[-1].lower() in ("total", "sum") and not any(row[0] == header[-1] for row in self.sheet.rows):
            place = self.sheet.place(0, self.sheet.width - 1)
            raise InvalidInput(place, f"{header[-1]!r} looks like a column of totals; delete it, or rename it")

    @property
    def corner(self) -> str:
        return self.sheet.rows[0][0] if self.rows.start and self.columns.start else ""

    def stated_sense(self) -> Sense | None:
        """A corner cell or a title that says no more than "Costs" or "Payoff matrix"."""
        said = {stated_sense(text) for text in (self.corner, *self.sheet.notes) if _SENSE_TITLE.fullmatch(text)}
        return said.pop() if len(said) == 1 else None

    def players(self) -> list[str] | None:
        """From a corner cell such as north\\east."""
        names = [name.strip() for name in self.corner.split("\\")]
        return names if len(names) == 2 else None

    def actions(self) -> list[list[str]] | None:
        cells = self.sheet.rows
        names = [
            [cells[i][0] if self.columns.start else "" for i in self.rows],
            [cells[0][j] if self.rows.start else "" for j in self.columns],
        ]
        return names if any(map(any, names)) else None

    def numbers(self) -> Floats:
        return self.sheet.numbers(self.rows, self.columns, infinite=True)

    def pairs(self) -> Floats:
        sheet, width = self.sheet, len(self.columns)

        def place(cell: int) -> str:
            return sheet.place(self.rows[cell // width], self.columns[cell % width])

        parts: list[str] = []
        for k, cell in enumerate(sheet.rows[i][j] for i in self.rows for j in self.columns):
            if not (pair := _pair(cell)):
                raise InvalidInput(
                    place(k), f"must be two numbers, as in 3,1, not {repr(cell[:40]) if cell else 'empty'}"
                )
            parts += pair
        decimal_commas = sheet.separator == ";" and any("," in part for part in parts)
        numbers = parse_numbers(
            parts, lambda k: place(k // 2), ";" if decimal_commas else ",", sheet.decimal, infinite=True
        )
        return np.moveaxis(numbers.reshape(-1, width, 2), 2, 0)


def _marks_corner(cell: str) -> bool:
    return "\\" in cell or bool(_SENSE_TITLE.fullmatch(cell))


def _settle_labels(sheet: Sheet, header: bool, labels: bool, top: list[str], side: list[str]) -> tuple[bool, bool]:
    """With text in the corner, numbers in the first row or column may be actions, such as prices, or data."""
    if header and labels:
        return True, True
    if not header and not labels:  # either both are actions, or the corner is a faulty number
        named = not is_missing(sheet.rows[0][0]) and _in_order(top) and _in_order(side)
        return named, named
    if _in_order(side if header else top):
        line = "column" if header else "row"
        cause = f"the numbers in this {line} may be the names of actions, or payoffs; empty this cell if they are names"
        raise InvalidInput(sheet.place(0, 0), f"{cause}, or else add a {line} of names")
    return header, labels


def _in_order(cells: list[str]) -> bool:
    """Actions that are numbers come sorted."""
    values = [float(parse_numbers([cell], str, ",")[0]) for cell in cells if is_number(cell)]
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())
