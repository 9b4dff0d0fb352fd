"""A Nash equilibrium of any game. No method suits every game, so each is an attempt, which the certificate judges."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hannan.games.dynamics.averages import exact_average
from hannan.games.dynamics.best_response import best_responses
from hannan.games.dynamics.run import Run
from hannan.games.nash import lemke, lemke_howson, logit, newton
from hannan.games.nash.pure import pure_equilibria
from hannan.games.task import ROUND_WORK, Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Distribution, Profiles, product
from hannan.model.games.equilibria import PURE_SCAN
from hannan.model.games.game import DenseGame, Game
from hannan.model.games.options import Concept
from hannan.model.games.results import Finding
from hannan.model.online.options import Algorithm

Attempts = Iterator[tuple[Distribution | None, str, int]]  # an answer if there is one, its method, and its rounds
Method = Callable[[Task], Attempts]

_EARLY_PATHS, _PATHS = 32, 56
_PIVOTING = 3 * 10**11  # operations, after which longer paths are not tried without a time limit
_NEWTON = 10**12
_LEARNING = 10**9
_RESTARTS = 12
_FEW_ACTIONS = 200  # in all; with more, a few iterations on the logit branch take as long as all the learning


def search(task: Task) -> Finding:
    """The first answer that is certified or, failing that, the one with the least gap."""
    searched, limit = task, task.options.round_limit
    if len(task.game.shape) == 2 and not isinstance(task.game, DenseGame) and task.has_cheap_table:
        searched = dataclasses.replace(task.tabulated(), tolerances=task.tolerances)
    best, rounds, is_exact = None, 0, False

    def attempts() -> Attempts:
        for each in _dense(searched.game) if isinstance(searched.game, DenseGame) else _compact():
            yield from each(searched.asking(rounds=limit - rounds) if limit else searched)

    for answer, method, more in attempts():
        rounds += more
        if answer is not None:
            best = Finding(answer, task.certify(answer), method, 0).or_better(best)
            if is_exact := best.is_certified or task.is_exact(best.certificate):
                break
        if task.is_at_limit(rounds):
            break
    if not is_exact:
        uniform = product([np.full(n, 1 / n) for n in task.game.shape])
        best = Finding(uniform, task.certify(uniform), "uniform", 0).or_better(best)
    assert best is not None
    return dataclasses.replace(best, rounds=rounds, is_cut_short=not is_exact and task.driver.remaining > 0)


def _dense(game: Game) -> list[Method]:
    if len(game.shape) != 2:
        return [_pure, *((_logit, _learning) if sum(game.shape) <= _FEW_ACTIONS else (_learning, _logit)), _restarts]
    early, late = (partial(_pivoting, paths=paths) for paths in (range(_EARLY_PATHS), range(_EARLY_PATHS, _PATHS)))
    return [_pure, early, _learning, late, _logit, _exact_pivoting, _restarts]


def _compact() -> list[Method]:
    early, late = (partial(_lemke, work=work) for work in (_LEARNING // 10, _PIVOTING // 16))
    return [_best_responses, early, _learning, late, _logit, _restarts]


def _pure(task: Task) -> Attempts:
    if len(pure := pure_equilibria(task.game.dense())):
        yield Profiles.from_flat(task.game.shape, pure[:1], np.ones(1)), PURE_SCAN, 0


def _best_responses(task: Task) -> Attempts:
    shape = task.game.shape
    yield best_responses(task, np.repeat(1 / np.array(shape), shape), 50 + len(shape) // 10), "best-response", 0


def _exact_pivoting(task: Task) -> Attempts:
    return ((end, lemke_howson.NAME, pivots) for end, pivots in lemke_howson.exact_path_ends(task))


def _pivoting(task: Task, paths: range) -> Attempts:
    work = 0
    for end, pivots in lemke_howson.path_ends(task, paths, lemke_howson.usual_length(task)):
        yield end, lemke_howson.NAME, pivots
        work += pivots * task.game.outline.profiles
        if work > _PIVOTING and task.options.time_limit is None:
            return


def _lemke(task: Task, work: int) -> Attempts:
    return ((end, lemke.NAME, pivots) for end, pivots in lemke.path_ends(task, work))


def _learning(task: Task) -> Attempts:
    """Dynamics come near an equilibrium of a potential game or a nearly zero-sum one, and then finishes reach it."""
    algorithm, players = Algorithm.PREDICTIVE_RM_PLUS, len(task.game.shape)
    run = Run(task.asking(concept=Concept.CCE), (algorithm,) * players)
    stop = int(np.clip(_LEARNING // (run.work + ROUND_WORK), 32, 2048))
    run.play(min(stop, task.options.round_limit or stop), exact_average(task), latest_may_settle=True)
    yield run.latest(), algorithm.value, run.rounds
    yield run.mean(), algorithm.value, 0
    yield best_responses(task, run.players.strategies, 50 + players // 10), "best-response", 0
    yield from ((answer, newton.NAME, 0) for answer in newton.attempts(task, run.mean(), _NEWTON))


def _logit(task: Task, tilt: Floats | None = None, share: float = 1.0) -> Attempts:
    if sum(task.game.shape) <= logit.MOST_ACTIONS:
        tracer, counted = logit.Tracer(task, tilt), 0
        tracer.round_limit = int(min(share * tracer.round_limit, task.options.round_limit or math.inf))
        for answer in tracer.limits():
            yield answer, logit.NAME, tracer.rounds - counted
            counted = tracer.rounds


def _restarts(task: Task) -> Attempts:
    """Branches from random play, which almost never bifurcate, and may be far shorter.

    With a time limit, ever longer ones follow until it, unless the table is still to be tried.
    """
    random = np.random.default_rng(task.options.seed)
    goes_on = task.options.time_limit and not task.has_small_table and sum(task.game.shape) <= logit.MOST_ACTIONS
    for k in itertools.count() if goes_on else range(_RESTARTS):
        share = 2 * (1 + k // _RESTARTS) ** 2 / _RESTARTS
        for attempt in _logit(task, random.standard_normal(sum(task.game.shape)), share):
            yield attempt
            task = task.asking(rounds=task.options.rounds - attempt[2]) if task.options.rounds else task
