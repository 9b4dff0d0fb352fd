"""Reading a log of matches: which columns hold its agents and its results, and which rows were played."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.tables import Coded, Sheet, is_missing, is_number, is_text
from hannan.model.arrays import Floats, Ints, frozen
from hannan.model.ranking.inputs import MAX_COUNT, WORDS, MatchLog, described, match_log, plain
from hannan.model.words import counted
from hannan.ranking.files.headings import (
    LOSSES,
    RATES,
    WINS,
    Sides,
    beside,
    find,
    holds_text,
    key,
    numbers_rows,
    sides_at,
    sides_by_heading,
)
from hannan.ranking.files.labels import AGENTS, TASKS
from hannan.ranking.files.outcomes import Matches, Unclear, Verdicts, is_unplayed, scoreline

# Patterns for headings.
_VERDICTS = "winner(name|id|model|team)?", "result|outcome|verdict|preference|preferred|ftr|res|won|win|wl"
_FAINT_VERDICTS = "ft|scoreft|fulltime|(final)?score|scoreline", "label|choice|vote"
_SCORES = "(team|player)?(ft|final|fulltime)?(score|goals?|points|pts|runs|g)"
_WINS = "(n|num)?(winner|wins?|won)"
_TIES = "(winner|is|n|num)?(tie[sd]?|draw[sn]?)"
_COUNTS = "count|weight|freq(uency)?|n|(n|num)?(games|matches|battles|played)"
_OCCASIONS = "(game|match)?(date|id)|day|week|round"

_FLAGS = dict.fromkeys(("false", "no", "n"), "0") | dict.fromkeys(("true", "yes", "y", "x"), "1")


class Columns(NamedTuple):
    """The headings that the user gave, and what the results mean."""

    first: str | None
    second: str | None
    winner: str | None
    codes: str | None
    counts: str | None


class _Result(NamedTuple):
    """The columns that hold a log's results, and the method of `_Body` that reads them."""

    form: str
    columns: tuple[int, ...]


def read_log(sheet: Sheet, given: Columns, expected: bool) -> MatchLog | None:
    """The log, or None for a sheet that doesn't look like one and isn't `expected` to."""
    if (given.first is None) != (given.second is None):
        raise InvalidInput(
            "",
            "needs both agents' columns to be named, or neither",
            "give `first=…` and `second=…`",
        )
    if not any(given[:3]) and _starts_with_match(sheet):
        sheet = sheet.whole()
        rows, numbers = [["first", "second", "result"], *sheet.rows], [sheet.row_numbers[0], *sheet.row_numbers]
        sheet = dataclasses.replace(sheet, rows=rows, row_numbers=numbers)
    header = list(map(key, sheet.rows[0]))
    named = [] if given.winner is None else [given.winner]
    if named and key(named[0]) not in header:  # perhaps two scores
        named = named[0].split(",", 1)
    chosen = tuple(sheet.column(name, "winner") for name in named)
    winner = next(iter(chosen), None)
    sides = _sides(sheet, header, given, winner)
    results = list(_results(sheet, header, sides, winner)) if sides else []
    if len(chosen) == 2:
        results = [_Result("scores", chosen)]
    filled = [j for j in sides.columns if any(row[j] for row in sheet.rows[1:])] if sides else []
    if sides and not (expected or (filled and all(holds_text(sheet, j) for j in filled))):  # a, b may as well be tasks
        expected = _are_ids(sheet, sides, bool(results))
        if not expected:
            return None
    if sides and results and sheet.height > 1:
        return _log(sheet, header, sides, results, given)
    if sides and sheet.height == 1:
        raise InvalidInput(sheet.place(0), "has no matches below it")
    last = [cell for cell in sheet.rows[-1] if scoreline(cell) is None]  # those may fill a cross table
    is_grid = sheet.width - len(last) >= max(2, sheet.height - 2)
    is_wordy = sheet.height > 1 and sum(map(is_text, last)) > 1 and not any(map(is_number, last[1:]))
    if expected or ((sides or is_wordy or _has_fixtures(sheet, header)) and not is_grid):
        needs = "`first=…`, `second=…` and " * (not sides) + "`winner=…`, which may be the headings of the two scores"
        raise InvalidInput(
            sheet.place(0), "does not say which columns hold a match's names and winner", f"give {needs}"
        )
    return None


