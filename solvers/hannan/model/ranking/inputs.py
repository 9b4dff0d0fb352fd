"""The three kinds of results that agents are ranked by. In a table, NaN is a missing result.

`read_as` is a reader's sentence on how it took a file or a data frame.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hannan.errors import InvalidInput, TooLarge
from hannan.model import validate
from hannan.model.arrays import Floats, Ints, as_floats, read_only, require_all
from hannan.model.words import counted

MAX_AGENTS = 10_000
MAX_NAMED = 12  # agents or columns in a note or a message
MAX_COUNT = 1e12  # matches in a row of a log; with more, rounding would swamp the prior

# The first agent's share of a match, by the words that logs use for it.
WORDS = {
    **dict.fromkeys(("left", "first", "home", "white", "modela", "win", "won", "homewin", "1-0", "1:0"), 1.0),
    **dict.fromkeys(("right", "second", "away", "black", "modelb", "loss", "lost", "lose", "awaywin"), 0.0),
    **dict.fromkeys(("0-1", "0:1"), 0.0),
    **dict.fromkeys(("tie", "tied", "draw", "drawn", "=", "both", "neither", "tiebothbad", "bothbad"), 0.5),
    **dict.fromkeys(("bothgood", "equal", "½", "1/2", "1/2-1/2", "½-½", "0.5-0.5"), 0.5),
}
_SHARES = WORDS | dict.fromkeys("axhw", 1.0) | dict.fromkeys("byl", 0.0) | dict.fromkeys("dt", 0.5)


class Kind(StrEnum):
    WIN_RATES = "win-rates"
    SCORES = "scores"
    TASKS = "tasks"
    MATCHES = "matches"


@dataclass(frozen=True, eq=False)
class PairTable:
    """`values[i][j]` is agent i's result against agent j. `kind` is WIN_RATES or SCORES."""

    kind: Kind
    agents: tuple[str, ...]
    values: Floats
    lower_is_better: bool
    read_as: str = ""


@dataclass(frozen=True, eq=False)
class TaskTable:
    """`values[i][t]` is agent i's score on task t."""

    agents: tuple[str, ...]
    tasks: tuple[str, ...]
    values: Floats
    lower_is_better: bool
    read_as: str = ""


@dataclass(frozen=True, eq=False)
class MatchLog:
    """In match k, agent `first[k]` took `shares[k]` from agent `second[k]`: 1 for a win, ½ for a tie, 0 for a loss.

    With `counts`, that happened `counts[k]` times.
    """

    agents: tuple[str, ...]
    first: Ints
    second: Ints
    shares: Floats
    counts: Floats | None = None
    read_as: str = ""


Results = PairTable | TaskTable | MatchLog


def from_win_rates(
    rates: ArrayLike, *, agents: Sequence[str] | None = None, lower_is_better: bool = False
) -> PairTable:
    """Agent i beats agent j in a share `rates[i][j]` of their matches. NaN or None marks a pair that never met."""
    table = _pair_table(Kind.WIN_RATES, rates, "rates", agents, lower_is_better)
    require_all(~(np.abs(table.values - 0.5) > 0.5 + 1e-9), table.values, "rates", "must be between 0 and 1")
    return table


def from_scores(scores: ArrayLike, *, agents: Sequence[str] | None = None, lower_is_better: bool = False) -> PairTable:
    """Agent i scores `scores[i][j]` against agent j, in any unit. NaN or None marks a pair that never met."""
    return _pair_table(Kind.SCORES, scores, "scores", agents, lower_is_better)


def from_tasks(
    scores: ArrayLike,
    *,
    agents: Sequence[str] | None = None,
    tasks: Sequence[str] | None = None,
    lower_is_better: bool = False,
) -> TaskTable:
    """Agent i scores `scores[i][t]` on task t, in that task's own unit. NaN or None marks a missing score."""
    values = _with_gaps(scores, "scores")
    names = _names(agents, len(values), "agent"), _names(tasks, values.shape[1], "task")
    return TaskTable(*names, values, bool(lower_is_better))


def from_matches(matches: Iterable[Sequence[object]]) -> MatchLog:
    """From rows of (name, name, winner), or of (winner, loser).

    The winner is one of the two names, a word such as "left", "right" or "tie", None for a tie, or the first agent's
    share of the match, from 0 to 1.
    """
    if isinstance(matches, str) or not isinstance(matches, Iterable):
        raise InvalidInput("matches", "must be a list of (name, name, winner) rows")
    # A long log repeats few rows, so each pair of names is checked once, and each distinct row is read once.
    pairs, rows, codes = set[tuple[str, ...]](), dict[tuple[str, str, str], int](), list[int]()
    for k, match in enumerate(matches):
        if not isinstance(match, (list, tuple, np.ndarray)) or len(match) not in (2, 3):
            raise InvalidInput(f"matches[{k}]", "must be (name, name, winner) or (winner, loser)")
        first, second = match[0], match[1]
        if not (type(first) is str and type(second) is str and (first, second) in pairs):
            first, second = validate.names(match[:2], 2, f"matches[{k}]", "agent")
            pairs.add((first, second))
        winner = first if len(match) == 2 else "tie" if match[2] is None else str(match[2])
        codes.append(rows.setdefault((first, second, winner), len(rows)))
    index = {name: i for i, name in enumerate(dict.fromkeys(name for row in rows for name in row[:2]))}
    known = []
    for code, (first, second, winner) in enumerate(rows):
        # An agent called A that didn't play in this match is a slip, not a word for the first side.
        share = _first_share(first, second, winner, is_name=winner in index)
        if share is None:
            allowed = f"{first!r}, {second!r}, left, right, tie or a share from 0 to 1"
            given = repr(winner) if winner else "empty"
            raise InvalidInput(f"matches[{codes.index(code)}]", f"the winner must be {allowed}, not {given}")
        known.append((index[first], index[second], share))
    return match_log(tuple(index), *np.reshape(known, (-1, 3))[np.array(codes, dtype=np.int64)].T)


