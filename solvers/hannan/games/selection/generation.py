"""Column generation: solve the LP on a working set of profiles, price all the others, and bring in the best."""

import math

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.games.distributions import Profiles
from hannan.games.selection.master import Master
from hannan.games.selection.pivoting import Problem
from hannan.games.selection.program import OUTLYING, Goal, Program, weighted_profiles
from hannan.games.selection.simplex import Simplex, Vertex
from hannan.games.task import Task

_PRECISION = 1e-7
_FIRST_PENALTY, _GREATEST_PENALTY = 1e3, 1e18
_REMEMBERED = 8  # earlier solutions, from which to choose if the search stops short
_PATIENCE = 50  # rounds in which neither the objective nor its bound improves
_FEW_PROFILES = 1000  # so few that all join the first round
_NEW_ENTRIES = 3 * 10**6  # about the most that join at once, so that a working set stays small beside a large game
_MOST_ENTRIES, _MOST_EQUATIONS = 3e7, 15_000  # that the interior-point method takes on


class Generation:
    """The search for a goal's optimum or, if `any_will_do`, for the first equilibrium on the way there.

    Gains are excused at a penalty, which rises until none is. While profiles are still coming in the LP is roomy, so
    that ties among its constraints cannot stall the search.
    """

    def __init__(self, task: Task, goal: Goal, any_will_do: bool = False) -> None:
        self._task, self._any_will_do = task, any_will_do
        self.program = program = Program(task, goal)
        height = sum(program.shape)
        most = max(_NEW_ENTRIES // height, 16)
        self._batch = min(height, most // 4)
        first = min(16 * program.rows, 2 * most) if program.correlated else 4 * self._batch
        self._roomy = program.count > max(min(_FEW_PROFILES, most), first)
        self._profiles = program.promising(first if self._roomy else None)
        cheapest = program.worth[self._profiles].argmin(axis=0, keepdims=True)
        self._start: Ints | None = None
        self._simplex: Simplex | None = Simplex(
            program.layout, task.driver, program.layout.first_row[-1:], np.ones((1, 1))
        )
        self._widest = _widest_core(program)
        self._supports: list[tuple[Ints, Floats]] = [(self._profiles[cheapest], np.ones(1))]
        self._penalty, self._level, self._idle = _FIRST_PENALTY, math.inf, 0
        self.settled = False

    def run(self, limit: int | None) -> int:
        """Run rounds until none could do better or a limit comes, and return how many ran."""
        rounds, promising = 0, True
        while promising and rounds != limit and self._task.driver.proceed("pricing", rounds, limit):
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
        program, vertex = self.program, self._solve()
        if vertex is None:
            return False
        listed = vertex.columns >= program.excuses
        basic, weights = self._profiles[vertex.columns[listed] - program.excuses], vertex.values[listed]
        if 0 < weights.max(initial=0) < math.inf:
            self._supports = [*self._supports[-_REMEMBERED:], (basic, weights)]
        before = program.bound
        spent = program.price(vertex.prices)
        level = float(program.worth[self._profiles].min())
        self._idle = 0 if program.bound > before or level < self._level - _PRECISION else self._idle + 1
        self._level, self._start = level, vertex.columns
        if not vertex.optimal or self._idle > _PATIENCE:
            return False

        excused = (vertex.values[vertex.columns < program.groups] > program.leeway.max()).any()
        if not excused and (self._any_will_do or program.bound >= level - spent - _PRECISION):
            self.settled, self._roomy = not (self._roomy or (not self._any_will_do and program.tighten())), False
            return not self.settled
        if program.least >= level - _PRECISION:
            self._penalty *= 30
            return self._penalty < _GREATEST_PENALTY and not (self._any_will_do and self._gap(self.answer()) == 0)
        self._renew(basic)
        vertex.columns[listed] = program.excuses + np.searchsorted(self._profiles, basic)
        return True

    def _renew(self, basic: Ints) -> None:
        """Swap the least promising profiles for the most. After an idle round none leaves, so rounds cannot cycle."""
        worth, kept = self.program.worth, self._profiles
        batch = max(self._batch, len(basic))
        if len(basic) + batch < len(kept) and not self._idle:
            kept = kept[np.argpartition(worth[kept], len(basic) + batch)[: len(basic) + batch]]
        chosen = np.sort(np.concatenate([basic, kept, self.program.promising(batch)]))
        self._profiles = chosen[np.append(True, chosen[1:] != chosen[:-1])]  # np.unique is slow to import

    def _solve(self) -> Vertex | None:
        program, driver = self.program, self._task.driver
        restricted = program.restricted(self._profiles, self._penalty, self._roomy)
        if self._simplex is not None:
            start = _ordinary_start(*restricted, program.excuses) if self._start is None else self._start
            # The interior-point method cannot see past outliers.
            vertex = self._simplex.solve(*restricted, start, math.inf if program.has_outliers else self._widest)
            if self._simplex.crowded:
                vertex = self._solve_from_interior() or vertex
            if vertex.optimal or driver.remaining <= 0:
                return vertex
            self._simplex, restricted = None, program.restricted(self._profiles, self._penalty, self._roomy)
        from hannan.games.selection.written import solve_with_highs

        return solve_with_highs(program.layout, *restricted, driver)

    def _solve_from_interior(self) -> Vertex | None:
        """Take the bound from the interior-point method's prices, and an exact vertex from the profiles it uses."""
        from hannan.games.selection.interior import estimate
        from hannan.games.selection.written import as_sparse

        program, layout, driver = self.program, self.program.layout, self._task.driver
        everything, self._widest = program.promising(), math.inf  # it runs once
        master, problem = program.restricted(everything, self._penalty, roomy=False)
        guess = estimate(as_sparse(layout, master), problem, layout.first_row[-1], driver)
        if guess is None:
            return None
        program.price(guess.prices)
        columns = np.union1d(np.arange(program.excuses), guess.used)
        profiles = everything[columns[program.excuses :] - program.excuses]
        start = np.searchsorted(columns, guess.columns)
        self._simplex = Simplex(layout, driver, guess.rows, guess.inverse)
        self._profiles, self._roomy = profiles, False
        return self._simplex.solve(*program.restricted(profiles, self._penalty, roomy=False), start)


def _ordinary_start(master: Master, problem: Problem, excuses: int) -> Ints:
    """The cheapest profile but for outliers, on whose full weight the first bases would be nearly singular."""
    costs = problem.costs[excuses:]
    ordinary = master.magnitudes[excuses : len(problem.costs)] < OUTLYING
    return np.array([excuses + np.where(ordinary, costs, np.inf).argmin()])


def _widest_core(program: Program) -> float:
    """The size of core from which the interior-point method on the whole LP is likely to be the quicker."""
    profiles, height = program.count, sum(program.shape)
    equations = min(program.rows, profiles)
    if not program.correlated or profiles * height > _MOST_ENTRIES or equations > _MOST_EQUATIONS:
        return math.inf
    # With more rows than profiles, a core that has grown this far nearly always goes on to half of them.
    return max(260, math.cbrt(equations**3 + 50 * profiles * height**2) / (4.5 if profiles < program.rows else 3))
