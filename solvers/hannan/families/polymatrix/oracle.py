"""The oracle of a polymatrix game: one matrix–vector product for each side of each edge."""

from typing import NamedTuple

import numpy as np

from hannan.families.polymatrix.game import PolymatrixGame
from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import subroutine

_PARTS = 8


class Layout(NamedTuple):
    """A *side* is one player's table in one edge, with a row for each of the opponent's actions."""

    starts: Ints
    entries: Floats  # the sides, player by player, each moved towards 0, so that a large offset costs no accuracy
    side_starts: Ints  # each player's sides
    entry_starts: Ints  # each side's entries
    opponents: Ints
    sums: Floats


def lay_out(game: PolymatrixGame, starts: Ints, offsets: Floats) -> tuple[Layout, int, int]:
    sides = _sides(game)
    owners, opponents = (np.array([side[k] for side in sides]) for k in (0, 1))
    tables = [side[2].reshape(-1) for side in sides]
    sizes = np.array([len(table) for table in tables])
    entries, entry_starts = np.concatenate(tables), np.cumsum(sizes) - sizes
    lowest, highest = np.minimum.reduceat(entries, entry_starts), np.maximum.reduceat(entries, entry_starts)
    centres = np.clip(0, lowest, highest)
    offsets[:] = np.bincount(owners, centres, len(offsets))
    layout = Layout(
        starts, entries - np.repeat(centres, sizes), np.searchsorted(owners, np.arange(len(starts))), entry_starts,
        opponents, np.empty(starts[-1]),
    )  # fmt: skip
    return layout, _PARTS, 2 * len(entries) + 20 * len(sides)


def extremes(game: PolymatrixGame) -> tuple[Floats, Floats]:
    least, most = ([np.zeros(n) for n in game.shape] for _ in range(2))
    for owner, _, table in _sides(game):
        least[owner] += table.min(axis=0)
        most[owner] += table.max(axis=0)
    return np.array([own.min() for own in least]), np.array([own.max() for own in most])


def terms(game: PolymatrixGame, layout: Layout) -> tuple[Floats, Ints]:
    entries = np.concatenate([table.reshape(-1) for _, _, table in _sides(game)])
    return entries, np.append(layout.entry_starts, len(layout.entries))[layout.side_starts]


def matrix(game: PolymatrixGame, starts: Ints) -> Floats:
    slopes = np.zeros((starts[-1], starts[-1]))
    for owner, opponent, table in _sides(game):
        slopes[starts[owner] : starts[owner + 1], starts[opponent] : starts[opponent + 1]] += table.T
    return slopes


def _sides(game: PolymatrixGame) -> list[tuple[int, int, Floats]]:
    sides = [
        side
        for edge in game.edges
        for side in ((edge.first, edge.second, edge.tables[0].T), (edge.second, edge.first, edge.tables[1]))
    ]
    return sorted(sides, key=lambda side: side[0])


@subroutine
def prepare(game: Layout, strategies: Floats) -> None:
    pass


@subroutine
def fill(game: Layout, strategies: Floats, part: int) -> None:
    players = len(game.starts) - 1
    for player in range(players * part // _PARTS, players * (part + 1) // _PARTS):
        sums = game.sums[game.starts[player] : game.starts[player + 1]]
        for action in range(len(sums)):
            sums[action] = 0
        for side in range(game.side_starts[player], game.side_starts[player + 1]):
            opponent = game.opponents[side]
            theirs = strategies[game.starts[opponent] : game.starts[opponent + 1]]
            for row in range(len(theirs)):
                chance, entries = theirs[row], game.entries[game.entry_starts[side] + row * len(sums) :]
                if chance > 0:
                    for action in range(len(sums)):
                        sums[action] += chance * entries[action]


@subroutine
def gather(game: Layout, strategies: Floats, values: Floats) -> None:
    for action in range(len(values)):
        values[action] = game.sums[action]
