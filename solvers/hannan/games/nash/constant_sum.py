"""Nash equilibria of two-player constant-sum games, which are CCEs and CEs as well."""

import dataclasses

import numpy as np

from hannan.errors import InvalidInput
from hannan.games.minimax.search import StoredMatrix, find_saddle
from hannan.games.task import Task
from hannan.games.units import Units
from hannan.model.arrays import Floats, read_only
from hannan.model.games.distributions import Mixture
from hannan.model.games.game import DenseGame
from hannan.model.games.results import Finding
from hannan.model.online.options import Algorithm
from hannan.model.words import counted
from hannan.optimize.tolerances import LEVEL_ROUNDING, PENALTY
from hannan.runtime.jit import kernel
from hannan.runtime.memory import require_memory

_SLACK = 0.25  # of the default tolerance: a sum may stray this far, which a player's gain could then do twice
_GLANCE = 64  # profiles that settle it for most games
_GLANCE_ROUNDING = 1e-4  # lenient, since the glance comes before the game's units are known


def is_constant_sum(task: Task) -> bool:
    """Whether two players' numbers have the same sum at every profile, up to rounding and each player's units."""
    if len(task.game.shape) != 2:
        return False
    dense = task.game.dense()
    glance = _glance(dense.flat)
    if not _is_level(glance, glance, _slope(glance), _GLANCE_ROUNDING, 0.0):
        return False
    return _exchange_rate(dense.flat, task.units) > 0


def require_constant_sum(task: Task, path: str = "select", need: str = "the most spread-out Nash equilibrium") -> float:
    """What the second player gains when the first loses 1. Raises InvalidInput where there is no such rate."""
    players = len(task.game.shape)
    rate = _exchange_rate(task.game.dense().flat, task.units) if players == 2 else 0.0
    if rate > 0:
        return rate
    cause = (
        f"the sum of this game's {task.game.sense} varies"
        if players == 2
        else f"this game has {counted(players, 'player')}"
    )
    raise InvalidInput(
        path, f"{need} needs a two-player constant-sum game, but {cause}", 'use `concept="cce"` or `concept="ce"`'
    )


def shared_tolerances(task: Task) -> Floats:
    """The finer of the two players' tolerances, in the units of each."""
    rates = np.array([1, require_constant_sum(task)])
    return np.asarray(rates * (task.tolerances / rates).min())


def try_constant_sum(task: Task) -> Finding | None:
    """A sum that is constant only up to rounding can leave more than a very small tolerance."""
    return solve_constant_sum(task) if isinstance(task.game, DenseGame) and is_constant_sum(task) else None


def try_minimax(task: Task) -> Finding | None:
    """The same for a Nash equilibrium, for which a compact game's table is worth writing out if that is cheap."""
    is_minimax = len(task.game.shape) == 2 and task.has_cheap_table and is_constant_sum(task)
    return solve_constant_sum(task) if is_minimax else None


def solve_constant_sum(task: Task) -> Finding:
    """A pair of minimax strategies, certified as whichever concept the task asks for."""
    rate, (offsets, scales, _) = require_constant_sum(task), task.units
    offset, unit = float(offsets[0]), float(min(scales[0], scales[1] / rate))
    finding = _solve_in(task, offset, unit, rate)
    value, limit = float(finding.certificate.values[0]), task.options.round_limit
    if finding.is_certified or task.is_at_limit(finding.rounds) or abs(value - offset) < PENALTY * unit:
        return finding
    # The answer plays huge entries, whose small differences were rounded away. Measured from the value, they are kept.
    again = _solve_in(task.asking(rounds=limit - finding.rounds) if limit else task, value, unit, rate)
    return dataclasses.replace(again, rounds=finding.rounds + again.rounds)


def _solve_in(task: Task, offset: float, unit: float, rate: float) -> Finding:
    game = task.game.dense()
    require_memory(3 * game.array[0].nbytes, "game", "solving this game")
    entries = game.array[0] - offset
    entries *= game.sense.sign / unit
    target = float(min(task.tolerances[0], task.tolerances[1] / rate)) * (1 - 2 * _SLACK) / unit
    saddle = find_saddle(StoredMatrix(entries, unit), target, task.options, task.driver)

    answer = Mixture(np.ones(1), (saddle.x[None], saddle.y[None]))
    certificate = task.certify(answer)
    lower, upper = sorted(offset + game.sense.sign * unit * bound for bound in (saddle.lower, saddle.upper))
    return Finding(
        answer,
        certificate,
        Algorithm.PREDICTIVE_RM_PLUS.value,
        saddle.rounds,
        saddle.trace(certificate.gap),
        saddle.finish,
        value_bounds=(lower, upper),
    )


def _exchange_rate(flat: Floats, units: Units) -> float:
    """The rate r > 0 at which r·first + second is constant, or 0."""
    glance, (first_slack, second_slack) = _glance(flat), _SLACK * units.tolerances(None)
    if _is_level(flat, glance, 1.0, LEVEL_ROUNDING, min(first_slack, second_slack)):
        return 1.0
    rate = _slope(flat)
    return (
        rate
        if rate > 0 and _is_level(flat, glance, rate, LEVEL_ROUNDING, min(rate * first_slack, second_slack))
        else 0.0
    )


def _glance(flat: Floats) -> Floats:
    """A few profiles from all over the game."""
    return read_only(flat[:, :: flat.shape[1] // _GLANCE | 1].copy())


@kernel
def _slope(flat: Floats) -> float:
    """The rate between the first player's two extremes, or 0 if it is not positive."""
    first, second = flat[0], flat[1]
    low = high = 0
    for profile in range(len(first)):
        if first[profile] < first[low]:
            low = profile
        if first[profile] > first[high]:
            high = profile
    return max(float(second[low] - second[high]) / float(first[high] - first[low]), 0.0) if low != high else 0.0


@kernel
def _is_level(flat: Floats, glance: Floats, rate: float, rounding: float, slack: float) -> bool:
    """Whether r·first + second stays near what it is at the profile, of those glanced at, that is rounded least."""
    own, other = glance[0, 0], glance[1, 0]
    for profile in range(glance.shape[1]):
        if abs(glance[0, profile]) < abs(own):
            own, other = glance[0, profile], glance[1, profile]
    slack += rounding * (rate * abs(own) + abs(other))
    first, second = flat[0], flat[1]
    strays = 0
    for profile in range(len(first)):
        stray = rate * (first[profile] - own) + (second[profile] - other)
        strays += abs(stray) > slack + rounding * (rate * abs(first[profile]) + abs(second[profile]))
    return strays == 0
