"""Reading a log of matches: which columns hold the two names and the winner, and how winners are spelled."""

import itertools
import re

from hannan.errors import InvalidInput
from hannan.formats.tables import Sheet, is_number
from hannan.model import validate
from hannan.model.arrays import frozen
from hannan.model.ranking.inputs import MatchLog, is_outcome, match_log, named_log, plain
from hannan.ranking.files.tables import is_text
from hannan.runtime.memory import require_memory

_WINNERS = ("winner", "result", "outcome", "won", "win", "verdict", "preference", "preferred")
# Words that tell two otherwise equal headings apart, as in model_a and model_b, the surest first.
_SIDES = (
    ("left", "right"), ("home", "away"), ("white", "black"), ("first", "second"), ("one", "two"),
    ("a", "b"), ("1", "2"), ("x", "y"), ("0", "1"), ("", "opponent"), ("winner", "loser"),
)  # fmt: skip
_NAMES = re.compile("|name|(model|agent|player|team|bot|policy|system|side|p)(name|id)?")
_SCORES = ("score", "goals", "points")
_TIES = ("tie", "tied", "draw")
_FLAGS = {**dict.fromkeys(("", "0", "false", "no", "n"), False), **dict.fromkeys(("1", "true", "yes", "y", "x"), True)}


def read_log(sheet: Sheet, given: dict[str, str], expected: bool) -> MatchLog | None:
    """The log, or None for a sheet that doesn't look like one and isn't `expected` to. `given` names columns."""
    header = [plain(cell) for cell in sheet.rows[0]]
    named = {option: sheet.column(name) for option, name in given.items()}
    winner = named.get("winner", next((header.index(word) for word in _WINNERS if word in header), None))
    if ("first" in named) != ("second" in named):
        raise InvalidInput(
            "first" if "second" in named else "second", "is needed too, to name the other agent's column"
        )
    sides = (named["first"], named["second"]) if "first" in named else _sides_by_heading(header)
    # Agents called a and b also head two columns, but of numbers.
    if winner is None and sides and sheet.height > 1 and all(is_text(sheet.rows[-1][j]) for j in sides):
        expected = True
        if scores := _score_columns(header, sides):
            return _by_scores(sheet, sides, scores)
    if not named and not (sides and winner is not None) and sheet.width == 3 and _is_match(sheet.rows[0]):
        start, sides, winner = 0, (0, 1), 2
    elif winner is not None and (sides := sides or _sides_by_content(sheet, winner)):
        start = 1
    elif expected or (sheet.height > 1 and sum(map(is_text, sheet.rows[-1])) > 1 and not _has_numbers(sheet)):
        needs = "first=…, second=… and winner=…" if sides is None else "winner=…"
        raise InvalidInput(sheet.place(0), f"does not say which columns hold a match's names and winner; give {needs}")
    else:
        return None

    rows = [(*pair, row[winner]) for pair, row in zip(_pairs(sheet, sides, start), sheet.rows[start:], strict=True)]
    if winner in sides and (ties := next((header.index(word) for word in _TIES if word in header), None)) is not None:
        rows = [(*row[:2], "tie") if _flag(sheet, start + k, ties) else row for k, row in enumerate(rows)]
    words = _codes(sheet, rows, start, winner)
    if start:
        first, second = header[sides[0]], header[sides[1]]
        if first[:1] != second[:1] and "x" not in words:  # H, D and A
            words |= {first[:1]: 1.0, second[:1]: 0.0}
        words |= {first: 1.0, second: 0.0}
        words.pop("", None)
    log = named_log(rows, lambda k: sheet.place(start + k, winner), words)
    return _repeated(log, sheet, header.index("count")) if start and "count" in header else log


def _pairs(sheet: Sheet, sides: tuple[int, int], start: int) -> list[tuple[str, str]]:
    if sides[0] == sides[1]:
        raise InvalidInput("second", "names the same column as first")
    pairs = [(row[sides[0]], row[sides[1]]) for row in sheet.rows[start:]]
    for k, (first, second) in enumerate(pairs, start):
        if not (first and second):
            raise InvalidInput(sheet.place(k, sides[bool(first)]), "needs an agent's name")
    return pairs