def has_counts(header: list[str]) -> bool:
    return bool(find(header, _COUNTS))


def _starts_with_match(sheet: Sheet) -> bool:
    """Whether the first row is already a match, and so no header."""
    if sheet.width != 3 or sheet.is_headed or sides_by_heading(sheet, list(map(key, sheet.rows[0]))):
        return False
    first, second, winner = sheet.rows[0]
    return is_text(first) and is_text(second) and (winner in (first, second) or plain(winner) in WORDS)


def _sides(sheet: Sheet, header: list[str], given: Columns, winner: int | None) -> Sides | None:
    if given.first is not None and given.second is not None:
        if (first := sheet.column(given.first, "first")) == (second := sheet.column(given.second, "second")):
            raise InvalidInput(
                "", "needs two columns of agents", "give different headings for `first=…` and `second=…`"
            )
        return sides_at(header, first, second)._replace(is_given=True)
    if sides := sides_by_heading(sheet, header):
        return sides
    # The only two other columns of text, or the only two that ever hold the winner's name.
    winner = next(iter(find(header, "|".join(_VERDICTS))), None) if winner is None else winner
    others, body = [j for j in range(sheet.width) if j != winner], sheet.rows[1:1000]
    by_text = [j for j in others if holds_text(sheet, j)]
    if winner is None:  # as in red, blue, red_score, blue_score
        return next((s for s in _each_pair(header, by_text[:8]) if beside(header, s, _SCORES)), None)
    by_name = [j for j in others if any(row[j] == row[winner] and is_text(row[j]) for row in body)]
    return next((sides_at(header, *columns) for columns in (by_text, by_name) if len(columns) == 2), None)


def _each_pair(header: list[str], columns: list[int]) -> Iterator[Sides]:
    return (sides_at(header, first, second) for first, second in itertools.combinations(columns, 2))


def _overlap(sheet: Sheet, first: int, second: int) -> bool:
    return not {row[first] for row in sheet.rows[1:]}.isdisjoint(row[second] for row in sheet.rows[1:])


def _has_fixtures(sheet: Sheet, header: list[str]) -> bool:
    """Whether two columns hold much the same names but never the same one in a row, under whatever headings."""
    if find(header, f"{AGENTS}|{TASKS}"):
        return False
    texts = [j for j in range(min(sheet.width, 12)) if holds_text(sheet, j)]
    for own, other in itertools.combinations(([row[j] for row in sheet.rows[1:200]] for j in texts), 2):
        shared = set(filter(is_text, own)) & set(other)
        if len(shared) > max(2, len(set(own)) / 3) and all(map(str.__ne__, own, other)):
            return True
    return False


def _are_ids(sheet: Sheet, sides: Sides, has_result: bool) -> bool:
    """Whether two columns of numbers name agents. An agent never meets itself, where two scores may well be equal."""
    pairs = [[row[j] for j in sides.columns] for row in sheet.rows[1:200]]
    if not all(cell.isdigit() for pair in pairs for cell in pair if not is_missing(cell)):
        return False
    if has_result and (sides.stem or len(sides.marks[0]) > 1):
        return True
    is_linked = _overlap(sheet, *sides.columns) and all(first != second for first, second in pairs)
    return is_linked and (has_result or bool(sides.stem)) and not holds_text(sheet, 0)


def _results(sheet: Sheet, header: list[str], sides: Sides, winner: int | None) -> Iterator[_Result]:
    """Each way in which the columns give the results, the surest first."""
    ties = tuple(find(header, _TIES)[:1])
    wins, losses = find(header, WINS), find(header, f"{LOSSES}|(n|num)?loss")
    records = beside(header, sides, _WINS) or ((wins[0], losses[0]) if wins and losses else None)
    if records and records[0] in wins and not ties and header[records[0]] == "w":
        ties = tuple(find(header, "d|t")[:1])
    if winner is not None and winner not in (*sides.columns, *(records or ()), *ties):
        yield _Result("verdicts", (winner,))
        return
    if sides.names_winner and winner is None and not ties and (scores := beside(header, sides, "score|goals")):
        yield _Result("first_outscores", scores)
        return
    if sides.names_winner or winner in sides.columns:
        yield _Result("first_wins" if winner != sides.columns[1] else "second_wins", ties)
        return
    if records:
        yield _Result("records", (*records, *ties))
    elif (wins := find(header, "(n|num)?wins")) and (played := find(header, _COUNTS)):
        yield _Result("wins_of", (wins[0], played[0], *ties))
    for pattern in _VERDICTS:
        yield from (_Result("verdicts", (j,)) for j in find(header, pattern)[:1])
    if scores := beside(header, sides, _SCORES) or _for_and_against(header):
        yield _Result("scores", scores)
    own = f"({sides.marks[0]}|{header[sides.columns[0]]})(wins?|won)"
    for pattern in (own, *_FAINT_VERDICTS, RATES):
        yield from (_Result("verdicts", (j,)) for j in find(header, pattern)[:1])


