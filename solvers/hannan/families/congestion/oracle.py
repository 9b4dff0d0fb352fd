"""The oracle of a congestion game, exact and linear in the number of players.

On one resource, user k expects E ℓ(wₖ + load of earlier users + load of later users). A forward sweep keeps the moments
of the earlier load, and a backward sweep averages the later load into the polynomial. No step subtracts, so a high
degree or a heavy user loses no accuracy.
"""

from typing import NamedTuple

import numpy as np

from hannan.families.congestion.game import CongestionGame
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Distribution
from hannan.runtime.jit import subroutine
from hannan.runtime.memory import require_memory

_LANES = 8  # resources swept side by side, in vector registers


class Layout(NamedTuple):
    """A *use* is one player's possible use of one resource, and a *step* is one resource of one player's route."""

    latencies: Floats  # (block of resources, power, lane)
    block_starts: Ints  # each block's rows in the arrays below
    weights: Floats  # (row, lane): a row holds one use of each resource in the block, or a weight of 0
    chances: Floats
    delays: Floats
    moments: Floats  # (row, power, lane), of the load of the earlier users
    scratch: Floats
    step_starts: Ints  # each action's steps
    step_uses: Ints  # each step's position in the flattened (row, lane) arrays


def lay_out(game: CongestionGame, starts: Ints, offsets: Floats) -> tuple[Layout, int, int]:
    actions, resources = _steps(game)
    players = np.searchsorted(starts, actions, side="right") - 1
    uses, step_uses = np.unique(resources * len(game.shape) + players, return_inverse=True)
    used, users = np.divmod(uses, len(game.shape))
    # Resources with about as many users share a block, so that few lanes idle.
    counts = np.bincount(used, minlength=len(game.resources))
    order = np.argsort(-counts, kind="stable")
    block, lane = np.divmod(np.argsort(order), _LANES)
    block_starts = np.concatenate([[0], np.cumsum(counts[order[::_LANES]])])
    positions = (block_starts[block[used]] + np.arange(len(uses)) - (np.cumsum(counts) - counts)[used]) * _LANES
    positions += lane[used]
    blocks, rows, powers = len(block_starts) - 1, int(block_starts[-1]), game.latencies.shape[1]
    require_memory(8 * rows * _LANES * (powers + 3), "players", f"the routes of {len(game.shape):,} players")
    latencies, weights = np.zeros((blocks, powers, _LANES)), np.zeros((rows, _LANES))
    latencies[block, :, lane] = game.latencies
    weights.reshape(-1)[positions] = game.weights[users]
    layout = Layout(
        latencies, block_starts, weights, np.empty_like(weights), np.empty_like(weights),
        np.empty((rows, powers, _LANES)), np.empty((blocks, 2, powers, _LANES)),
        np.searchsorted(actions, np.arange(starts[-1] + 1)), positions[step_uses],
    )  # fmt: skip
    return layout, blocks, weights.size * powers**2 + starts[-1]


def extremes(game: CongestionGame) -> tuple[Floats, Floats]:
    """Between a route's latencies with the player alone and with everyone who could join it."""
    heaviest = np.zeros(len(game.resources))
    for group in game.groups:
        heaviest[list(set().union(*group.routes))] += group.count * group.weight
    actions, resources = _steps(game)
    loads = np.repeat(game.weights, game.shape)[actions], heaviest[resources]
    rising, falling = np.maximum(game.latencies, 0)[resources].T, np.minimum(game.latencies, 0)[resources].T
    least, most = (
        np.bincount(actions, np.polyval(rising[::-1], up) + np.polyval(falling[::-1], down), sum(game.shape))
        for up, down in (loads, loads[::-1])
    )
    firsts = np.cumsum(game.shape) - game.shape
    return np.minimum.reduceat(least, firsts), np.maximum.reduceat(most, firsts)


def statistics(game: CongestionGame, answer: Distribution) -> dict[str, dict[str, float]]:
    actions, resources = _steps(game)
    flows = np.concatenate(answer.marginals()) * np.repeat(game.weights, game.shape)
    loads = np.bincount(resources, flows[actions], len(game.resources))
    return {"load": dict(zip(game.resources, loads.astype(float).tolist(), strict=True))}


def _steps(game: CongestionGame) -> tuple[Ints, Ints]:
    """The action, in flat numbering, and the resource of every step."""
    lengths: list[int] = []
    resources: list[int] = []
    for group in game.groups:
        lengths += [len(route) for route in group.routes] * group.count
        resources += [resource for route in group.routes for resource in route] * group.count
    return np.repeat(np.arange(len(lengths)), lengths), np.array(resources, dtype=np.int64)


@subroutine
def prepare(game: Layout, strategies: Floats) -> None:
    for row in range(len(game.chances)):
        for lane in range(_LANES):
            game.chances[row, lane] = 0
    for action in range(len(strategies)):
        if strategies[action] > 0:
            for use in game.step_uses[game.step_starts[action] : game.step_starts[action + 1]]:
                game.chances.flat[use] += strategies[action]


@subroutine
def fill(game: Layout, strategies: Floats, part: int) -> None:
    running, shifted = game.scratch[part, 0], game.scratch[part, 1]
    powers = len(running)
    first, stop = game.block_starts[part], game.block_starts[part + 1]
    for power in range(powers):
        for lane in range(_LANES):
            running[power, lane] = power == 0
    for row in range(first, stop):
        weight = game.weights[row]
        _copy(running, game.moments[row])
        _copy(running, shifted)
        for low in range(1, powers):  # the moments of load + weight, by Pascal's rule
            for power in range(powers - 1, low - 1, -1):
                for lane in range(_LANES):
                    shifted[power, lane] += weight[lane] * shifted[power - 1, lane]
        _blend(running, shifted, game.chances[row])
    _copy(game.latencies[part], running)
    for row in range(stop - 1, first - 1, -1):
        weight, delay = game.weights[row], game.delays[row]
        _copy(running, shifted)
        for low in range(powers - 1):  # the polynomial at load + weight, by Horner's rule
            for power in range(powers - 2, low - 1, -1):
                for lane in range(_LANES):
                    shifted[power, lane] += weight[lane] * shifted[power + 1, lane]
        for lane in range(_LANES):
            delay[lane] = 0
        for power in range(powers):
            for lane in range(_LANES):
                delay[lane] += shifted[power, lane] * game.moments[row, power, lane]
        _blend(running, shifted, game.chances[row])


@subroutine
def gather(game: Layout, strategies: Floats, values: Floats) -> None:
    for action in range(len(values)):
        total = 0.0
        for use in game.step_uses[game.step_starts[action] : game.step_starts[action + 1]]:
            total += game.delays.flat[use]
        values[action] = total


@subroutine
def _copy(source: Floats, target: Floats) -> None:
    for power in range(len(source)):
        for lane in range(_LANES):
            target[power, lane] = source[power, lane]


@subroutine
def _blend(absent: Floats, present: Floats, chance: Floats) -> None:
    for power in range(len(absent)):
        for lane in range(_LANES):
            absent[power, lane] = (1 - chance[lane]) * absent[power, lane] + chance[lane] * present[power, lane]