def match_log(
    agents: Sequence[str], first: ArrayLike, second: ArrayLike, shares: ArrayLike, counts: ArrayLike | None = None
) -> MatchLog:
    """From the columns of a MatchLog, in which agents are positions in `agents`."""
    outcomes = as_floats(shares, "shares", ndim=1)
    if not len(outcomes):
        raise InvalidInput("matches", "is empty; ranking needs at least one match")
    require_all((outcomes >= 0) & (outcomes <= 1), outcomes, "shares", "must be between 0 and 1")
    names = _names(agents, len(agents), "agent")
    sides = []
    for path, side in (("first", first), ("second", second)):
        is_whole = isinstance(side, np.ndarray) and side.dtype.kind in "iu" and side.ndim == 1
        positions = _for_each_match(np.asarray(side) if is_whole else as_floats(side, path, 1), path, len(outcomes))
        valid = (positions >= 0) & (positions < len(names)) & (is_whole or positions % 1 == 0)
        require_all(valid, positions, path, "must be the position of an agent")
        sides.append(read_only(positions.astype(np.int64)))
    if counts is None:
        return MatchLog(names, sides[0], sides[1], outcomes)
    times = _for_each_match(as_floats(counts, "counts", ndim=1), "counts", len(outcomes))
    require_all((times >= 0) & (times <= MAX_COUNT), times, "counts", f"must be between 0 and {MAX_COUNT:g}")
    return MatchLog(names, sides[0], sides[1], outcomes, times)


def _for_each_match(column: NDArray[Any], path: str, matches: int) -> NDArray[Any]:
    if len(column) != matches:
        raise InvalidInput(path, f"has {counted(len(column), 'entry')} for {counted(matches, 'match', 'matches')}")
    return column


def described(results: Results) -> str:
    """What the results are, to follow "Read as"."""
    agents = counted(len(results.agents), "agent")
    if isinstance(results, MatchLog):
        matches = len(results.shares) if results.counts is None else round(results.counts.sum())
        return f"a log of {counted(matches, 'match', 'matches')} among {agents}"
    better = ", where lower is better" * results.lower_is_better
    if isinstance(results, TaskTable):
        return f"the scores of {agents} on {counted(len(results.tasks), 'task')}{better}"
    return f"a table of {results.kind.replace('-', ' ')} among {agents}{better}"


def plain(word: str) -> str:
    """A heading or a winner without letter case, blanks and the like."""
    return re.sub(r"[\s_()]", "", word.casefold()).replace("–", "-")


def _first_share(first: str, second: str, winner: str, is_name: bool) -> float | None:
    """What `winner` says that the first agent took from a match. An agent's name counts before any word."""
    if winner in (first, second):
        return float(winner == first)
    if is_name:
        return None
    word = plain(winner)
    if word in (plain(first), plain(second)):
        return float(word == plain(first))
    with contextlib.suppress(ValueError):
        if 0 <= float(word) <= 1:
            return float(word)
    return _SHARES.get(word)


def _pair_table(kind: Kind, table: ArrayLike, path: str, agents: object, lower_is_better: bool) -> PairTable:
    values = _with_gaps(table, path)
    if values.shape[0] != values.shape[1]:
        raise InvalidInput(
            path, f"must be square, but has shape {values.shape}", "for agents by tasks use `from_tasks`"
        )
    return PairTable(kind, _names(agents, len(values), "agent"), values, bool(lower_is_better))


def _with_gaps(table: ArrayLike, path: str) -> Floats:
    """A checked table of numbers, in which NaN, None and masked entries have become NaN."""
    try:
        values = np.array(table, dtype=np.float64)
        np.copyto(values, np.nan, where=getattr(table, "mask", False) if isinstance(table, np.ndarray) else False)
    except (ValueError, TypeError, OverflowError):
        values = as_floats(table, path)  # which names the fault
    as_floats(np.where(np.isnan(values), 0, values), path, ndim=2, keep=False)
    if not values.size:
        raise InvalidInput(path, "is empty; ranking needs at least one result")
    return read_only(np.ascontiguousarray(values))


def _names(given: object, count: int, noun: str) -> tuple[str, ...]:
    path = f"{noun}s"
    if noun == "agent" and count > MAX_AGENTS:
        raise TooLarge(path, f"there are {count:,}, and at most {MAX_AGENTS:,} can be ranked")
    if given is None:
        return tuple(str(i + 1) for i in range(count))
    names = validate.names(given, count, path, noun)
    name, times = Counter(names).most_common(1)[0] if names else ("", 0)
    if times > 1:
        raise InvalidInput(path, f"{name!r} names {times} {path}; give each its own name")
    return names