def _for_and_against(header: list[str]) -> tuple[int, int] | None:
    own = find(header, "(team)?(score|goals|points|pts)(for)?|gf")
    other = find(header, "(opp|opponent)(score|goals|points|pts)|(goals|points|pts)against|ga")
    return (own[0], other[0]) if own and other else None


def _log(sheet: Sheet, header: list[str], sides: Sides, results: list[_Result], given: Columns) -> MatchLog:
    """Scores settle a column of verdicts that is in doubt."""
    try:
        return _Body(sheet, header, sides, results[0], given).log()
    except Unclear:
        scores = [result for result in results[1:] if result.form == "scores"]
        if given.codes or not scores:
            raise
        return _Body(sheet, header, sides, scores[0], given).log()


def _is_mirrored(first: Ints, second: Ints, shares: Floats, counts: Floats | None) -> bool:
    """Whether swapping the sides of every match gives the same log."""
    times = np.ones(len(shares)) if counts is None else counts
    own, swapped = np.array([[first, second, shares, times], [second, first, 1 - shares, times]])
    return bool((first != second).any()) and np.allclose(
        own[:, np.lexsort(own[::-1])], swapped[:, np.lexsort(swapped[::-1])], 0, 1e-9
    )


def _first_listings(first: Ints, second: Ints, shares: Floats, occasions: Ints) -> Ints | None:
    """The rows to keep, where two agents meet once on an occasion and some matches are listed from both sides."""
    pairs = np.array([occasions, np.minimum(first, second), np.maximum(first, second)])
    order = np.lexsort(pairs)
    repeats = np.flatnonzero((np.diff(pairs[:, order]) == 0).all(axis=0))
    own, other = order[repeats], order[repeats + 1]
    are_mirrors = (first[own] != first[other]) & np.isclose(shares[own] + shares[other], 1)
    # A few doubleheaders aside, every repeat must be a mirror. Among separate matches about a quarter would be.
    if are_mirrors.sum() < max(2, 0.9 * len(repeats)):
        return None
    return np.delete(np.arange(len(first)), other[are_mirrors])


