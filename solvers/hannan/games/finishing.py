"""Dynamics, and the steps that finish them where they stall. Each is an attempt, which the certificate judges."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from hannan.games.dynamics.averages import Rounds, exact_average, regret_count
from hannan.games.dynamics.best_response import best_responses
from hannan.games.dynamics.run import Run
from hannan.games.nash import lemke, newton
from hannan.games.presolve import Presolved, presolve
from hannan.games.task import ROUND_WORK, Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Distribution
from hannan.model.games.game import DenseGame
from hannan.model.games.results import Finding
from hannan.model.online.options import Algorithm
from hannan.runtime.memory import fits_memory

Attempts = Iterator[tuple[Distribution, str | None]]  # answers, each with the name of the finish that made it
Finishes = Callable[[Task, Callable[[], Presolved]], Attempts]

_ALGORITHM = Algorithm.PREDICTIVE_RM_PLUS
_FIRST_ROUNDS = 32
_SAMPLES = 256, 2048  # the least and most rounds of each epoch that are offered for re-weighting
_SAMPLE_ENTRIES = 2**24
_IDLE_EPOCHS = 3
_FEW_DEVIATIONS = 150  # so few that the LP is quicker than an ascent
SHORT_PATHS = 100  # with more actions each, the max-Gini CCE is found sooner than a path of pivots ends
_TABULATING = 100  # operations for each entry of a table, to write it and solve it
_STRETCH = 8  # times the rounds so far, for dynamics that are nearly there
_NEARLY = _STRETCH**2  # times the tolerance: a gap falls about as the square of the rounds
_DESPERATE = 10**10  # operations
_LONG = 2 * 10**10  # operations, which take about half a minute


def run_dynamics(task: Task, finishes: Finishes, learners: Task | None = None) -> Finding:
    """Predictive regret matching+ until an answer is certified. Returns the best one seen.

    `finishes` are a concept's own, for a dense game. The `learners` may be given an easier task, to warm those up.
    """
    run, best = Run(learners or task, (_ALGORITHM,) * len(task.game.shape)), None
    is_dense = isinstance(task.game, DenseGame)
    for answer, finish in _dense_attempts(task, run, finishes) if is_dense else _compact_attempts(task, run):
        best = Finding(answer, task.certify(answer), _ALGORITHM.value, 0, finish=finish).or_better(best)
        if task.options.stops_at_tolerance and best.is_certified:
            break
    assert best is not None
    trace, is_cut_short = run.trace().ending(run.rounds, best.certificate.gap), not best.is_certified and _is_long(run)
    return dataclasses.replace(best, rounds=run.rounds, trace=trace, is_cut_short=is_cut_short)


def _dense_attempts(task: Task, run: Run, finishes: Finishes) -> Attempts:
    """Stretches of dynamics, each about as long as the finish that follows it would take."""
    average, limit, players = exact_average(task), task.options.round_limit, len(task.game.shape)
    if not task.options.stops_at_tolerance:
        run.play(limit, average)
        yield average.distribution(), None
        return

    def dynamics(stop: int) -> Attempts:
        if run.rounds == 0 or (run.rounds < stop and not task.is_at_limit(run.rounds)):
            latest = run.play(min(stop, limit or stop), average, latest_may_settle=True)
            if latest or (run.settled and run.task is task):
                yield latest or average.distribution(), None

    has_swaps = task.options.concept.has_swaps
    if has_swaps:  # its rounds are slow, and a pure equilibrium would save them all
        yield from dynamics(1)
        if not task.is_at_limit(run.rounds) and (limit or math.inf) > _FIRST_ROUNDS:
            yield best_responses(task, run.players.strategies, patience=4 * players), "best-response"
    if players == 2 and run.task is task:
        pivoting = 4 * min(task.game.shape) * task.game.outline.profiles
        yield from dynamics(min(_rounds_worth(pivoting, run), 10_000))
        if run.trace().gaps[-1] < _NEARLY * task.tolerances.min():
            yield from dynamics(_STRETCH * run.rounds)
    is_square = players == 2 and 3 * min(task.game.shape) > max(*task.game.shape, SHORT_PATHS)
    if is_square and not task.is_at_limit(run.rounds):
        yield newton.newton_nash(task, run.mean()), newton.NAME
    presolved = functools.cache(lambda: presolve(task, dominance=has_swaps))
    if not task.is_at_limit(run.rounds):
        yield from itertools.takewhile(lambda _: task.driver.remaining > 0, finishes(task, presolved))
    yield from dynamics(_rounds_worth(_lp_work(task), run))
    if not task.is_at_limit(run.rounds):
        from hannan.games.selection.linear import any_equilibrium

        yield any_equilibrium(presolved(), average.distribution()), "lp"
    yield average.distribution(), None


def _compact_attempts(task: Task, run: Run) -> Attempts:
    """Epochs, each four times as long as the last and followed by re-weighting, so that memory stays flat."""
    limits, oracle, players = task.options, task.oracle, len(task.game.shape)
    kept: Floats = np.empty((0, oracle.starts[-1]))
    stop, idle, least = _FIRST_ROUNDS, 0, math.inf
    while idle < _IDLE_EPOCHS or not limits.stops_at_tolerance:
        stop = min(stop, limits.round_limit or stop)
        first_epoch, room = run.rounds == 0, _sample_size(task, stop)
        sample = Rounds(task, stride=math.ceil((stop - run.rounds) / room))
        latest = run.play(stop, sample, latest_may_settle=True)
        yield latest or run.latest(), None
        yield run.mean(), None
        if first_epoch and sample.count:
            yield sample.distribution(), None
        if first_epoch and limits.stops_at_tolerance and not task.is_at_limit(run.rounds):
            yield best_responses(task, run.players.strategies, patience=50 + players // 10), "best-response"
        if task.driver.remaining <= 0:
            return

        from hannan.games.dynamics.reweighting import (
            GENERATION,
            allowances,
            generate_profiles,
            generation_work,
            reweight,
        )

        candidates = np.vstack([kept, sample.rows()[1], np.hstack(run.mean().strategies), run.players.played])
        weights = reweight(task, candidates)
        used = np.argsort(-weights)[: min(np.count_nonzero(weights), 4 * room)]
        kept = candidates[used]
        answer = oracle.mixture(weights[used] / weights[used].sum(), kept)
        yield answer, "reweighting"
        if task.is_at_limit(run.rounds):
            return
        gap = float((task.certify(answer).gains / allowances(task)).max())
        rate = gap / least if gap < least else 1
        idle, least, stop = 0 if rate < 0.9 else idle + 1, min(gap, least), 4 * stop
        # A finish may take as long as the next two epochs or, once they have stopped helping, far longer.
        allowance = (16 * run.rounds * (run.work + ROUND_WORK) + _DESPERATE * idle) * limits.stops_at_tolerance
        yield from ((end, newton.NAME) for end in newton.attempts(task, run.mean(), allowance))
        pivoting = int(min(allowance, generation_work(task), _DESPERATE))
        yield from ((end, lemke.NAME) for end, _ in lemke.path_ends(task, pivoting) if end)
        if generation_work(task) < allowance:
            yield generate_profiles(task, answer), GENERATION
        if task.has_small_table and _TABULATING * players * task.game.outline.profiles < allowance:
            break
        if _is_long(run) and rate**2 * gap > 1:
            return  # at this rate, two more epochs would not do
        if idle:  # huge early regrets can freeze the learners
            run.memories.memory[:] = 0


def _is_long(run: Run) -> bool:
    """Whether the rounds have taken long, and only the tolerance would ever stop them."""
    limits = run.task.options
    is_open = limits.stops_at_tolerance and not (limits.time_limit or limits.rounds)
    return is_open and run.rounds * (run.work + ROUND_WORK) > _LONG


def _sample_size(task: Task, rounds: int) -> int:
    """Weights need more freedom than they have constraints, but should not cost more than the rounds did."""
    constraints = regret_count(task)
    wanted = int(np.clip(min(4 * constraints, rounds // 32), *_SAMPLES))
    return max(8, min(wanted, _SAMPLE_ENTRIES // constraints))


def suits_ascent(task: Task) -> bool:
    """It prices every deviation, which is wasteful in a game so lopsided that swaps far outnumber profiles."""
    deviations, profiles = regret_count(task), task.game.outline.profiles
    is_wanted = (task.options.round_limit or math.inf) > _FIRST_ROUNDS and _FEW_DEVIATIONS < deviations < 10 * profiles
    return is_wanted and fits_memory(8 * (3 * len(task.game.shape) * profiles + 40 * deviations))


def _rounds_worth(work: int, run: Run) -> int:
    """About as many rounds as take this many operations, after the fixed cost of any finish."""
    return 1 + (work + 10**6) // (run.work + ROUND_WORK)


def _lp_work(task: Task) -> int:
    """Roughly, the operations that the LP takes: by the simplex method or, for a CE, by the interior-point method."""
    profiles = task.game.outline.profiles
    sizes = [min(n, profiles // n) for n in task.game.shape]
    swaps = sum(n * n for n in sizes)
    work = min(swaps, profiles) ** 3 // 100 if task.options.concept.has_swaps else 20 * sum(sizes) ** 3
    return int(work + 30 * task.oracle.work)
