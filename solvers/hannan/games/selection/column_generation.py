"""Column generation for min c·p over distributions p with A·p ≤ 0, where A holds the gains from deviating.

It solves the LP on a working set of profiles, prices all the others, and brings in the best.
"""

import math

import numpy as np

from hannan.games.optimality import Linear
from hannan.games.presolve import Presolved
from hannan.games.selection.full_lp import FullLp, weighted_profiles
from hannan.games.selection.pivoting import Problem
from hannan.games.selection.restricted_lp import Master
from hannan.games.selection.simplex import Simplex
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Profiles
from hannan.optimize.tolerances import ILL_SCALED

_PRECISION = 1e-7
_FIRST_PENALTY, _GREATEST_PENALTY = 1e3, 1e18
_REMEMBERED = 8  # earlier solutions, from which to choose if the search stops short
_PATIENCE = 50  # rounds in which neither the objective nor its bound improves
_FEW_PROFILES = 1000  # so few that all join the first round
_NEW_ENTRIES = (
    2 * 10**5,
    3 * 10**6,
)  # half a table joins at once, within these bounds, so that a working set stays small


class Generation:
    """The search for a goal's optimum or, if `any_will_do`, for the first equilibrium on the way there.

    Artificial variables allow gains at a penalty, which rises until none is in use. While profiles are still coming in
    the LP is perturbed, so that ties among its constraints cannot stall the search.
    """

    def __init__(self, presolved: Presolved, goal: Linear, widest: float, budget: float, any_will_do: bool) -> None:
        """`widest` and `budget` cap the simplex method's work."""
        self._task, self._any_will_do = presolved.task, any_will_do
        self.program = program = FullLp(presolved.task, goal, presolved.possible)
        height = sum(program.shape)
        entries = _NEW_ENTRIES[1] if program.correlated else np.clip(program.count // 2, *_NEW_ENTRIES)
        most = max(int(entries) // height, 16)
        self._batch = min(height, most // 4)
        first = min(16 * program.rows, 2 * most) if program.correlated else 4 * self._batch
        self._perturbed = program.count > max(min(_FEW_PROFILES, most), first)
        self.profiles = program.promising(first if self._perturbed else None)
        cheapest = program.reduced_costs[self.profiles].argmin(axis=0, keepdims=True)
        self._start: Ints | None = None
        self._simplex = Simplex(program.layout, self._task.driver, widest, budget)
        self._supports: list[tuple[Ints, Floats]] = [(self.profiles[cheapest], np.ones(1))]
        self._penalty, self._level, self._idle = _FIRST_PENALTY, math.inf, 0
        self.settled = False

    def run(self, limit: int) -> int:
        """Run rounds until none could do better or a limit comes, and return how many ran."""
        rounds, promising = 0, True
        while (
            promising
            and rounds != limit
            and self._task.driver.proceed("pricing", rounds, self._task.options.round_limit)
        ):
            rounds, promising = rounds + 1, self._round()
        return rounds

    def answer(self) -> Profiles:
        """The optimum or, if the search stopped short, the latest equilibrium or else the nearest to one."""
        if self.settled:
            return weighted_profiles(self.program.shape, *self._supports[-1])
        return min((weighted_profiles(self.program.shape, *each) for each in self._supports[::-1]), key=self._gap)

    def _gap(self, answer: Profiles) -> float:
        certificate = self._task.certify(answer)
        return 0 if certificate.is_equilibrium else certificate.gap

    def _round(self) -> bool:
        """Solve, price and choose the next working set. Says whether another round could do better."""
        program = self.program
        restricted = program.restricted(self.profiles, self._penalty, self._perturbed)
        start = _ordinary_start(*restricted, program.artificials) if self._start is None else self._start
        vertex = self._simplex.solve(*restricted, start)
        del restricted
        listed = vertex.columns >= program.artificials
        basic, weights = self.profiles[vertex.columns[listed] - program.artificials], vertex.values[listed]
        if 0 < weights.max(initial=0) < math.inf:
            self._supports = [*self._supports[-_REMEMBERED:], (basic, weights)]
        before = program.bound
        spent = program.price(program.by_player(vertex.prices))
        level = float(program.reduced_costs[self.profiles].min())
        self._idle = 0 if program.bound > before or level < self._level - _PRECISION else self._idle + 1
        self._level, self._start = level, vertex.columns
        if not vertex.optimal or self._idle > _PATIENCE:
            return False

        is_infeasible = (vertex.values[vertex.columns < program.groups] > program.leeway.max()).any()
        if not is_infeasible and (self._any_will_do or program.bound >= level - spent - _PRECISION):
            self.settled, self._perturbed = (
                not (self._perturbed or (not self._any_will_do and program.tighten())),
                False,
            )
            return not self.settled
        if program.least >= level - _PRECISION:
            self._penalty *= 30
            return self._penalty < _GREATEST_PENALTY and not (self._any_will_do and self._gap(self.answer()) == 0)
        self._renew(basic)
        vertex.columns[listed] = program.artificials + np.searchsorted(self.profiles, basic)
        return True

    def _renew(self, basic: Ints) -> None:
        """Swap the least promising profiles for the most. After an idle round none leaves, so rounds cannot cycle."""
        reduced_costs, kept = self.program.reduced_costs, self.profiles
        batch = max(self._batch, len(basic))
        if len(basic) + batch < len(kept) and not self._idle:
            kept = kept[np.argpartition(reduced_costs[kept], len(basic) + batch)[: len(basic) + batch]]
        chosen = np.sort(np.concatenate([basic, kept, self.program.promising(batch)]))
        self.profiles = chosen[np.append(True, chosen[1:] != chosen[:-1])]  # np.unique is slow to import


def _ordinary_start(master: Master, problem: Problem, artificials: int) -> Ints:
    """The cheapest profile but for outliers, on whose full weight the first bases would be nearly singular."""
    costs = problem.costs[artificials:]
    ordinary = master.magnitudes[artificials : len(problem.costs)] < ILL_SCALED
    return np.array([artificials + np.where(ordinary, costs, np.inf).argmin()])
