"""What a column of results means. One reading must fit the whole column, and two that fit must agree."""

import math
import re
from typing import NamedTuple

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.tables import Coded, Sheet, is_missing, is_number
from hannan.formats.tables.numerals import parse_numbers
from hannan.model.arrays import Floats, Ints
from hannan.model.ranking.inputs import WORDS, plain
from hannan.ranking.files.headings import RATES, Sides, key

_MEANINGS = {"first": 1.0, "tie": 0.5, "second": 0.0, "unplayed": math.nan}
_UNPLAYED = {"*", "tbd", "tba", "v", "vs", "-:-", "p-p", "nr", "noresult", "void", "postponed", "cancelled", "canceled"}
_UNPLAYED |= {"abandoned", "unplayed", "scheduled", "ppd", "w/o", "walkover"}
_TIES = dict.fromkeys("dtx", 0.5) | {"0.5": 0.5, "0,5": 0.5}
_LETTERS = ("w", "l"), ("h", "a"), ("a", "b"), ("l", "r"), ("w", "b")
_YES_NO = dict.fromkeys(("true", "yes", "y"), 1.0) | dict.fromkeys(("false", "no", "n"), 0.0)
_SCORELINE = re.compile(
    r"\[?(\d{1,3}) ?[-–:,] ?(\d{1,3})\]?(?!.*\)[ ,]*\d)(?: ?[(*].*| ?[a-z. ]+)?"  # but not the first of several sets
    r"|([wldt]),? \d+ ?[-–:] ?\d+.*"
)
_CHOICE = re.compile(r"winner.*|prefer.*|label|choice|chosen|vote")  # headings under which a number may name a side
_UNREAD = -1.0  # among shares, a cell that says nothing of its match


class Matches(NamedTuple):
    """A log's agents, and the two in each row."""

    agents: list[str]
    first: Ints
    second: Ints


class Reading(NamedTuple):
    """What the first agent takes for each distinct cell. A cell that it cannot read is absent.

    `words` describe it, and `codes` would choose it. One that the headings favour goes before others that fit.
    """

    shares: dict[str, float]
    words: str
    codes: str
    is_favoured: bool = False


class Unclear(InvalidInput):
    """No one reading fits a column of results."""


def is_unplayed(cell: str) -> bool:
    return is_missing(cell) or plain(cell) in _UNPLAYED


def parse_codes(text: str) -> dict[str, float]:
    """From "0=first,1=second"."""
    codes = {}
    for item in text.split(","):
        cell, equals, meaning = (part.strip() for part in item.rpartition("="))
        if not equals or meaning.lower() not in _MEANINGS:
            cause = f"{item[:40]!r} is not a code with its meaning, which is one of {', '.join(_MEANINGS)}"
            raise InvalidInput("", cause, 'give a list as in `codes="0=first,1=second"`, or `codes="names"`')
        codes["" if cell.lower() == "empty" else plain(cell)] = _MEANINGS[meaning.lower()]
    return codes


def scoreline(cell: str) -> float | None:
    """The first side's share of a match that ended as in 2-0, 1:1 (aet) or W 3-1."""
    if is_number(cell) or not (parts := _SCORELINE.fullmatch(cell.lower())):
        return None
    return (
        {"w": 1.0, "l": 0.0}.get(parts[3], 0.5) if parts[3] else float(np.sign(int(parts[1]) - int(parts[2])) + 1) / 2
    )


