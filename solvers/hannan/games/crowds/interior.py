"""The LP over count vectors by the interior-point method, in double-double where its numbers are too far apart."""

import dataclasses

import numpy as np
from scipy import sparse

from hannan.games.crowds.program import CountProgram
from hannan.model.arrays import Floats
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Finding
from hannan.optimize.double_double import rescaled, wrapped
from hannan.optimize.interior_point import Program, approach_optimum
from hannan.optimize.matrices import Sparse
from hannan.optimize.tolerances import GAIN_ROUNDING

_MOST_ENTRIES, _MOST_STEPS = 5_000_000, 600


def follow_path(lp: CountProgram, best: Finding) -> Finding:
    """Improve on a finding that is not certified, if the whole LP is small enough to write out."""
    task, quantity, count, sign = lp.task, lp.table.quantity, lp.table.size, lp.sign
    if count * lp.entries_a_column > _MOST_ENTRIES:
        return best
    constraints, centre, unit = lp.constraints(np.arange(count)), lp.ends[0], lp.usual
    rows, columns, values = constraints.entries
    matrix = sparse.csc_array((values, (rows, columns)), shape=(len(constraints.limits), constraints.variables))
    members = (np.arange(constraints.variables) < count).astype(np.float64)

    def program(precise: bool) -> Program:
        padded = np.append(quantity, np.full(constraints.variables - count, centre))
        costs = wrapped(rescaled(padded, centre, sign / unit, precise))
        return Program(Sparse(matrix.astype(np.complex128) if precise else matrix), constraints.limits, costs, members)

    def aim(x: Floats) -> float:
        return 0.1 * RELATIVE_TOLERANCE * lp.resolution(float(quantity @ x[:count])) / unit

    def may_pass(x: Floats, bound: float) -> bool:
        """The certificate is slow on so many count vectors."""
        allowed = (task.tolerances / task.units.scales).max() + GAIN_ROUNDING * (abs(matrix) @ x)
        is_near = not sign or sign * quantity @ x[:count] - bound <= 10 * unit * aim(x)
        return bool(is_near and (matrix @ x <= constraints.limits + allowed).all())

    bound, rounds = sign * best.objective.bound if best.objective else 0.0, best.rounds
    steps = task.options.round_limit - rounds if task.options.round_limit else _MOST_STEPS
    for solution in approach_optimum(program, aim, min(steps, _MOST_STEPS), task.driver):
        rounds, multipliers = rounds + solution.steps, lp.multipliers(constraints, np.asarray(solution.y))
        bound = max(bound, lp.price(multipliers, centre, unit)[0])
        for x in solution.xs:
            bound = lp.tightened(bound, float(quantity @ x[:count]), multipliers, centre, unit)
            if may_pass(x, bound):
                support = np.flatnonzero(x[:count])
                if (found := lp.finding(support, x[support], bound, rounds)).is_certified:
                    return dataclasses.replace(found, finish="precise" if solution.is_precise else "interior-point")
    return dataclasses.replace(best, rounds=rounds)
