"""Polymatrix games: each player takes one action, and gets the sum of its two-player games with the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hannan.errors import InvalidInput
from hannan.families import Arguments
from hannan.families.compact import MAX_PLAYERS, CompactGame, require_players
from hannan.formats.documents import entries, fields, given, mapping, numbers, spelled
from hannan.model import validate
from hannan.model.arrays import Floats, Ints, as_floats, frozen, subscript
from hannan.model.games.game import Outline, Sense, find_bans
from hannan.runtime.memory import require_memory


@dataclass(frozen=True, eq=False)
class Edge:
    """A game between two players. `tables[0]` is the first's and `tables[1]` the second's; the first picks the row."""

    first: int
    second: int
    tables: Floats


@dataclass(frozen=True, eq=False)
class PolymatrixGame(CompactGame):
    """A game that is a sum of two-player games. Build one with `polymatrix`."""

    FAMILY = "polymatrix"

    edges: tuple[Edge, ...]

    def values_at(self, profiles: Ints) -> Floats:
        values = np.zeros(profiles.shape)
        with np.errstate(invalid="ignore"):  # infinities of both signs meet only where an action is banned
            for edge in self.edges:
                values[[edge.first, edge.second]] += edge.tables[:, profiles[edge.first], profiles[edge.second]]
        return values

    def without_bans(self) -> "PolymatrixGame":
        if not self.outline.banned:
            return self
        require_memory(sum(edge.tables.nbytes for edge in self.edges), "game", "leaving out its banned actions")
        allowed = self.outline.allowed
        edges = (
            replace(edge, tables=frozen(edge.tables[np.ix_(np.arange(2), allowed[edge.first], allowed[edge.second])]))
            for edge in self.edges
        )
        return PolymatrixGame(self.outline.without_bans(), tuple(edges))


def polymatrix(
    edges: Sequence[Mapping[str, object]],
    *,
    title: str = "",
    players: Sequence[str] | None = None,
    actions: Sequence[Sequence[str]] | None = None,
) -> PolymatrixGame:
    """A polymatrix game, in which a player's cost or payoff is the sum over its two-player games.

    Each edge has `between`, two players by name or by index from 0, and `costs` or `payoffs`: a two-player game of
    shape (2, rows, columns) in which the first of them picks the row. An action that one edge bans is banned.
    """
    items = entries(edges, "edges")
    if not items:
        raise InvalidInput("edges", "is empty; a polymatrix game needs at least one two-player game")
    names = [] if players is None else [name for _, name in entries(players, "players")]
    index = {name: i for i, name in enumerate(names) if isinstance(name, str)}
    sense = Sense.PAYOFFS if isinstance(items[0][1], Mapping) and Sense.PAYOFFS in items[0][1] else Sense.COSTS
    sizes: dict[int, int] = {}
    checked, banned = [], set[tuple[int, int]]()
    for path, item in items:
        record = fields(item, path, ("between", sense))
        pair = [_player(who, place, index) for place, who in entries(record["between"], f"{path}.between")]
        if len(pair) != 2 or pair[0] == pair[1]:
            raise InvalidInput(f"{path}.between", "must name two different players")
        tables = as_floats(record[sense], f"{path}.{sense}", ndim=3, finite=False)
        expected = (2, *(sizes.setdefault(i, max(1, n)) for i, n in zip(pair, tables.shape[1:], strict=True)))
        if tables.shape != expected:
            raise InvalidInput(f"{path}.{sense}", f"has shape {tables.shape}, but these players need {expected}")
        checked.append(Edge(pair[0], pair[1], tables))
        banned.update((pair[side], action) for side, action in _bans(tables, sense, f"{path}.{sense}"))
    listed = [] if actions is None else entries(actions, "actions")
    count = max(len(names) or len(listed), max(sizes) + 1)
    require_players(count, "players")
    for i, (path, own) in enumerate(listed):
        sizes.setdefault(i, max(1, len(entries(own, path))))
    for i in range(count):
        if i not in sizes:
            raise InvalidInput(
                "edges", f"player {i} (counting from 0) is in no edge; list every player's actions to include it"
            )
    shape = tuple(sizes[i] for i in range(count))
    for i, bans in Counter(player for player, _ in banned).items():
        if bans == shape[i]:
            raise InvalidInput("edges", f"together they ban every action of player {i} (counting from 0)")
    outline = Outline.checked(shape, sense, title, players, actions)
    return PolymatrixGame(replace(outline, banned=tuple(sorted(banned))), tuple(checked))


def _bans(tables: Floats, sense: Sense, path: str) -> tuple[tuple[int, int], ...]:
    return find_bans(tables, sense, lambda index: path + subscript(index))


def _player(who: object, path: str, index: Mapping[str, int]) -> int:
    if not isinstance(who, str):
        return validate.count(who, path, most=MAX_PLAYERS - 1)
    if who not in index:
        raise InvalidInput(path, f"{who[:60]!r} is not one of the players")
    return index[who]


# In files and messages:
NAMES = ("players", "actions")
build = polymatrix


def arguments(game: PolymatrixGame) -> Arguments:
    edges = [{"between": (edge.first, edge.second), game.sense.value: edge.tables} for edge in game.edges]
    return given(players=game.outline.players, actions=game.outline.actions) | {"edges": edges}


def to_document(game: PolymatrixGame) -> Arguments:
    """Players go by name where their names differ."""
    names, body = game.outline.players, arguments(game)
    who = names if names and len(set(names)) == len(names) else range(len(game.shape))
    for edge in body["edges"]:
        edge |= {"between": [who[i] for i in edge["between"]], game.sense.value: spelled(edge[game.sense])}
    return body


def from_document(body: Arguments) -> Arguments:
    edges = [
        mapping(edge, path)
        | {sense: numbers(edge[sense], f"{path}.{sense}", finite=False) for sense in Sense if sense in edge}
        for path, edge in entries(fields(body, "", ("edges",), NAMES)["edges"], "edges")
    ]
    return body | {"edges": edges}


def from_message(message: Arguments) -> Arguments:
    return {"edges": []} | message
