"""The players of a game, as arrays for the kernels."""

import functools
import math
from typing import NamedTuple

import numpy as np

from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.online.options import Algorithm
from hannan.online.rules import RULES

_MARGIN = 0.99  # of the tolerance, which leaves the certificate room to round differently


class Players(NamedTuple):
    """The learners. A player's cost is factor·value + shift, and it is content with a gain of up to its target."""

    starts: Ints
    rules: Ints
    steps: Floats
    factors: Floats
    shifts: Floats
    targets: Floats
    strategies: Floats
    played: Floats  # the strategy, or for a bandit the action drawn from it
    costs: Floats
    seed: int
    averaging: int  # round t counts for t to this power


def new_players(task: Task, algorithms: tuple[Algorithm, ...], horizon: int) -> Players:
    """Learners for a game, one algorithm a player, with the step sizes for this many rounds."""
    shape, oracle, sign = task.game.shape, task.oracle, task.game.sense.sign
    steps, factors, shifts = np.zeros(len(shape)), sign / task.units.scales, np.zeros(len(shape))
    distinct = set(algorithms)
    if any(algorithm.has_step for algorithm in distinct):
        least, spans = _cost_ranges(task)
        for i, algorithm in enumerate(algorithms):
            if algorithm.has_step and spans[i] > 0:
                steps[i] = task.steering.step or algorithm.step(_choices(task, i), horizon, len(shape) - 1)
                factors[i], shifts[i] = sign / spans[i], -least[i] / spans[i]
            elif algorithm.has_step and task.steering.start:  # an indifferent player stays where it starts
                steps[i], shifts[i] = 0.5, -least[i] / task.units.scales[i]
    tolerances = task.tolerances
    if task.options.concept.is_product:  # the average strategies' gains add up to both regrets
        spans = _cost_ranges(task)[1]
        tolerances = spans * np.divide(tolerances, spans, out=np.ones(2), where=spans > 0).min() / 2
    strategies = np.concatenate(task.steering.start) if task.steering.start else np.repeat(1 / np.array(shape), shape)
    return Players(
        oracle.starts, np.array([RULES[algorithm] for algorithm in algorithms]), steps, factors, shifts,
        _MARGIN * tolerances * np.abs(factors), strategies, np.empty_like(strategies), np.empty_like(strategies),
        task.options.seed, min(algorithm.averaging for algorithm in distinct),
    )  # fmt: skip


def starting_memory(task: Task, algorithms: tuple[Algorithm, ...], players: Players) -> Floats:
    """The start as the first weights of a rule with a step. Regret matching only plays it, with no regrets yet."""
    memories = []
    for algorithm, step, start in zip(algorithms, players.steps, task.steering.start or (), strict=True):
        with np.errstate(divide="ignore"):
            memory = -np.log(start) / (1 if algorithm is Algorithm.MW else step or 1)
        # Swapping to each action at the rate of its probability leaves the start stationary.
        swaps = len(start) if task.options.concept.has_swaps else 1
        memories.append(np.tile(memory if algorithm.has_step else np.zeros_like(memory), swaps))
    return np.concatenate(memories)


def regret_bounds(task: Task, algorithms: tuple[Algorithm, ...], players: Players, rounds: list[int]) -> Floats:
    """The proved bound on each player's gain, in the game's units, with a row for each of `rounds`."""

    @functools.cache  # a crowd has few kinds of player
    def by_round(algorithm: Algorithm, choices: int, step: float, evenness: float) -> Floats:
        """`evenness` is the least first weight, as a share of a uniform one."""
        bounds = np.array([algorithm.bound(choices, count, step, players.averaging) for count in rounds])
        if not algorithm.has_step or choices == 1:
            return bounds
        if not evenness:  # an action that starts at 0 stays there, so only the range of the costs limits the regret
            return np.ones(len(rounds))
        if algorithm is Algorithm.MW:  # its usual bound takes −ln(1 − η) ≤ η + η², which fails for large steps
            bounds += max(-math.log1p(-step) / step - 1 - step, 0)
        bounds -= math.log(evenness) / (step * np.array(rounds))
        return bounds

    _, spans = _cost_ranges(task)
    bounds = np.zeros((len(rounds), len(spans)))
    for i in np.flatnonzero(spans).tolist():
        evenness = float(task.steering.start[i].min()) * task.game.shape[i] if task.steering.start else 1.0
        bounds[:, i] = by_round(algorithms[i], _choices(task, i), float(players.steps[i]), evenness)
    if task.options.concept.has_swaps:  # one swap for each recommendation
        bounds *= task.game.shape
    if task.options.concept.is_product:
        bounds[:] = bounds.sum(axis=1, keepdims=True)
    bounds *= spans
    return bounds


def _choices(task: Task, player: int) -> int:
    """What a player's learner chooses among: actions or, for a CE, swaps."""
    actions = task.game.shape[player]
    return actions * actions if task.options.concept.has_swaps else actions


def _cost_ranges(task: Task) -> tuple[Floats, Floats]:
    """Each player's least cost, as the oracle gives it, and the span up to its greatest."""
    least, most = task.oracle.extremes
    return least if task.game.sense.sign > 0 else -most, most - least