class _Body:
    """A log's rows. Each way to read results gives shares, their counts or None, and itself in words.

    A row may stand for several outcomes, which then lie along a first axis. A share is NaN if nothing was played.
    """

    def __init__(self, sheet: Sheet, header: list[str], sides: Sides, result: _Result, given: Columns) -> None:
        if (codes := given.codes) and result.form != "verdicts":
            raise InvalidInput(
                "", "has no single column that says who won", "name one with `winner=…`, or leave out `codes=…`"
            )
        counts = [] if result.form in ("records", "wins_of") else find(header, _COUNTS)[:1]
        if result.form == "records":  # beside one-hot columns, but not beside counts, which it would only add up
            counts = find(header, "weight") or find(header, "count") * header[result.columns[0]].startswith("winner")
        counts = [j for j in counts if not numbers_rows([row[j] for row in sheet.rows[1:]])]
        if given.counts is not None:
            counts = [] if given.counts == "none" else [sheet.column(given.counts, "counts")]
        self._occasion = find(header, _OCCASIONS)[:1] * sides.names_opponent
        self._sides, self._result, self._codes, self._count = sides, result, codes, next(iter(counts), None)
        # Where a walkover or a postponement is marked. An arena's comments are prose, and slow to search.
        self._remarks = find(header, "status|score" + "|comment" * sides.names_winner)
        self._has_colours = bool(find(header, "colou?r"))
        used = [*sides.columns, *result.columns, *counts[:1], *self._remarks, *self._occasion]
        self._sheet, cells, _ = sheet.columns(used)
        self._cells = dict(zip(used, cells, strict=True))
        first, second = cells[:2]
        both = Coded.of([*first.labels, *second.labels])
        self._matches = Matches(both.labels, first.codes, both.codes[len(first.labels) :].take(second.codes))

    def log(self) -> MatchLog:
        shares, counts, how = getattr(self, self._result.form)(*self._result.columns)
        played = ~np.isnan(shares) if counts is None else ~np.isnan(shares) & (counts > 0)
        for j in set(self._remarks) - set(self._result.columns):
            labels, codes = self._cells[j]
            played &= np.array([is_missing(text) or not is_unplayed(text) for text in labels])[codes]
        absent = np.flatnonzero(~np.atleast_2d(played).any(axis=0))
        if self._count is not None:
            weights = self._amounts(self._count)
            self._refuse(np.isnan(weights) & np.atleast_2d(played).any(axis=0), self._count, "must be a number")
            how += f", and each row counts as its {self._name(self._count)} of matches"
            if (weights % 1 > 0).any():  # no numbers of matches, so only their ratios can matter
                weights, how = weights / np.nanmean(weights), how + ", scaled to an average of 1"
            counts = weights if counts is None else counts * weights
            played &= counts > 0
        if not played.any():
            raise InvalidInput("", "has no match with a result")

        agents, first, second = self._matches
        for column, side in zip(self._sides.columns, (first, second), strict=True):
            if "" in agents:
                self._refuse((side == agents.index("")) & played, column, "needs an agent's name")
        if played.ndim > 1 or not played.all():
            first, second, shares = (np.broadcast_to(x, played.shape)[played] for x in (first, second, shares))
            counts = None if counts is None else counts[played]
            present = np.bincount(first, minlength=len(agents)) + np.bincount(second, minlength=len(agents)) > 0
            agents, position = [agents[i] for i in np.flatnonzero(present)], np.cumsum(present) - 1
            first, second = position[first], position[second]
        is_mirrored = self._sides.names_opponent and _is_mirrored(first, second, shares, counts)
        once = np.flatnonzero(first < second) if is_mirrored else None
        for j in self._occasion if once is None else ():
            once = _first_listings(first, second, shares, np.broadcast_to(self._cells[j].codes, played.shape)[played])
        if once is not None:
            first, second, shares = first[once], second[once], shares[once]
            counts = None if counts is None else counts[once]
            how += ", counting once each match that is listed from both sides"
        log = match_log(agents, first, second, frozen(shares), counts)
        between = " and ".join(map(self._name, self._sides.columns))
        if len(absent):
            where = f"{'from ' * (len(absent) > 1)}{self._sheet.place(int(absent[0]) + 1)}"
            how += f", leaving out {counted(len(absent), 'unplayed game')} ({where})"
        return dataclasses.replace(log, read_as=f"Read as {described(log)}, between {between}, where {how}.")

    def verdicts(self, column: int) -> tuple[Floats, None, str]:
        verdicts = Verdicts(self._sheet, column, self._cells[column], self._sides, self._matches)
        shares, words = verdicts.read(self._codes)
        if not self._sides.is_given:
            self._require_known_order(column, shares)
        return shares, None, f"{self._name(column)} {words}"

    def _require_known_order(self, column: int, shares: Floats) -> None:
        """A result such as 3-1 or W is the first side's, and the headings may leave it open which that is."""
        (agents, first, second), (columns, marks, *_), cells = self._matches, self._sides, self._cells[column]
        place, said = self._sheet.place(0, column), {plain(cell) for cell in set(cells.labels) - set(agents)}
        by_colour = self._has_colours and marks[0] != "white" and said & {"white", "black", "1-0", "0-1"}
        if by_colour or (self._sides.names_opponent and said & {"white", "black", "home", "away"}):
            advice = "head the agents' columns white and black, or home and away, with each agent under its own"
            raise Unclear(place, f"says which colour or venue won, and not which agent; {advice}")
        if marks[0] == "home" and columns[0] > columns[1] and "home" not in key(self._sheet.rows[0][column]):
            as_listed = Sides(columns[::-1], marks[::-1]), Matches(agents, second, first)
            others, _ = Verdicts(self._sheet, column, cells, *as_listed).read(self._codes)
            if not np.allclose(shares, 1 - others, equal_nan=True):
                home, away = (self._sheet.rows[0][j] for j in columns)
                advice = f"give `first={away!r}` and `second={home!r}`, or `first={home!r}` and `second={away!r}`"
                raise Unclear(
                    place, "does not say whether its results are from the home or the away side's point of view", advice
                )

    def first_wins(self, ties: int | None = None) -> tuple[Floats, None, str]:
        shares = np.ones(len(self._matches.first))
        if ties is None:
            return shares, None, "the first wins"
        tied = np.nan_to_num(self._amounts(ties))
        self._refuse((tied != 0) & (tied != 1), ties, "must be yes or no")
        return shares - tied / 2, None, f"the first wins unless {self._name(ties)} says that they tied"

    def first_outscores(self, own: int, other: int) -> tuple[Floats, None, str]:
        advice = f"add a column 'draw', or give `winner={self._name(self._sides.columns[0])}` if the first always wins"
        self._refuse(
            self._numbers(own) == self._numbers(other),
            own,
            "the winner's score equals the loser's, as in a draw",
            advice,
        )
        return self.first_wins()

    def second_wins(self, *ties: int) -> tuple[Floats, None, str]:
        shares, _, words = self.first_wins(*ties)
        return 1 - shares, None, words.replace("first", "second", 1)

    def scores(self, own: int, other: int) -> tuple[Floats, None, str]:
        first, second = self._numbers(own), self._numbers(other)
        for column, missing, known in ((own, first, second), (other, second, first)):
            self._refuse(np.isnan(missing) & ~np.isnan(known), column, "must be a number, as the other side's score is")
        return (np.sign(first - second) + 1) / 2, None, f"the higher of {self._name(own)} and {self._name(other)} wins"

    def records(self, *columns: int) -> tuple[Floats, Floats, str]:
        """Counts of wins, losses and ties, of which one-hot columns are a case."""
        counts = np.nan_to_num([self._amounts(j) for j in columns])
        if len(columns) == 2 and counts.sum(axis=0).max() == 1:
            advice = "may be a tie or a match that was not played; add a column 'tie', or delete the row"
            known = ~np.isnan(self._amounts(columns[0]))
            self._refuse(known & (counts.sum(axis=0) == 0), columns[0], f"is 0 for both sides, which {advice}")
        outcomes = ("the first's wins", "the second's", "ties")
        words = ", ".join(f"{self._name(j)} counts {outcome}" for j, outcome in zip(columns, outcomes, strict=False))
        return np.array([[1], [0], [0.5]])[: len(columns)], counts, words

    def wins_of(self, wins: int, played: int, *ties: int) -> tuple[Floats, Floats, str]:
        won, total, *tied = np.nan_to_num([self._amounts(j) for j in (wins, played, *ties)])
        counts = np.array([won, total - won - sum(tied), *tied])
        self._refuse(counts[1] < 0, played, "is less than the wins and ties")
        words = f"the first won {self._name(wins)} of {self._name(played)}"
        return np.array([[1], [0], [0.5]])[: len(counts)], counts, words

    def _numbers(self, column: int, flags: bool = False) -> Floats:
        cells = self._cells[column]
        texts = [_FLAGS.get(cell.lower(), cell) if flags else cell for cell in cells.labels]
        texts = ["" if is_unplayed(text) or text == "P" else text for text in texts]  # P is for postponed
        return self._sheet.coded_numbers(Coded(texts, cells.codes), column)

    def _amounts(self, column: int) -> Floats:
        amounts = self._numbers(column, flags=True)
        self._refuse((amounts < 0) | (amounts > MAX_COUNT), column, f"must be between 0 and {MAX_COUNT:g}")
        return amounts

    def _refuse(self, faulty: np.ndarray, column: int, cause: str, *advice: str) -> None:
        if faulty.any():
            row = int(np.atleast_2d(faulty).any(axis=0).argmax()) + 1
            raise InvalidInput(self._sheet.place(row, column), cause, *advice)

    def _name(self, column: int) -> str:
        return repr(self._sheet.rows[0][column][:60])
