"""Column generation: solve the LP on a working set of profiles, price all the others, and bring in the best."""

import math

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.games.distributions import Profiles
from hannan.games.results import Certificate
from hannan.games.selection.master import as_sparse
from hannan.games.selection.pricing import least_of_stretches
from hannan.games.selection.program import Goal, Program
from hannan.games.selection.simplex import Simplex, Vertex, solve_with_highs
from hannan.games.task import Task

_PRECISION = 1e-7
_FIRST_PENALTY, _GREATEST_PENALTY = 1e3, 1e18
_PATIENCE = 50  # rounds in which neither the objective nor its bound improves
_FEW_PROFILES = 1000  # or, for a CE, whose rounds cost more, this many thousand entries: all join the first round
_MOST_ENTRIES, _MOST_EQUATIONS = 3e7, 15_000  # that the interior-point method takes on


class Generation:
    """The search for a goal's optimum or, if `any_will_do`, for the first equilibrium on the way there.

    Gains are excused at a penalty, which rises until none is. While profiles are still coming in the LP is roomy, so
    that ties among its constraints cannot stall the search.
    """

    def __init__(self, task: Task, goal: Goal, any_will_do: bool = False) -> None:
        self._task, self._any_will_do = task, any_will_do
        self.program = program = Program(task, goal)
        count, self._batch = len(program.worth), sum(program.shape)
        few = max(_FEW_PROFILES, 1000 * _FEW_PROFILES // self._batch if program.correlated else 0, 4 * self._batch)
        self._roomy = count > few
        self._profiles = least_of_stretches(program.worth, 4 * self._batch) if self._roomy else np.arange(count)
        cheapest = program.worth[self._profiles].argmin(axis=0, keepdims=True)
        self._start = program.excuses + cheapest
        self._simplex: Simplex | None = Simplex(
            program.layout, task.driver, program.layout.first_row[-1:], _widest_core(program)
        )
        self._supports: list[tuple[Ints, Floats]] = [(self._profiles[cheapest], np.ones(1))]
        self._penalty, self._level, self._idle = _FIRST_PENALTY, math.inf, 0
        self.settled = False

    def run(self, limit: int | None) -> int:
        """Run rounds until none could do better or a limit comes, and return how many ran."""
        rounds = 1
        while self._round() and rounds != limit and self._task.driver.proceed("pricing", rounds, limit):
            rounds += 1
        return rounds

    def answer(self) -> tuple[Profiles, Certificate]:
        """The optimum or, if a limit came first, whichever of the latest solutions is nearer to equilibrium."""
        answers = []
        for profiles, weights in self._supports[-1 if self.settled else -2 :]:
            used = weights > 0
            answer = Profiles.from_flat(self.program.shape, profiles[used], weights[used] / weights[used].sum())
            answers.append((answer, self._task.certify(answer)))
        return min(reversed(answers), key=lambda pair: 0 if pair[1].is_equilibrium else pair[1].gap)

    def _round(self) -> bool:
        """Solve, price and choose the next working set. Says whether another round could do better."""
        program, vertex = self.program, self._solve()
        if vertex is None:
            return False
        listed = vertex.columns >= program.excuses
        basic, weights = self._profiles[vertex.columns[listed] - program.excuses], vertex.values[listed]
        if 0 < weights.max(initial=0) < math.inf:
            self._supports = [self._supports[-1], (basic, weights)]
        before = program.bound
        spent = program.price(vertex.prices)
        level = float(program.worth[self._profiles].min())
        self._idle = 0 if program.bound > before or level < self._level - _PRECISION else self._idle + 1
        self._level, self._start = level, vertex.columns
        if not vertex.optimal or self._idle > _PATIENCE:
            return False

        excused = (vertex.values[vertex.columns < program.groups] > program.leeway.max()).any()
        if not excused and (self._any_will_do or program.bound >= level - spent - _PRECISION):
            self.settled, self._roomy = not self._roomy, False
            return not self.settled
        if program.worth.min() >= level - _PRECISION:
            self._penalty *= 30
            return self._penalty < _GREATEST_PENALTY
        self._renew(basic)
        self._start[listed] = program.excuses + np.searchsorted(self._profiles, basic)
        return True

    def _renew(self, basic: Ints) -> None:
        """Swap the least promising profiles for the most. After an idle round none leaves, so rounds cannot cycle."""
        worth, kept = self.program.worth, self._profiles
        batch = min(len(worth), max(self._batch, len(basic)))
        if len(basic) + batch < len(kept) and not self._idle:
            kept = kept[np.argpartition(worth[kept], len(basic) + batch)[: len(basic) + batch]]
        self._profiles = np.unique(np.concatenate([basic, kept, least_of_stretches(worth, batch)]))

    def _solve(self) -> Vertex | None:
        program, driver = self.program, self._task.driver
        restricted = program.restricted(self._profiles, self._penalty, self._roomy)
        if self._simplex is not None:
            vertex = self._simplex.solve(*restricted, self._start)
            if self._simplex.crowded:
                vertex = self._solve_from_interior() or vertex
            if (vertex and vertex.optimal) or driver.remaining <= 0:
                return vertex
            self._simplex, restricted = None, program.restricted(self._profiles, self._penalty, self._roomy)
        return solve_with_highs(program.layout, *restricted, driver)

    def _solve_from_interior(self) -> Vertex | None:
        """Take the bound from the interior-point method's prices, and an exact vertex from the profiles it uses."""
        from hannan.games.selection.interior import estimate

        program, layout, driver = self.program, self.program.layout, self._task.driver
        master, problem = program.restricted(np.arange(len(program.worth)), self._penalty, roomy=False)
        guess = estimate(as_sparse(layout, master), problem, layout.first_row[-1], driver)
        if guess is None:
            return None
        program.price(guess.prices)
        columns = np.union1d(np.arange(program.excuses), guess.used)
        profiles, start = columns[program.excuses :] - program.excuses, np.searchsorted(columns, guess.columns)
        self._simplex = Simplex(layout, driver, guess.rows)
        if vertex := self._simplex.solve(*program.restricted(profiles, self._penalty, roomy=False), start):
            self._profiles, self._roomy = profiles, False
        return vertex


def _widest_core(program: Program) -> float:
    """The size of core from which the interior-point method on the whole LP is likely to be the quicker."""
    profiles, height = len(program.worth), sum(program.shape)
    equations = min(program.rows, profiles)
    if not program.correlated or profiles * height > _MOST_ENTRIES or equations > _MOST_EQUATIONS:
        return math.inf
    return max(300, math.cbrt(equations**3 + 50 * profiles * height**2) / 3)
