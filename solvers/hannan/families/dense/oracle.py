"""The oracle of a dense game: one pass over each player's table, skipping the rows that nobody plays.

A table is read as a matrix. The first players (the head) choose its row, and the others (the tail) its column.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.games.game import DenseGame
from hannan.runtime.jit import subroutine

_LONG_ROW = 64  # enough columns for vector instructions to pay
_PART = 2**16  # entries that are worth a core's while
_MAX_CHUNKS = 32


class Layout(NamedTuple):
    tables: Floats  # (player, row, column)
    offsets: Floats  # subtracted from every entry, so that a large one costs no accuracy
    starts: Ints
    head: int
    chunks: int  # of rows; a part is one chunk of one player's table
    row_weights: Floats  # for each head player, the others' chance of each row; last, the whole head's
    column_weights: Floats
    column_sums: Floats  # (tail player, chunk, column)


def lay_out(game: DenseGame, starts: Ints, offsets: Floats) -> tuple[Layout, int, int]:
    shape, players = game.shape, len(game.shape)
    head = next((i for i in range(players - 1, 0, -1) if math.prod(shape[i:]) >= _LONG_ROW), 1)
    tables = game.array.reshape(players, math.prod(shape[:head]), -1)
    _, rows, columns = tables.shape
    chunks = max(1, min(rows * columns // _PART, rows // 32, _MAX_CHUNKS))
    scratch = np.empty((head + 1, rows)), np.empty(columns), np.empty((players - head, chunks, columns))
    return Layout(tables, offsets, starts, head, chunks, *scratch), players * chunks, tables.size


def extremes(game: DenseGame) -> tuple[Floats, Floats]:
    return game.flat.min(axis=1), game.flat.max(axis=1)


@subroutine
def prepare(game: Layout, strategies: Floats) -> None:
    for player in range(game.head + 1):
        _product(strategies, game.starts[: game.head + 1], player, game.row_weights[player])
    _product(strategies, game.starts[game.head :], len(game.starts), game.column_weights)


@subroutine
def fill(game: Layout, strategies: Floats, part: int) -> None:
    player, chunk = divmod(part, game.chunks)
    table, offset = game.tables[player], game.offsets[player]
    rows, columns = table.shape
    weights = game.row_weights[min(player, game.head)]
    row, stop = rows * chunk // game.chunks, rows * (chunk + 1) // game.chunks
    sums = game.column_weights if player < game.head else game.column_sums[player - game.head, chunk]
    if player >= game.head:
        for column in range(columns):
            sums[column] = 0
    # Each quarter of the chunk is a stream, to keep more reads in flight. One that has ended rereads with no weight.
    ends = (row + (stop - row) // 4, row + (stop - row) // 2, stop - (stop - row) // 4, stop)
    a, b, c, d = row - 1, ends[0] - 1, ends[1] - 1, ends[2] - 1
    while True:
        a, b = _next_played(weights, a + 1, ends[0]), _next_played(weights, b + 1, ends[1])
        c, d = _next_played(weights, c + 1, ends[2]), _next_played(weights, d + 1, ends[3])
        live = (a < ends[0], b < ends[1], c < ends[2], d < ends[3])
        if not (live[0] or live[1] or live[2] or live[3]):
            return
        first, second = table[a if live[0] else row], table[b if live[1] else row]
        third, fourth = table[c if live[2] else row], table[d if live[3] else row]
        if player < game.head:
            p = q = r = s = 0.0
            for column in range(columns):
                p += sums[column] * (first[column] - offset)
                q += sums[column] * (second[column] - offset)
                r += sums[column] * (third[column] - offset)
                s += sums[column] * (fourth[column] - offset)
            for read, played, total in ((live[0], a, p), (live[1], b, q), (live[2], c, r), (live[3], d, s)):
                if read:
                    weights[played] *= total
        else:
            p, q = weights[a] if live[0] else 0.0, weights[b] if live[1] else 0.0
            r, s = weights[c] if live[2] else 0.0, weights[d] if live[3] else 0.0
            for column in range(columns):
                sums[column] += (p * (first[column] - offset) + q * (second[column] - offset)) + (
                    r * (third[column] - offset) + s * (fourth[column] - offset)
                )


@subroutine
def gather(game: Layout, strategies: Floats, values: Floats) -> None:
    for player in range(game.head):
        _fold(game.row_weights[player], game.starts[: game.head + 1], player, values)
    tail = game.starts[game.head :]
    for player in range(len(tail) - 1):
        sums, weighted = game.column_sums[player], game.column_weights
        for chunk in range(1, game.chunks):
            for column in range(len(weighted)):
                sums[0, column] += sums[chunk, column]
        _product(strategies, tail, player, weighted)
        for column in range(len(weighted)):
            weighted[column] *= sums[0, column]
        _fold(weighted, tail, player, values)


@subroutine
def _next_played(weights: Floats, row: int, stop: int) -> int:
    while row < stop and weights[row] == 0:
        row += 1
    return row


@subroutine
def _product(strategies: Floats, starts: Ints, absent: int, product: Floats) -> None:
    """The flattened outer product of these players' strategies, with ones for the absent player's."""
    product[0] = 1
    size = 1
    for player in range(len(starts) - 2, -1, -1):
        strategy = strategies[starts[player] : starts[player + 1]]
        if size == 1 and product[0] == 1:
            for action in range(len(strategy)):
                product[action] = 1.0 if player == absent else strategy[action]
        else:
            for action in range(len(strategy) - 1, -1, -1):
                chance, block = 1.0 if player == absent else strategy[action], product[action * size :]
                for entry in range(size):
                    block[entry] = chance * product[entry]
        size *= len(strategy)


@subroutine
def _fold(table: Floats, starts: Ints, player: int, values: Floats) -> None:
    """Sum a flattened table over these players onto one player's axis."""
    own = values[starts[player] : starts[player + 1]]
    run = 1
    for later in range(player + 1, len(starts) - 1):
        run *= starts[later + 1] - starts[later]
    for action in range(len(own)):
        own[action] = 0
    for start in range(0, len(table), len(own) * run):
        block = table[start:]
        if run == 1:
            for action in range(len(own)):
                own[action] += block[action]
        else:
            for action in range(len(own)):
                entries, total = block[action * run :], 0.0
                for entry in range(run):
                    total += entries[entry]
                own[action] += total
