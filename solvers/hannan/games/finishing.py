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
from hannan.games.nash import lemke_howson, newton
from hannan.games.presolve import Presolved, presolve
from hannan.games.task import Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Distribution
from hannan.model.games.game import DenseGame
from hannan.model.games.options import Concept, Select
from hannan.model.games.results import Finding
from hannan.model.online.algorithms import Algorithm
from hannan.runtime.memory import fits_memory

Solver = Callable[[Task], Finding]

_ALGORITHM = Algorithm.PREDICTIVE_RM_PLUS
_FIRST_ROUNDS = 32
_SAMPLES = 256, 2048  # the least and most rounds of each epoch that are offered for re-weighting
_SAMPLE_ENTRIES = 2**24
_IDLE_EPOCHS = 3
_FEW_DEVIATIONS = 150  # so few that the LP is quicker than an ascent
_ASCENT = "dual-ascent"
# Each turn has some paths of pivots, and then an ascent's margin and patience.
_TURNS = (range(4), 0.02, 200), (range(4, 16), 1e-3, 1000), (range(16, 28), 0.0, 8000)
_SHORT_PATHS = 100  # with more actions each, the max-Gini CCE is found sooner than a path of pivots ends
_TABULATING = 100  # operations for each entry of a table, to write it and solve it
_STRETCH = 8  # times the rounds so far, for dynamics that are nearly there
_NEARLY = _STRETCH**2  # times the tolerance: a gap falls about as the square of the rounds
_DESPERATE = 10**10  # operations
_SMALL_TABLE = 10**7
_MOST_SWAPPING = 300


def run_dynamics(task: Task, solve_table: Solver) -> Finding:
    """Predictive regret matching+ and its finishes, until an answer is certified. Returns the best one seen.

    `solve_table` is given a compact game's table, if that is small and the finishes have not settled it.
    """
    run = Run(_for_learners(task), (_ALGORITHM,) * len(task.game.shape))
    best: Finding | None = None
    is_dense = isinstance(task.game, DenseGame)
    for attempt in _dense_attempts(task, run) if is_dense else _compact_attempts(task, run, solve_table):
        best = _better(best, attempt)
        if task.options.limits.stops_at_tolerance and best.is_certified:
            break
    assert best is not None
    return dataclasses.replace(best, rounds=run.rounds, trace=run.trace().ending(run.rounds, best.certificate.gap))


def _for_learners(task: Task) -> Task:
    """With hundreds of actions a round of swaps outlasts any finish, so the learners only warm that up with a CCE."""
    options = task.options
    if options.concept is Concept.CE and options.limits.stops_at_tolerance and max(task.game.shape) > _MOST_SWAPPING:
        return dataclasses.replace(task, options=dataclasses.replace(options, concept=Concept.CCE))
    return task


def _judged(task: Task, answer: Distribution, finish: str | None = None) -> Finding:
    """An answer with its certificate. `run_dynamics` fills in the rounds of the one that it keeps."""
    return Finding(answer, task.certify(answer), _ALGORITHM.value, 0, finish=finish)


def _better(first: Finding | None, second: Finding) -> Finding:
    if first is None or second.is_certified:
        return second
    return first if first.is_certified or first.certificate.gap <= second.certificate.gap else second


def _dense_attempts(task: Task, run: Run) -> Iterator[Finding]:
    """Stretches of dynamics, each about as long as the finish that follows it would take."""
    average, limit, players = exact_average(task), task.options.round_limit, len(task.game.shape)
    if not task.options.limits.stops_at_tolerance:
        run.play(limit, average)
        yield _judged(task, average.distribution())
        return

    def dynamics(stop: int) -> Iterator[Finding]:
        if run.rounds == 0 or (run.rounds < stop and not task.is_at_limit(run.rounds)):
            latest = run.play(min(stop, limit or stop), average, latest_may_settle=True)
            if latest or (run.settled and run.task is task):
                yield _judged(task, latest or average.distribution())

    is_ce = task.options.concept is Concept.CE
    if is_ce:  # its rounds are slow, and a pure equilibrium would save them all
        yield from dynamics(1)
        if not task.is_at_limit(run.rounds) and (limit or math.inf) > _FIRST_ROUNDS:
            yield _judged(task, best_responses(task, run.players.strategies, patience=4 * players), "best-response")
    if players == 2 and run.task is task:
        pivoting = 4 * min(task.game.shape) * task.game.outline.profiles
        yield from dynamics(min(_rounds_worth(pivoting, run), 10_000))
        if run.trace().gaps[-1] < _NEARLY * task.tolerances.min():
            yield from dynamics(_STRETCH * run.rounds)
    is_square = players == 2 and 3 * min(task.game.shape) > max(*task.game.shape, _SHORT_PATHS)
    if is_square and not task.is_at_limit(run.rounds):
        yield _by_newton(task, run)
    presolved = functools.cache(lambda: presolve(task, dominance=is_ce))
    if not task.is_at_limit(run.rounds):
        yield from itertools.takewhile(lambda _: task.driver.remaining > 0, _finishes(task, presolved))
    yield from dynamics(_rounds_worth(_lp_work(task), run))
    if not task.is_at_limit(run.rounds):
        from hannan.games.selection.linear import any_equilibrium

        yield _judged(task, any_equilibrium(presolved(), average.distribution()), "lp")
    yield _judged(task, average.distribution())


