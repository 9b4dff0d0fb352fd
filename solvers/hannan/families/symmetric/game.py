"""Symmetric games: what a player gets depends on its own action, and on how many of the others take each."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput, TooLarge
from hannan.families import Arguments
from hannan.families.compact import require_players
from hannan.families.crowd import CrowdGame
from hannan.formats.documents import fields, given, numbers
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, Ints, as_floats, frozen
from hannan.model.games.counts import count_vectors, how_many, ranks_after
from hannan.model.games.game import Outline, Sense
from hannan.model.words import counted
from hannan.runtime.memory import count_text, require_memory

MAX_ENTRIES = 20_000_000

Rule = Callable[[int, Ints], float]


@dataclass(frozen=True, eq=False)
class SymmetricGame(CrowdGame):
    """`table[k, a]` is the value of action a when the others' count vector has rank k. Build one with `symmetric`."""

    FAMILY = "symmetric"

    table: Floats

    def values_at(self, profiles: Ints) -> Floats:
        actions, columns = self.shape[0], profiles.shape[1]
        counts = np.bincount((profiles * columns + np.arange(columns)).ravel(), minlength=actions * columns)
        return np.asarray(
            self.table[np.take_along_axis(ranks_after(counts.reshape(actions, -1), -1), profiles, 0), profiles]
        )

    def values_by_counts(self, firsts: Ints, counts: Floats) -> Floats:
        everyone = counts.reshape(len(firsts), self.shape[0], -1).sum(axis=0).astype(np.int64)
        return np.tile(np.take_along_axis(self.table.T, ranks_after(everyone, -1), axis=1), (len(firsts), 1))

    def _kinds(self) -> Iterable[Hashable]:
        return self.shape

    def _group_name(self, player: int) -> str:
        return "players"


def symmetric(
    players: int,
    actions: int | Sequence[str],
    *,
    cost: Rule | ArrayLike | None = None,
    payoff: Rule | ArrayLike | None = None,
    title: str = "",
) -> SymmetricGame:
    """A game among `players` who are all alike.

    Args:
        actions: how many there are, or their names.
        cost, payoff: one of them, as `f(action, counts)`. The action is an index from 0, and `counts` is an array of
            how many of the *other* players take each action. It is called here, for every case. Or give its
            table, with a column for each action and a row for each `counts`, in descending lexicographic order.
    """
    if (cost is None) == (payoff is None):
        raise InvalidInput("cost", "give either cost or payoff" + ", not both" * (cost is not None))
    path, sense, rule = ("payoff", Sense.PAYOFFS, payoff) if cost is None else ("cost", Sense.COSTS, cost)
    require_players(count := validate.count(players, "players", least=1), "players")
    names = None
    if not isinstance(actions, Real):
        listed = list(actions) if isinstance(actions, Iterable) and not isinstance(actions, str) else actions
        names = validate.names(listed, len(listed) if isinstance(listed, list) else 0, "actions", "action")
    width = validate.count(actions if names is None else len(names), "actions", least=1, most=MAX_ENTRIES)
    # With more than 30 of both, there are over 1e17, and even counting them may be slow.
    if min(count, width) > 30 or (rows := how_many(count - 1, width)) * width > MAX_ENTRIES:
        size = "over 1e17" if min(count, width) > 30 else count_text(rows * width)
        cause = f"{count:,} players with {width:,} actions need a table of {size} numbers; the limit is {MAX_ENTRIES:,}"
        raise TooLarge("players", cause)
    table = _tabulated(rule, count - 1, width, path) if callable(rule) else as_floats(rule, path, ndim=2)
    if table.shape != (rows, width):
        down, across = counted(rows, "count vector"), counted(width, "action")
        cause = f"needs a row for each of the others' {down} and a column for each of {across}"
        raise InvalidInput(path, f"has shape {table.shape}, but {cause}")
    outline = Outline((width,) * count, sense, validate.text(title, "title"), None, (names,) * count if names else None)
    return SymmetricGame(outline, table)


def _tabulated(rule: Rule, others: int, actions: int, path: str) -> Floats:
    rows = how_many(others, actions)
    require_memory(24 * actions * rows, path, f"{others + 1:,} players need a table of {rows:,} count vectors", rows)
    vectors = count_vectors(others, actions).T
    # In 64 bits, counts[a] ** 10 would wrap round unnoticed. So only a rule that needs them, like np.log, gets them.
    with contextlib.suppress(TypeError, AttributeError, IndexError, ZeroDivisionError):
        return _evaluated(rule, vectors, object, path)
    return _evaluated(rule, vectors, np.int64, path)


def _evaluated(rule: Rule, vectors: Ints, integers: type, path: str) -> Floats:
    table = np.empty(vectors.shape)
    for row, counts in zip(table, vectors, strict=True):
        for action in range(len(row)):
            value = rule(action, counts.astype(integers))
            if not (isinstance(value, float | int | np.integer) and abs(value) <= LARGEST):
                value = float(as_floats(value, f"{path}({action}, {counts.tolist()})", ndim=0))
            row[action] = value
    return frozen(table)


# In files and messages:
NAMES = ()
build = symmetric


def arguments(game: SymmetricGame) -> Arguments:
    names = game.outline.actions and game.outline.actions[0]
    return {"players": len(game.shape), **given(actions=names), game.sense.removesuffix("s"): game.table}


def to_document(game: SymmetricGame) -> Arguments:
    return {"players": len(game.shape), "actions": game.shape[0]} | arguments(game)


def from_document(body: Arguments) -> Arguments:
    fields(body, "", ("players", "actions"), ("cost", "payoff"))
    return body | {key: numbers(body[key], key) for key in ("cost", "payoff") if key in body}


def from_message(message: Arguments) -> Arguments:
    """Actions with no names are counted by the table."""
    table = message.get("cost", message.get("payoff"))
    return {"players": 0, "actions": 1 if table is None else max(table.shape[-1], 1)} | message
