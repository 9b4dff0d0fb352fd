"""Named algorithms, exactly as published: the answer is their average play, with no finishing step."""

import dataclasses

from hannan.errors import InvalidInput
from hannan.games.dynamics.averages import exact_average
from hannan.games.dynamics.history import Recorder
from hannan.games.dynamics.players import regret_bounds
from hannan.games.dynamics.run import Run
from hannan.games.nash.constant_sum import require_constant_sum
from hannan.games.task import Task
from hannan.model.games.results import Finding
from hannan.model.online.options import Algorithm
from hannan.model.words import counted


def run_named(task: Task) -> Finding:
    if not task.options.concept.is_product:
        return _average_play(task)
    rate = require_constant_sum(task, "algorithm", "reaching a Nash equilibrium by these dynamics")
    finding = _average_play(task)
    (value, _), (own, other) = finding.certificate.values, finding.certificate.gains * task.game.sense.sign
    lower, upper = sorted((float(value - own), float(value + other / rate)))
    return dataclasses.replace(finding, value_bounds=(lower, upper))


def _average_play(task: Task) -> Finding:
    named, players = task.options.algorithm, len(task.game.shape)
    if len(named) not in (1, players):
        cause = f"has {len(named)} names; give one, or one for each of the {counted(players, 'player')}"
        raise InvalidInput("algorithm", cause)
    if task.options.concept.has_swaps and Algorithm.EXP3 in named:
        raise InvalidInput(
            "algorithm",
            "exp3 does not bound swap regret, so it cannot reach a correlated equilibrium",
            'use `concept="cce"`, or another algorithm',
        )
    algorithms = named * (players // len(named))
    limit = task.options.round_limit
    run, average = Run(task, algorithms, limit or 1), exact_average(task)
    recorder = Recorder(task.oracle, limit) if task.steering.history else None
    while True:
        run.play(limit, average, recorder=recorder)
        answer = run.mean() if task.options.concept.is_product else average.distribution()
        certificate = task.certify(answer)
        if certificate.is_equilibrium or not run.settled or run.rounds == limit or not run.try_harder():
            break
    trace = run.trace().ending(run.rounds, certificate.gap)
    bounds = regret_bounds(task, algorithms, run.players, trace.rounds.tolist())
    trace = dataclasses.replace(trace, bounds=bounds.max(axis=1))
    if recorder and Algorithm.EXP3 not in named:  # for the others, what was played last is the strategy itself
        recorder.keep(run.rounds, run.players.played)
    history = recorder.history() if recorder else None
    return Finding(
        answer, certificate, ",".join(named), run.rounds, trace, regret_bounds=bounds[-1].copy(), history=history
    )
