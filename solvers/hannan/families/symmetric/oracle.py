"""The oracle of a symmetric game, exact whatever strategy each player has.

Averaging one player out of the table leaves a table for one player fewer, in the same place. Each player needs all the
others averaged out, so the players are halved again and again: each half has the other averaged out once for all.
"""

from typing import NamedTuple

import numpy as np

from hannan.families.symmetric.game import SymmetricGame
from hannan.model.arrays import Floats, Ints
from hannan.model.games.counts import count_vectors, how_many, ranks_after
from hannan.runtime.jit import subroutine
from hannan.runtime.memory import require_memory


class Layout(NamedTuple):
    joining: Ints  # (rank, action): the rank with one more player on that action
    sizes: Ints  # the number of count vectors of each number of players
    starts: Ints  # each depth's rows in `tables`
    tables: Floats  # the game's own, moved towards 0, and then one for each depth of halving
    values: Floats


def lay_out(game: SymmetricGame, starts: Ints, offsets: Floats) -> tuple[Layout, int, int]:
    players, actions = len(game.shape), game.shape[0]
    sizes = np.array([how_many(others, actions) for others in range(players)])
    widest = [(players - 1) >> depth for depth in range((players - 1).bit_length())]  # others, before each halving
    firsts = np.cumsum([0, sizes[-1], *(sizes[others - 1] for others in widest)])
    work = f"{players:,} players need a table of {sizes[-1]:,} count vectors"
    require_memory(8 * actions * int(firsts[-1] + 5 * sizes[-1]), "game", work, int(sizes[-1]))
    joining = ranks_after(count_vectors(max(players - 2, 0), actions), 1).T.copy()
    offsets[:] = np.clip(0, game.table.min(), game.table.max())
    tables = np.empty((firsts[-1], actions))
    tables[: sizes[-1]] = game.table - offsets[0]
    return Layout(joining, sizes, firsts, tables, np.empty((players, actions))), 1, 3 * int(sizes.sum()) * actions**2


def extremes(game: SymmetricGame) -> tuple[Floats, Floats]:
    return np.full(len(game.shape), game.table.min()), np.full(len(game.shape), game.table.max())


@subroutine
def prepare(game: Layout, strategies: Floats) -> None:
    pass


@subroutine
def fill(game: Layout, strategies: Floats, part: int) -> None:
    players, actions = game.values.shape
    if _look_up(game, strategies):
        return
    for player in range(players):
        low, high, depth = 0, players, 0
        while high - low > 1:
            middle, source, others = (low + high) // 2, game.starts[depth], high - low - 1
            first, stop = (middle, high) if player < middle else (low, middle)
            low, high = (low, middle) if player < middle else (middle, high)
            depth += 1
            for other in range(first, stop if player == low else first):
                others -= 1
                _average_out(game, strategies[other * actions :], source, game.starts[depth], game.sizes[others])
                source = game.starts[depth]
        for action in range(actions):
            game.values[player, action] = game.tables[game.starts[depth], action]


@subroutine
def gather(game: Layout, strategies: Floats, values: Floats) -> None:
    for action in range(len(values)):
        values[action] = game.values.flat[action]


@subroutine
def _average_out(game: Layout, strategy: Floats, source: int, target: int, rows: int) -> None:
    """A row reads only itself, for the first action, and later rows. So the source may be the target."""
    for row in range(rows):
        mean = game.tables[target + row]
        for own in range(len(mean)):
            mean[own] = strategy[0] * game.tables[source + row, own]
        for action in range(1, len(mean)):
            chance, joined = strategy[action], game.tables[source + game.joining[row, action]]
            for own in range(len(mean) if chance else 0):
                mean[own] += chance * joined[own]


@subroutine
def _look_up(game: Layout, strategies: Floats) -> bool:
    """If no player mixes, fill in the values straight from the table."""
    players, actions = game.values.shape
    for chance in strategies:
        if chance != 0 and chance != 1:
            return False
    for action in range(actions):
        rank = -1
        for player in range(players):
            if strategies[player * actions + action] and rank < 0:
                rank = 0
                for k in range(len(strategies)):
                    rank = game.joining[rank, k % actions] if strategies[k] and k // actions != player else rank
            for own in range(actions if strategies[player * actions + action] else 0):
                game.values[player, own] = game.tables[rank, own]
    return True
