"""Tables with one row a profile: a column for each player's action, and one for each player's cost or payoff."""

import itertools
import math
import re
from collections.abc import Callable

import numpy as np

from hannan.errors import InvalidInput, TooLarge
from hannan.formats.documents import plain
from hannan.formats.tables import Coded, Sheet, is_entry, is_number
from hannan.games.files.options import Layout, ReadOptions
from hannan.model.arrays import MAX_DEPTH, Floats, Ints, frozen
from hannan.model.games.game import DenseGame, Sense, dense_game
from hannan.model.words import counted
from hannan.runtime.memory import require_memory

_SENSE_WORD = re.compile(
    r"(?<![a-z])(?:(costs?|loss(?:es)?)|pay-?offs?|profits?|rewards?|utility|utilities)(?![a-z])", re.IGNORECASE
)


def stated_sense(label: str) -> Sense | None:
    """The sense that a column's name gives, as in "north cost" or "payoff_2"."""
    words = _SENSE_WORD.findall(label)
    return None if not words else Sense.COSTS if words[-1] else Sense.PAYOFFS


def lists_profiles(sheet: Sheet) -> bool:
    """Whether the header names columns of costs or payoffs, or the first columns hold what no matrix would."""
    header, body = sheet.rows[0], sheet.rows[1:200]
    if not body or sheet.width < 2:
        return False
    stated = sum(bool(stated_sense(name)) for name in header)
    if any(map(stated_sense, header[1:])) and min(2, sheet.width // 2) <= stated:
        return True
    if sheet.width < 4 or not header[0] or is_entry(header[-1]):
        return False
    labels = sum(bool(row[1]) and not is_entry(row[1]) for row in body)
    return 2 * labels > len(body) or 2 * len({row[0] for row in body}) <= len(body)


def read_profiles(sheet: Sheet, options: ReadOptions, title: str) -> DenseGame:
    header = sheet.rows[0]
    action_columns, number_columns = _columns(sheet)
    if all(is_number(header[j]) for j in number_columns):
        raise InvalidInput(sheet.place(0), "must name the columns: one for each player's action, then its numbers")
    if sheet.height == 1:
        raise InvalidInput(sheet.place(0), "has no profiles below it")
    senses = {stated_sense(header[j]) for j in number_columns}
    if senses >= set(Sense):
        raise InvalidInput(sheet.place(0), "has both costs and payoffs; negate one, so that all are of one kind")
    sense = options.settle_sense(senses.pop() if len(senses) == 1 else None)

    sheet, actions, array, rows = _tabulated(sheet, action_columns, number_columns)
    players = [header[j] for j in action_columns]
    unnamed_players = all(name == f"player {i + 1}" for i, name in enumerate(players))
    unnamed_actions = all(name == str(a + 1) for names in actions for a, name in enumerate(names))

    def place(index: tuple[int, ...]) -> str:
        return sheet.place(rows(index[1:]), number_columns[index[0]])

    names = None if unnamed_players else players, None if unnamed_actions else actions
    return dense_game(array, sense, title, *names, place)


def long_columns(sheet: Sheet) -> tuple[list[int], int] | None:
    """In a table with one number a row, the columns of labels, with any of players first, and that of the numbers."""
    header, body = sheet.rows[0], sheet.rows[1:200]
    numbers = [j for j, name in enumerate(header) if stated_sense(name) or name.lower() == "value"]
    labels = [j for j in range(sheet.width) if j not in numbers]
    players = [j for j in labels if header[j].lower() in ("player", "agent")]
    if len(numbers) != 1 or len(players) > 1 or len(labels) < 2 or not all(header):
        return None
    if numbers == [0] and all(is_entry(row[-1]) for row in body):  # the corner of a matrix
        return None
    if len({row[labels[0]] for row in body}) == len(body):
        return None
    if len(labels) > 2 and not players:
        if not stated_sense(header[numbers[0]]):
            return None
        need = "two columns of actions, or else a column headed 'player'"
        raise InvalidInput(
            sheet.place(0), f"has one column of numbers and {counted(len(labels), 'other column')}, but needs {need}"
        )
    return players * (len(labels) > 2) + [j for j in labels if j not in players or len(labels) == 2], numbers[0]


def read_long(sheet: Sheet, options: ReadOptions, title: str, labels: list[int], column: int) -> DenseGame:
    """One row for each cell of the row player's matrix, or for each player at each profile."""
    header = sheet.rows[0]
    sheet, names, (array,), rows = _tabulated(sheet, labels, [column])
    stated, players = stated_sense(header[column]), [header[j] for j in labels]
    if len(labels) == 2:
        if options.layout is Layout.SYMMETRIC and sorted(names[0]) != sorted(names[1]):
            raise InvalidInput(sheet.place(0), "a symmetric game has the same actions for both players")
        order = [names[1].index(name) for name in names[0]] if options.layout is Layout.SYMMETRIC else None
        array = options.both_players(array if order is None else array[:, order], stated)
        actions = [names[0], names[1] if order is None else names[0]]

        def cell(index: tuple[int, ...]) -> str:
            return sheet.place(rows((index[1], order[index[2]] if order else index[2])), column) if index[1:] else ""

        return dense_game(array, options.settle_sense(stated), title, players, actions, cell)
    if len(names[0]) != len(labels) - 1:
        cause = f"names {counted(len(names[0]), 'player')} for {counted(len(labels) - 1, 'column')} of actions"
        raise InvalidInput(sheet.place(0, labels[0]), cause)
    # Players go with the columns of actions by name, by number, or else in order of appearance.
    own, wanted = _marks(names[0]), _marks(players[1:])
    order = [own.index(mark) for mark in wanted] if set(own) == set(wanted) and len(set(own)) == len(own) else None
    order = order or list(range(len(own)))

    def place(index: tuple[int, ...]) -> str:
        return sheet.place(rows((order[index[0]], *index[1:]) if index[1:] else ()), column)

    return dense_game(array[order], options.settle_sense(stated), title, [names[0][i] for i in order], names[1:], place)


def _tabulated(
    sheet: Sheet, labels: list[int], columns: list[int]
) -> tuple[Sheet, list[list[str]], Floats, Callable[[tuple[int, ...]], int]]:
    """The sheet that places cells, the labels along each axis, a table for each of `columns`, and a profile's row."""
    sheet, coded, numbers = sheet.columns(labels, columns)
    for column, cells in zip(labels, coded, strict=True):
        if "" in cells.labels:
            place = sheet.place(cells.first_row(cells.labels.index("")), column)
            raise InvalidInput(place, "is empty; it must name an action")
    shape = [len(cells.labels) for cells in coded]
    if math.prod(shape) != numbers.shape[1]:
        raise _misfit(sheet, coded)
    places = coded[0].codes
    for cells in coded[1:]:
        places = places * len(cells.labels)
        places += cells.codes
    if not (places[1:] > places[:-1]).all():
        order = np.full(len(places), -1)
        order[places] = np.arange(len(places))
        if order.min() < 0:
            raise _misfit(sheet, coded)
        numbers = numbers.take(order, axis=1)

    def row(profile: tuple[int, ...]) -> int:
        return int(np.argmax(places == np.ravel_multi_index(profile, shape))) + 1 if profile else 0

    return sheet, [cells.labels for cells in coded], frozen(numbers.reshape(-1, *shape)), row


def _columns(sheet: Sheet) -> tuple[list[int], list[int]]:
    """The columns of actions, and in the same order the columns of those players' numbers."""
    header = sheet.rows[0]
    numbers = [j for j, name in enumerate(header) if stated_sense(name)]
    if not numbers or 2 * len(numbers) > sheet.width:
        numbers = list(range(sheet.width // 2, sheet.width))
    if len(numbers) >= MAX_DEPTH:
        raise TooLarge(sheet.place(0), f"has {len(numbers):,} players, and a table holds fewer than {MAX_DEPTH}")
    others = [j for j in range(sheet.width) if j not in numbers]
    owners = {_player(header[j]): j for j in numbers}
    matched = [j for j in others if _player(header[j]) in owners]
    if len(matched) == len({_player(header[j]) for j in matched}) == len(numbers):
        return matched, [owners[_player(header[j])] for j in matched]
    if len(others) != len(numbers):
        need = "one for each player's action and one for each player's cost or payoff"
        raise InvalidInput(
            sheet.place(0),
            f"has {counted(sheet.width, 'column')}, but a table with a row for each profile needs {need}",
        )
    actors, earners = (_marks([header[j] for j in columns]) for columns in (others, numbers))
    if len(set(actors)) == len(actors) and set(actors) == set(earners):
        return others, [numbers[earners.index(mark)] for mark in actors]
    return others, numbers


def _marks(labels: list[str]) -> list[frozenset[str]]:
    """What tells each label from the others: 1 and 2, both in "Firm 1", "Firm 2" and in "u1", "u2"."""
    words = [frozenset(re.findall(r"\d+|[^\W\d]+", " ".join(_player(label)))) for label in labels]
    return [own - frozenset.intersection(*words) for own in words]


def _player(label: str) -> tuple[str, ...]:
    """What is left of a column's name without its kind: "Payoff of A" and "A's action" are the same player's."""
    words = re.findall(r"[^\W_]+", _SENSE_WORD.sub(" ", label).casefold())
    return tuple(word for word in words if word not in ("of", "to", "for", "s", "action", "strategy", "player"))


def _misfit(sheet: Sheet, columns: list[Coded]) -> InvalidInput:
    """Name a profile that has two rows, or none."""
    actions, chosen = tuple(cells.labels for cells in columns), np.stack([cells.codes for cells in columns])
    order = np.lexsort(chosen[::-1])
    listed = chosen[:, order]

    def named(profile: Ints) -> str:
        return f"({', '.join(repr(names[a][:40]) for names, a in zip(actions, profile, strict=True))})"

    repeats = np.flatnonzero((listed[:, 1:] == listed[:, :-1]).all(axis=0))
    if repeats.size:
        k = repeats[np.argmin(order[repeats + 1])]
        cause = f"repeats the profile {named(listed[:, k])} of {sheet.place(order[k] + 1)}"
        return InvalidInput(sheet.place(order[k + 1] + 1), cause)
    expected = np.empty((len(actions), len(order) + 1), np.int64)
    rest = np.arange(len(order) + 1)
    for i in reversed(range(len(actions))):
        rest, expected[i] = np.divmod(rest, len(actions[i]))
    k = int(np.argmin(np.append((listed == expected[:, :-1]).all(axis=0), False)))
    near = f"{'after' if k else 'before'} {sheet.place(order[max(k - 1, 0)] + 1)}"
    cause = f"has no row for the profile {named(expected[:, k])}, which belongs {near}"
    return InvalidInput("", cause + _typo(sheet, actions, chosen))


def _typo(sheet: Sheet, actions: tuple[list[str], ...], chosen: Ints) -> str:
    """A misspelt action makes many profiles seem missing, and shows as a name that is used once among common ones."""
    for names, own in zip(actions, chosen, strict=True):
        uses = np.bincount(own)
        if uses.min() == 1 and uses.max() > 1:
            rare = int(np.argmin(uses))
            return f"; {names[rare][:40]!r} is only in {sheet.place(int(np.argmax(own == rare)) + 1)}"
    return ""


def profile_rows(game: DenseGame) -> list[list[str | float]]:
    """The game as a table that says its own sense, below its title if it has one."""
    outline, count = game.outline, len(game.shape)
    require_memory(200 * count * outline.profiles, "game", f"a table of {outline.profiles:,} rows")
    players = _distinct([outline.player_name(i) for i in range(count)])
    actions = [_distinct([outline.action_name(i, a) for a in range(n)]) for i, n in enumerate(game.shape)]
    rows: list[list[str | float]] = [[f"Title: {outline.title}"], []] if outline.title else []
    rows.append([*players, *(f"{name} {game.sense.removesuffix('s')}" for name in players)])
    profiles = zip(itertools.product(*actions), plain(game.flat.T), strict=True)
    return rows + [[*profile, *numbers] for profile, numbers in profiles]


def _distinct(names: list[str]) -> list[str]:
    """Rows are matched by name, so blank and repeated names get their position added."""
    seen: dict[str, None] = {}
    for position, name in enumerate(map(str.strip, names), 1):
        while not name or name in seen:
            name = f"{name} ({position})".strip()
        seen[name] = None
    return list(seen)