def _finishes(task: Task, presolved: Callable[[], Presolved]) -> Iterator[Finding]:
    """Pivots to a Nash equilibrium, and ascents towards the max-Gini one. Either may be far the quicker."""
    shape, is_ce = task.game.shape, task.options.concept is Concept.CE
    for paths, margin, patience in _TURNS if is_ce else _TURNS[:2]:
        if len(shape) == 2 and (is_ce or min(shape) <= _SHORT_PATHS):
            yield from (_judged(task, end, lemke_howson.NAME) for end in lemke_howson.nash_equilibria(task, paths))
        if is_ce and _suits_ascent(task):
            from hannan.games.selection.spread.selecting import climb_to_ce

            yield _judged(task, climb_to_ce(presolved(), margin, patience), _ASCENT)
    if not is_ce and _suits_ascent(task):
        from hannan.games.selection.spread.selecting import select_spread

        gini = dataclasses.replace(task, options=dataclasses.replace(task.options, select=Select.GINI))
        yield _judged(task, select_spread(gini).distribution, _ASCENT)


def _compact_attempts(task: Task, run: Run, solve_table: Solver) -> Iterator[Finding]:
    """Epochs, each four times as long as the last and followed by re-weighting, so that memory stays flat."""
    limits, oracle, players = task.options.limits, task.oracle, len(task.game.shape)
    kept: Floats = np.empty((0, oracle.starts[-1]))
    stop, idle, least = _FIRST_ROUNDS, 0, math.inf
    is_tabulable = limits.stops_at_tolerance and players < 32 and players * task.game.outline.profiles <= _SMALL_TABLE
    while idle < _IDLE_EPOCHS or not limits.stops_at_tolerance:
        stop = min(stop, limits.round_limit or stop)
        first_epoch, room = run.rounds == 0, _sample_size(task, stop)
        sample = Rounds(task, stride=math.ceil((stop - run.rounds) / room))
        latest = run.play(stop, sample, latest_may_settle=True)
        yield _judged(task, latest or run.latest())
        yield _judged(task, run.mean())
        if first_epoch and sample.count:
            yield _judged(task, sample.distribution())
        if first_epoch and limits.stops_at_tolerance and not task.is_at_limit(run.rounds):
            yield _judged(
                task, best_responses(task, run.players.strategies, patience=50 + players // 10), "best-response"
            )
        if task.driver.remaining <= 0:
            return

        from hannan.games.dynamics.reweighting import GENERATION, generate_profiles, generation_work, reweight

        candidates = np.vstack([kept, sample.rows()[1], np.hstack(run.mean().strategies), run.players.played])
        weights = reweight(task, candidates)
        used = np.argsort(-weights)[: min(np.count_nonzero(weights), 4 * room)]
        kept = candidates[used]
        answer = oracle.mixture(weights[used] / weights[used].sum(), kept)
        reweighted = _judged(task, answer, "reweighting")
        yield reweighted
        if task.is_at_limit(run.rounds):
            return
        gap = float((reweighted.certificate.gains / task.units.scales).max())
        idle, least, stop = 0 if gap < 0.9 * least else idle + 1, min(gap, least), 4 * stop
        # A finish may take as long as the next two epochs or, once they have stopped helping, far longer.
        allowance = (16 * run.rounds * (run.work + 2000) + _DESPERATE * idle) * limits.stops_at_tolerance
        if newton.newton_work(task) < allowance:
            yield _by_newton(task, run)
        if generation_work(task) < allowance:
            yield _judged(task, generate_profiles(task, answer), GENERATION)
        if is_tabulable and _TABULATING * players * task.game.outline.profiles < allowance:
            break
        if idle:  # huge early regrets can freeze the learners
            run.memories.memory[:] = 0
    if is_tabulable and task.driver.remaining > 0:
        table = task.tabulated()
        found = solve_table(dataclasses.replace(table, tolerances=np.minimum(table.tolerances, task.tolerances)))
        yield _judged(task, found.distribution, found.finish or "table")


def _sample_size(task: Task, rounds: int) -> int:
    """Weights need more freedom than they have constraints, but should not cost more than the rounds did."""
    constraints = regret_count(task)
    wanted = int(np.clip(min(4 * constraints, rounds // 32), *_SAMPLES))
    return max(8, min(wanted, _SAMPLE_ENTRIES // constraints))


def _suits_ascent(task: Task) -> bool:
    """It prices every deviation, which is wasteful in a game so lopsided that swaps far outnumber profiles."""
    deviations, profiles = regret_count(task), task.game.outline.profiles
    is_wanted = (task.options.round_limit or math.inf) > _FIRST_ROUNDS and _FEW_DEVIATIONS < deviations < 10 * profiles
    return is_wanted and fits_memory(8 * (3 * len(task.game.shape) * profiles + 40 * deviations))


def _rounds_worth(work: int, run: Run) -> int:
    """About as many rounds as take this many operations, after the fixed cost of any finish."""
    return 1 + (work + 10**6) // (run.work + 2000)


def _by_newton(task: Task, run: Run) -> Finding:
    return _judged(task, newton.newton_nash(task, run.mean()), newton.NAME)


def _lp_work(task: Task) -> int:
    """Roughly, the operations that the LP takes: by the simplex method or, for a CE, by the interior-point method."""
    profiles = task.game.outline.profiles
    sizes = [min(n, profiles // n) for n in task.game.shape]
    swaps = sum(n * n for n in sizes)
    work = min(swaps, profiles) ** 3 // 100 if task.options.concept is Concept.CE else 20 * sum(sizes) ** 3
    return int(work + 30 * task.oracle.work)
