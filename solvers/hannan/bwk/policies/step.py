"""One round of any policy, the same in a simulation and in a live learner."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from hannan.bwk.policies import known, lagrange, paced, primal_dual, thompson, ucb
from hannan.bwk.policies.board import SKIP, Arena, Board
from hannan.model.arrays import Floats
from hannan.model.bwk.instance import Declared
from hannan.model.bwk.options import Policy
from hannan.runtime.jit import inlined, inlined_by_module, subroutine
from hannan.runtime.memory import require_memory

State = Any  # the NamedTuple of one policy's module

_MODULES: dict[Policy | None, ModuleType] = {
    Policy.PACED_LAGRANGE: paced,
    Policy.LAGRANGE: lagrange,
    Policy.UCB: ucb,
    Policy.PRIMAL_DUAL: primal_dual,
    Policy.THOMPSON: thompson,
    None: known,
}
_VAST = 1e50  # an outcome this far past its declared bound still has a finite square


class Player:
    """A policy with its board. Everything that changes as it plays is in `memory`, but for the random stream.

    A `policy` of None draws from the fixed `state.distribution`.
    """

    def __init__(self, policy: Policy | None, declared: Declared, epsilon: float = 0.0) -> None:
        self._module = _MODULES[policy]
        self._epsilon = epsilon
        self._needs = np.array(declared.max_consumption)
        maxima = np.column_stack([declared.max_reward, self._needs])
        self._units = np.where(maxima.any(axis=0), maxima.max(axis=0), 1.0)
        self._maxima = np.ascontiguousarray(maxima / self._units)
        self._lay_out(counter := Arena())
        require_memory(24 * counter.used, "arms", "a policy's state")
        self.memory = np.zeros(counter.used)
        self.board, self.state = self._lay_out(Arena(self.memory))
        self.board.all_or_nothing[:] = declared.all_or_nothing

    def _lay_out(self, new: Arena) -> tuple[Board, State]:
        arms, d = self._needs.shape
        fixed = self._units, self._maxima, self._needs, np.zeros(1, dtype=np.int64)
        tally = new(arms), new(arms), new(arms), new(arms), new(arms, d + 1)
        return Board(*fixed, new(1), new(1), new(d), new(d), *tally), self._module.start(new, arms, d)

    def set_limits(self, budgets: Floats, horizon: int) -> None:
        """Call this before the first round, and whenever a budget or the horizon grows."""
        self.board.horizon[0] = horizon
        with np.errstate(over="ignore"):
            self.board.budgets[:] = np.minimum(budgets / self._units[1:], _VAST)
        self._module.revise(self.state, self.board)
        if self._epsilon and self._module is ucb:
            self.state.epsilon[0] = self._epsilon

    @property
    def prices(self) -> Floats:
        """What the policy now takes one unit of each budget to be worth, in the user's units."""
        prices: Floats = self._module.prices(self.state, self.board) * self._units[0] / self._units[1:]
        return prices


@inlined_by_module
def choose(state: State, board: Board) -> tuple[int, float]:
    """An arm that fits, or SKIP, with the chance that it had; NaN if the choice was not random."""
    raise NotImplementedError


@inlined_by_module
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats) -> None:
    """Take in the outcome of an arm. The board has tallied it already."""


@inlined
def decide(state: State, board: Board) -> tuple[int, float]:
    arm, chance = choose(state, board)
    board.round[0] += 1
    if arm != SKIP:
        board.pending[arm] += 1
    return arm, chance


@inlined
def observe(state: State, board: Board, arm: int, chance: float, outcome: Floats) -> None:
    """`outcome` comes in the user's units, and is left in the board's."""
    everything = nothing = True
    for j in range(len(outcome)):
        outcome[j] = max(-_VAST, min(outcome[j] / board.units[j], _VAST))
        board.sums[arm, j] += outcome[j]
        everything &= abs(outcome[j] - board.maxima[arm, j]) <= 1e-6 * board.maxima[arm, j]
        nothing &= outcome[j] == 0
    if not (everything or nothing):
        board.all_or_nothing[arm] = 0
    board.pending[arm] -= 1
    board.pulls[arm] += 1
    learn(state, board, arm, chance, outcome)


@subroutine
def fit(needs: Floats, sums: Floats, available: Floats, barrier: Floats) -> int:
    """Bar the arms whose greatest consumption is not available, and count the others.

    An overdrawn budget also bars an arm that was declared not to use it, but has.
    """
    fitting = 0
    for a in range(len(needs)):
        fits = True
        for i in range(len(available)):
            fits &= (needs[a, i] <= available[i]) | (needs[a, i] + sums[a, i + 1] == 0)
        barrier[a] = 0.0 if fits else -math.inf
        fitting += fits
    return fitting