def _score_columns(header: list[str], sides: tuple[int, int]) -> tuple[int, int] | None:
    """Two columns such as home_score and away_score, if they are told apart as the names' columns are."""
    first, second = (header[j] for j in sides)
    marks = [pair for pair in _SIDES if pair[0] and first.replace(*pair) == second]
    for (own, other), word in itertools.product([(first, second), *marks], _SCORES):
        for headings in ((own + word, other + word), (word + own, word + other)):
            if set(headings) <= set(header):
                return header.index(headings[0]), header.index(headings[1])
    return None


def _by_scores(sheet: Sheet, sides: tuple[int, int], columns: tuple[int, int]) -> MatchLog:
    """A log in which the higher score wins."""
    first, second = sheet.numbers(range(1, sheet.height), columns).T
    rows = [
        (*pair, pair[0] if lead > 0 else pair[1] if lead < 0 else "")
        for pair, lead in zip(_pairs(sheet, sides, 1), (first - second).tolist(), strict=True)
    ]
    return named_log(rows, lambda k: sheet.place(1 + k), {"": 0.5})


def _repeated(log: MatchLog, sheet: Sheet, column: int) -> MatchLog:
    """A log whose rows each stand for a count of matches."""
    counts = sheet.numbers(range(1, sheet.height), [column])[:, 0].tolist()
    times = [validate.count(count, sheet.place(row, column)) for row, count in enumerate(counts, 1)]
    require_memory(100 * sum(times), sheet.place(0, column), "this many matches")
    return match_log(log.agents, log.first.repeat(times), log.second.repeat(times), frozen(log.shares.repeat(times)))


def _sides_by_heading(header: list[str]) -> tuple[int, int] | None:
    for first, second in _SIDES:
        for i, heading in enumerate(header):
            stems = {heading.removeprefix(first), heading.removesuffix(first)} - ({heading} if first else set())
            for stem in filter(_NAMES.fullmatch, sorted(stems)):
                for other in (second + stem, stem + second, *([second] if not first else [])):
                    if other in header and heading:
                        return i, header.index(other)
    return None


def _sides_by_content(sheet: Sheet, winner: int) -> tuple[int, int] | None:
    """The only two other columns of text, or the only two that ever hold the winner's name."""
    others = [j for j in range(sheet.width) if j != winner]
    winners = {row[winner] for row in sheet.rows[1:1000]}
    by_name = [j for j in others if any(row[j] == row[winner] for row in sheet.rows[1:1000])]
    by_text = [j for j in others if any(is_text(row[j]) for row in sheet.rows[1:1000])]
    for columns in (by_text, by_name if not all(map(is_number, winners)) else []):
        if len(columns) == 2:
            return columns[0], columns[1]
    return None


def _codes(sheet: Sheet, rows: list[tuple[str, str, str]], start: int, winner: int) -> dict[str, float]:
    """The shares that numbers in the winner's column stand for, which only the whole column can tell."""
    places = {row[2]: start + k for k, row in enumerate(rows) if row[2] not in row[:2]}
    numeric = [cell for cell in places if is_number(cell)]
    if not numeric:
        return {}
    numbers = sheet.numbers([places[cell] for cell in numeric], [winner])[:, 0].tolist()
    values, called_winner = set(numbers), start and plain(sheet.rows[0][winner]) == "winner"
    if values == {1, 2}:
        return {"1": 1.0, "2": 0.0, "x": 0.5}
    if -1 in values and values <= {-1, 0, 1}:
        return {plain(cell): (number + 1) / 2 for cell, number in zip(numeric, numbers, strict=True)}
    if called_winner and values == {0, 1}:
        raise InvalidInput(
            sheet.place(0, winner),
            "holds 0 and 1, which may be sides or the first agent's score; write left and right, or head it 'result' "
            "if 1 means that the first agent won",
        )
    return {plain(cell): number for cell, number in zip(numeric, numbers, strict=True) if 0 <= number <= 1}


def _flag(sheet: Sheet, row: int, column: int) -> bool:
    cell = sheet.rows[row][column]
    if plain(cell) not in _FLAGS:
        raise InvalidInput(sheet.place(row, column), f"must be yes or no, not {cell[:40]!r}")
    return _FLAGS[plain(cell)]


def _is_match(row: list[str]) -> bool:
    """Whether a first row is already a match, and so no header."""
    first, second, winner = row
    return is_text(first) and is_text(second) and (winner in (first, second) or is_outcome(winner))


def _has_numbers(sheet: Sheet) -> bool:
    return any(map(is_number, sheet.rows[-1][1:]))
