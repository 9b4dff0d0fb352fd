"""Which dynamics answer a request for any equilibrium."""

import dataclasses

from hannan.core.memory import count_text
from hannan.games.dynamics import greedy
from hannan.games.model import DenseGame
from hannan.games.nash import is_constant_sum, require_constant_sum, solve_constant_sum
from hannan.games.options import Concept
from hannan.games.results import Finding
from hannan.games.task import Task
from hannan.online.algorithms import Algorithm

_OPERATION_SECONDS, _ROUND_OPERATIONS = 1e-11, 2000  # on a fast machine, and the least that a round takes


def find_any(task: Task) -> Finding:
    game, options = task.game, task.options
    limits = options.limits
    if not limits.stops_at_tolerance and limits.rounds:
        entries = sum(game.shape) if Algorithm.EXP3 in options.algorithms else task.oracle.work
        seconds = limits.rounds * _OPERATION_SECONDS * (_ROUND_OPERATIONS + entries)
        task.driver.require_end(seconds, "rounds", f"{count_text(limits.rounds)} rounds")
    if options.algorithms:
        return _by_name(task)
    if options.concept is Concept.NASH or (isinstance(game, DenseGame) and is_constant_sum(task)):
        finding = solve_constant_sum(task)
        # A sum that is constant only up to rounding can leave more than a very small tolerance.
        if finding.is_certified or options.concept is Concept.NASH or task.is_at_limit(finding.rounds):
            return finding

    roomy = limits.stops_at_tolerance and (limits.rounds is None or limits.rounds > 2 * greedy.MOST_ROUNDS)
    if isinstance(game, DenseGame) and options.concept is Concept.CCE and roomy:
        first = greedy.greedy(task, game)
        if first.is_certified or task.driver.remaining <= 0:
            return first

    from hannan.games.dynamics.default import run_dynamics

    return run_dynamics(task)


def _by_name(task: Task) -> Finding:
    from hannan.games.dynamics.named import run_named

    if task.options.concept is not Concept.NASH:
        return run_named(task)
    rate = require_constant_sum(task)
    finding = run_named(task)
    (value, _), (own, other) = finding.certificate.values, finding.certificate.gains * task.game.sense.sign
    lower, upper = sorted((float(value - own), float(value + other / rate)))
    return dataclasses.replace(finding, value_bounds=(lower, upper))