class Verdicts:
    """One column of a log, in which each row says who won."""

    def __init__(self, sheet: Sheet, column: int, cells: Coded, sides: Sides, matches: Matches) -> None:
        self._sheet, self._column, self._cells, self._sides, self._matches = sheet, column, cells, sides, matches
        self._heading = key(sheet.rows[0][column])

    def read(self, codes: str | None) -> tuple[Floats, str]:
        """The first agent's share of each match, or NaN where there was none, and the reading in words."""
        labels, agents = self._cells.labels, set(self._matches.agents)
        given = parse_codes(codes) if codes not in (None, "names") else {}
        settled = {cell: math.nan for cell in labels if is_unplayed(cell) and cell not in agents - {""}}
        if self._sides.marks[0] == "white":  # in chess, both sides forfeited
            settled |= {cell: math.nan for cell in labels if plain(cell) == "0-0"}
        settled |= {cell: given[""] for cell in labels if "" in given and is_missing(cell) and cell in settled}
        settled |= {cell: given[plain(cell)] for cell in labels if plain(cell) in given}
        cells = [cell for cell in labels if cell not in settled]

        named = self._by_name(settled)
        readings = [] if codes == "names" else self._readings(cells, given)
        fitting = [reading for reading in readings if len(reading.shares) == len(cells)]
        fitting = [reading for reading in fitting if reading.is_favoured] or fitting
        options = [(self._cells.spread(reading.shares | settled), reading) for reading in fitting]
        if not agents.isdisjoint(cells) or not options:
            if not (named == _UNREAD).any():
                by_name = named, Reading({}, "names the winner", "names")
                are_numbers = all(is_number(cell) for cell in cells if cell in agents)
                if not (are_numbers and options):
                    options = [by_name]
                elif _CHOICE.fullmatch(self._heading):
                    options.append(by_name)
            elif not options or not all(is_number(cell) or len(cell) == 1 for cell in cells if cell in agents):
                raise self._misfit(named, readings)
        shares, reading = options[0]
        if others := [other for differing, other in options if not np.array_equal(differing, shares, equal_nan=True)]:
            advice = " or ".join(dict.fromkeys(f"`codes={each.codes!r}`" for each in (reading, *others)))
            raise Unclear(self._sheet.place(0, self._column), "can be read in more than one way", f"give {advice}")
        if "" not in given:
            self._require_no_hidden_ties(shares)
        return shares, f"follows the codes {codes}" if given else reading.words

    def _words(self) -> dict[str, float]:
        """Those that mean the same in any column, and the agents' own headings."""
        headings = (plain(self._sheet.rows[0][j]) for j in self._sides.columns)
        words = dict(WORDS)
        for share, heading, mark in zip((1.0, 0.0), headings, self._sides.marks, strict=True):
            spellings = heading, mark, f"{mark}win", f"{mark}wins", f"{heading}wins", f"winner{heading}"
            words |= {word: share for word in spellings if mark and len(word) > 1 and not is_number(word)}
        return words

    def _by_name(self, settled: dict[str, float]) -> Floats:
        """Each row's share if cells are names or plain words, with _UNREAD where one is neither."""
        agents, first, second = self._matches
        exact, loose = {name: i for i, name in enumerate(agents)}, {plain(name): i for i, name in enumerate(agents)}
        words = self._words() | _TIES
        # An agent that didn't play in this match is a slip, not a word for a side.
        others = {c: _UNREAD if c in exact else words.get(plain(c), _UNREAD) for c in self._cells.labels} | settled
        winners = [-1 if c in settled else exact.get(c, loose.get(plain(c), -1)) for c in self._cells.labels]
        shares = self._cells.spread(others)
        if max(winners) >= 0:
            winner = np.array(winners)[self._cells.codes]
            shares[winner == second], shares[winner == first] = 0, 1
        return shares

    def _readings(self, cells: list[str], given: dict[str, float]) -> list[Reading]:
        words, (own, other) = self._words(), self._sides.marks

        def shares(meanings: dict[str, float]) -> dict[str, float]:
            return {cell: meanings[plain(cell)] for cell in cells if plain(cell) in meanings}

        def coded(win: str, loss: str, meanings: dict[str, float], is_favoured: bool = False) -> Reading:
            found = shares(words | _TIES | meanings)
            ties = "".join(f",{cell}=tie" for cell, share in found.items() if share == 0.5 and cell.isalpha())
            text = f"has {win} where the first wins and {loss} where the second does"
            return Reading(found, text, f"{win}=first,{loss}=second{ties}", is_favoured)

        readings = [Reading(shares(words), "says which side won", "", True)]
        initials = own[:1], other[:1]
        is_usual = initials in _LETTERS or initials[::-1] in _LETTERS or initials == self._sides.marks
        for win, loss in [*_LETTERS, *[initials] * (len(set(initials)) == 2 and "".join(initials).isalpha())]:
            readings.append(coded(win.upper(), loss.upper(), {win: 1, loss: 0}, is_usual and (win, loss) == initials))
        if not _CHOICE.fullmatch(self._heading):
            readings.append(Reading(shares(words | _TIES | _YES_NO), "says whether the first won", "y=first,n=second"))
        if lines := {cell: share for cell in cells if (share := scoreline(cell)) is not None}:
            readings.append(Reading(shares(words | _TIES) | lines, "holds both sides' scores", "", True))
        if numbers := [cell for cell in cells if is_number(cell)]:
            sheet, place = self._sheet, self._sheet.place(0, self._column)
            values = parse_numbers(numbers, lambda _: place, sheet.separator, sheet.decimal).tolist()
            for first, second in self._scales(values, given):
                scaled = ((value - second) / (first - second) + 0.0 for value in values)
                meanings = dict(zip(map(plain, numbers), scaled, strict=True))
                found = coded(f"{first:g}", f"{second:g}", meanings)
                readings.append(found._replace(shares={c: s for c, s in found.shares.items() if 0 <= s <= 1}))
            if _CHOICE.fullmatch(self._heading) and set(cells) == {"0", "1", "-1"}:  # the winner's index, or none
                readings.append(Reading({"0": 1, "1": 0, "-1": 0.5}, "", "0=first,1=second,-1=tie"))
        return readings

    def _scales(self, values: list[float], given: dict[str, float]) -> list[tuple[float, float]]:
        """The numbers that may stand for a win and for a loss, with shares of a match between them."""
        ends = {share: float(cell) for cell, share in given.items() if re.fullmatch(r"-?\d+(\.\d+)?", cell)}
        if {0, 1} <= ends.keys():
            return [(ends[1], ends[0])]
        if re.fullmatch(RATES, self._heading):
            return [(100 if max(values) > 1 else 1, 0)]
        is_choice, from_zero = _CHOICE.fullmatch(self._heading), self._sides.marks == ("0", "1")
        if from_zero:
            return [(0, 1)] if is_choice else [(0, 1), (1, 0)]
        is_share = not is_choice or (self._heading == "winner" and any(0 < value < 1 for value in values))
        scales: list[tuple[float, float]] = [(1, 0)] if is_share else [(1, 0), (0, 1)]
        if min(values) == -1:
            return [(1, -1), (-1, 1)] if is_choice else [(1, -1)]
        return scales if "score" in self._heading else [(1, 2), *scales]

    def _misfit(self, named: Floats, readings: list[Reading]) -> InvalidInput:
        """Name the first cell that the most successful reading cannot take."""
        failures = [named == _UNREAD]
        for reading in readings:
            unread = {c: float(c not in reading.shares and not is_unplayed(c)) for c in self._cells.labels}
            failures.append((self._cells.spread(unread) > 0) & (failures[0] | is_number(self._cells.labels[0])))
        row = int(min(filter(np.any, failures), key=np.count_nonzero).argmax())
        agents, first, second = self._matches
        cell = self._cells.labels[self._cells.codes[row]][:40]
        allowed = f"{agents[first[row]]!r}, {agents[second[row]]!r}, a tie, or a code that the whole column shares"
        advice = f"say what the codes mean, as in `codes={cell + '=tie'!r}` or `codes='1=first,2=second,0=tie'`"
        return Unclear(self._sheet.place(row + 1, self._column), f"the winner must be {allowed}, not {cell!r}", advice)

    def _require_no_hidden_ties(self, shares: Floats) -> None:
        """Some logs leave the winner empty for a tie. Matches yet to be played come last."""
        if not _CHOICE.fullmatch(self._heading) or not (absent := np.isnan(shares)).any() or (shares == 0.5).any():
            return
        empty = absent & (self._cells.spread({cell: float(is_missing(cell)) for cell in self._cells.labels}) > 0)
        if empty.any() and not absent[empty.argmax() :].all():
            advice = "give `codes='empty=tie'` or `codes='empty=unplayed'`"
            place = self._sheet.place(int(empty.argmax()) + 1, self._column)
            raise Unclear(place, "has no winner, which may mean a tie or a match that was not played", advice)
