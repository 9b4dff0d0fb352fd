"""Whether an optimum rests on slivers: tiny probabilities that matter because the entries beside them are huge.

A probability of 1e-9 on a cost of 1e9 adds 1 to a total. That is right for the numbers, but seldom what they meant.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hannan.games.task import Task
from hannan.model.games.counts import Counts
from hannan.model.games.distributions import Mixture, Profiles
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Finding

_TINY = 1e-4, 1e-7  # the second finds the slivers among many small probabilities that are harmless
_HUGE = 1e3  # in ordinary differences


def slivers(task: Task, finding: Finding, mean: Callable[[Any], float] | None = None) -> float:
    """Their probability in all, or 0. The objective is the `mean` of a distribution, or else the total."""
    answer, certificate, objective = finding.distribution, finding.certificate, finding.objective
    if objective is None or isinstance(answer, Mixture):  # dynamics answer only where there is nothing to optimise
        return 0.0
    if not isinstance(answer, Profiles | Counts):
        answer = answer.likeliest(task.game.outline.profiles)
    for tiny in _TINY:
        kept = answer.probabilities > tiny
        if kept.all() or not kept.any():
            continue
        mass = float(answer.probabilities[~kept].sum())
        rest = replace(answer.only(np.flatnonzero(kept)), probabilities=answer.probabilities[kept] / (1 - mass))
        without = task.certify(rest)
        value = without.values.sum() if mean is None else mean(rest)
        # They must do more than the same probability could do on ordinary entries.
        moves = abs(value - objective.value) > objective.tolerance * (1 + _HUGE * mass / RELATIVE_TOLERANCE)
        deters = without.gains > np.maximum(certificate.gains, without.tolerances) + _HUGE * mass * task.units.scales
        if moves or deters.any():
            return mass
    return 0.0
