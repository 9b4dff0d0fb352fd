"""What the headings of a log say: which columns hold the two agents, and which their results."""

import re
from typing import NamedTuple

from hannan.formats.tables import Sheet, is_number, is_text

# Words that tell two otherwise equal headings apart, as in model_a and model_b, the surest first.
_MARKS = (
    ("left", "right"), ("home", "away"), ("home", "visitor"), ("home", "visiting"), ("white", "black"),
    ("first", "second"), ("one", "two"), ("a", "b"), ("0", "1"), ("1", "2"), ("x", "y"), ("winner", "loser"),
    ("winning", "losing"), ("chosen", "rejected"), ("w", "l"),
)  # fmt: skip
_WINNING = {"winner", "winning", "chosen", "w"}
_AGENT = "model|agent|player|team|club|bot|policy|system|side|generator|engine|fighter|item|p"
_NAMES = re.compile(f"({_AGENT})?(name)?"), re.compile(f"({_AGENT})?id")  # names serve better than ids
_OPPONENT = re.compile(f"(opponent|opp|against|versus|vs)({_AGENT})?(name|id)?")
WINS, LOSSES = "(n|num)?(wins?|won)|w", "(n|num)?(losses|lost|defeats)|l"
RATES = "win(ning)?(rate|prob|probability|pct|percent|percentage|share)|rate"
CROSSES = re.compile(r"x+|×|\*+|-{2,}|[•■\\/]", re.IGNORECASE)  # on the diagonal of a cross table


class Sides(NamedTuple):
    """The two agents' columns, the words that mark them, and what is left of their headings without those."""

    columns: tuple[int, int]
    marks: tuple[str, str]
    stem: str = ""
    is_given: bool = False  # the user said which is first

    @property
    def names_winner(self) -> bool:
        return self.marks[0] in _WINNING

    @property
    def names_opponent(self) -> bool:
        return bool(_OPPONENT.fullmatch(self.marks[1]))


def key(heading: str) -> str:
    """A heading without letter case, blanks and punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold().replace("°", "o"))


def numbers_rows(cells: list[str]) -> bool:
    """Whether a column is 1, 2, 3 and so on, for longer than any results would be."""
    return len(cells) > 4 and all(cell == str(number) for number, cell in enumerate(cells, 1))


def find(header: list[str], pattern: str) -> list[int]:
    return [j for j, heading in enumerate(header) if re.fullmatch(pattern, heading)]


def paired(header: list[str], marks: tuple[str, str]) -> dict[str, tuple[int, int]]:
    """The columns whose headings differ only by these marks, by the rest of the heading."""
    position = {heading: j for j, heading in reversed(list(enumerate(header))) if len(heading) < 80}
    found = {}
    for heading, j in position.items():
        for mark in re.finditer(re.escape(marks[0]), heading):
            before, after = heading[: mark.start()], heading[mark.end() :]
            if (other := position.get(before + marks[1] + after, j)) != j:
                found[before + after] = j, other
    return found


def sides_by_heading(sheet: Sheet, header: list[str]) -> Sides | None:
    """Columns of text come before columns of numbers."""
    pairs = {marks: paired(header, marks) for marks in _MARKS}
    found = [
        Sides(columns, marks, stem)
        for pattern in _NAMES
        for marks, stems in pairs.items()
        for stem, columns in stems.items()
        if pattern.fullmatch(stem) and (stem or marks[0] != "w")
    ]
    for pattern in _NAMES:
        own, other = ([j for j, h in enumerate(header) if h and p.fullmatch(h)] for p in (pattern, _OPPONENT))
        found += [Sides((i, j), (header[i], header[j]), header[i]) for i in own[:1] for j in other[:1]]
    return max(found, key=lambda sides: all(holds_text(sheet, j) for j in sides.columns), default=None)


def sides_at(header: list[str], first: int, second: int) -> Sides:
    """For columns that were found in another way, which may be in either order."""
    for marks in (*_MARKS, *((b, a) for a, b in _MARKS)):
        for stem, columns in paired([header[first], header[second]], marks).items():
            if columns == (0, 1):
                return Sides((first, second), marks, stem)
    return Sides((first, second), (header[first], header[second]))


def beside(header: list[str], sides: Sides, pattern: str) -> tuple[int, int] | None:
    """Two columns such as home_score and away_score, or FTHG and FTAG, that are told apart as the agents' are."""
    own, other = sides.marks
    whole = header[sides.columns[0]], header[sides.columns[1]]
    for marks in filter(all, (whole, sides.marks, (own[:1], other[:1]))):
        for stem, columns in paired(header, marks).items():
            if re.fullmatch(pattern, stem) and columns != sides.columns:
                return columns
    return None


def holds_text(sheet: Sheet, column: int) -> bool:
    """Other than what a cross table has among its numbers."""
    cells = [row[column] for row in sheet.rows[1:200]]
    texts = list(filter(is_text, cells))
    if all(cell == "=" or CROSSES.fullmatch(cell) for cell in texts):
        return bool(texts) and not any(map(is_number, cells))
    return True
