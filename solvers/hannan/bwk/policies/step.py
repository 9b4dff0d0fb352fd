"""One round of any policy, the same in a simulation and in a live learner."""

import functools
import math
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from hannan.bwk.policies import contextual, known, lagrange, paced, primal_dual, thompson, ucb
from hannan.bwk.policies.board import SKIP, Arena, Board, random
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
# Reservations throttle the last of a budget. Overcounting those that will come back leaves time for that slow end.
_HASTE = 2.5
EVER_RESERVED, EVER_USED = range(2)  # the rows of `flows`, which has a column for each resource


class Player:
    """A policy with its board. Everything that changes as it plays is in `memory`, but for the random stream.

    A `policy` of None draws from the fixed `state.distributions`. `units` are by default the greatest maxima.
    The default policy reads a request's `features`, if it has any, and has room for that many `categories`.
    """

    def __init__(
        self,
        policy: Policy | None,
        declared: Declared,
        epsilon: float = 0.0,
        units: Floats | None = None,
        features: int = 0,
        categories: int = 0,
    ) -> None:
        self._features = features if policy is Policy.PACED_LAGRANGE else 0
        self._module, self.categories = contextual if self._features else _MODULES[policy], categories
        self._epsilon = epsilon
        maxima = np.column_stack([declared.max_reward, declared.max_consumption])
        self._units = np.where(maxima.any(axis=0), maxima.max(axis=0), 1.0) if units is None else np.array(units)
        with np.errstate(over="ignore"):
            self._maxima = np.ascontiguousarray(np.minimum(maxima / self._units, _VAST))
        self._lay_out(counter := Arena())
        require_memory(24 * counter.used, "arms", "a policy's state")
        self.memory = np.zeros(counter.used)
        self.board, self.state = self._lay_out(Arena(self.memory))
        self.board.all_or_nothing[:] = declared.all_or_nothing
        self.board.needs[:] = declared.max_consumption
        self.board.costless[:] = ~declared.max_consumption.any(axis=1)

    def _lay_out(self, new: Arena) -> tuple[Board, State]:
        arms, d = len(self._maxima), len(self._units) - 1
        fixed = self._units, self._maxima, np.zeros(1, dtype=np.int64), np.zeros(1)
        this_round = np.ones(arms), np.zeros(arms), np.zeros(1), np.zeros(self._features)
        limits = *(new(1) for _ in range(5)), new(d), new(d)
        tally = new(arms, d), *(new(arms) for _ in range(6)), new(arms, d + 1)
        width = [self._features + self.categories] if self._features else []
        return Board(*fixed, *this_round, *limits, *tally), self._module.start(new, arms, d, *width)

    @functools.cached_property
    def arrays(self) -> dict[str, Floats]:
        """The parts of `memory`, with names such as `policy.evidence.sums`."""
        named = [*_named("board", self.board), *_named("policy", self.state)]
        return {name: array for name, array in named if array.base is self.memory}

    def succeed(self, earlier: "Player") -> None:
        """Take over from a player with fewer arms, or room for fewer categories."""
        for name, array in earlier.arrays.items():
            self.arrays[name][tuple(map(slice, array.shape))] = array
        self.board.stream[:] = earlier.board.stream
        if self._module is lagrange:
            lagrange.welcome(self.state)

    def set_limits(self, budgets: Floats, horizon: float, closes: float = 0, future: float = 0) -> None:
        """Call this before the first round, and whenever the budgets, the horizon or the arms change."""
        board = self.board
        board.horizon[0], board.closes[0], board.future[0] = horizon, closes or horizon, future or horizon
        with np.errstate(over="ignore"):
            self.board.budgets[:] = np.minimum(budgets / self._units[1:], _VAST)
        self._module.revise(self.state, self.board)
        if self._epsilon and self._module is ucb:
            self.state.epsilon[0] = self._epsilon

    @property
    def uses_features(self) -> bool:
        return self._module is contextual and bool(self.state.status[contextual.USES_FEATURES])

    @property
    def prices(self) -> Floats:
        """What the policy now takes one unit of each budget to be worth, in the user's units."""
        prices: Floats = self._module.prices(self.state, self.board) * self._units[0] / self._units[1:]
        return prices


def _named(name: str, value: Any) -> Iterator[tuple[str, Floats]]:
    if isinstance(value, np.ndarray):
        yield name, value
    else:
        for field, inner in value._asdict().items():
            yield from _named(f"{name}.{field}", inner)


@inlined_by_module
def choose(state: State, board: Board) -> tuple[int, float]:
    """An arm that is allowed and fits, or SKIP, with the chance that it had; NaN if the policy cannot know that."""
    raise NotImplementedError


@inlined_by_module
def chance_of(state: State, board: Board, arm: int) -> float:
    """The chance that any such arm had in the latest choice."""
    raise NotImplementedError


@inlined_by_module
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    """Take in an outcome, which the board has tallied. Its reward is NaN if unknown, and so is a past one's chance."""


@inlined_by_module
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    """Take in a change to the reward of an outcome of `age` rounds ago, which the board has tallied."""


@inlined
def decide(state: State, board: Board) -> tuple[int, float]:
    """Some arm must be allowed and fit."""
    arm, chance = choose(state, board)
    if arm == SKIP and len(board.budgets) == 0:
        arm, chance = _best_so_far(board), math.nan
    if board.explore[0] > 0:
        fitting = 0
        for a in range(len(board.barrier)):
            fitting += board.barrier[a] == 0
        level = random(board.stream) / board.explore[0]
        if level < 1:
            arm = _fitting_arm(board, int(level * fitting))
            chance = chance if math.isnan(chance) else chance_of(state, board, arm)
        chance += board.explore[0] * (1 / fitting - chance)
    board.round[0] += 1
    if arm != SKIP:
        board.pending[arm] += 1
    return arm, chance


@subroutine
def _best_so_far(board: Board) -> int:
    """Where a textbook policy would skip, though with no budgets there is nothing to save."""
    best, greatest = SKIP, -math.inf
    for a in range(len(board.barrier)):
        mean = board.sums[a, 0] / board.rated[a] if board.rated[a] else math.inf
        if board.barrier[a] == 0 and mean > greatest:
            best, greatest = a, mean
    return best


@subroutine
def _fitting_arm(board: Board, rank: int) -> int:
    arm = SKIP
    for a in range(len(board.barrier)):
        if board.barrier[a] == 0 and rank >= 0:
            arm, rank = a, rank - 1
    return arm


@inlined
def observe(state: State, board: Board, arm: int, chance: float, outcome: Floats) -> bool:
    """`outcome` comes in the user's units, and is left in the board's. Returns whether it was costly.

    Its reward is NaN if it is not known.
    """
    everything = nothing = True
    costly = bool(board.costless[arm])
    for j in range(len(outcome)):
        if j == 0 and math.isnan(outcome[0]):
            continue
        if j and outcome[j] > 0:
            costly, board.costless[arm] = True, 0
            board.needs[arm, j - 1] = max(board.needs[arm, j - 1], outcome[j])
        outcome[j] = _scaled(outcome[j], board.units[j])
        board.sums[arm, j] += outcome[j]
        everything &= abs(outcome[j] - board.maxima[arm, j]) <= 1e-6 * board.maxima[arm, j]
        nothing &= outcome[j] == 0
    if not (everything or nothing):
        board.all_or_nothing[arm] = 0
    if outcome[0] > board.maxima[arm, 0]:
        board.unbounded[0] = 1
    board.pending[arm] -= 1
    board.pulls[arm] += 1
    board.rated[arm] += not math.isnan(outcome[0])
    learn(state, board, arm, chance, outcome, costly)
    return costly


@inlined
def add_reward(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    """The reward of an outcome has gone from `before`, NaN if it had none, to `after`, in the user's units."""
    after, most = _scaled(after, board.units[0]), board.maxima[arm, 0]
    if math.isnan(before):
        board.rated[arm] += 1
    else:
        before = _scaled(before, board.units[0])
        board.sums[arm, 0] -= before
    board.sums[arm, 0] += after
    if abs(after - (most if costly else 0.0)) > 1e-6 * most and not (after == 0 and board.costless[arm]):
        board.all_or_nothing[arm] = 0
    if after > most:
        board.unbounded[0] = 1
    amend(state, board, arm, chance, costly, before, after, age)


@inlined
def _scaled(amount: float, unit: float) -> float:
    return max(-_VAST, min(amount / unit, _VAST))


@subroutine
def fit(needs: Floats, allowed: Floats, available: Floats, barrier: Floats) -> int:
    """Bar the arms that are not allowed, or whose reservation is not available, and count the others."""
    fitting = 0
    for a in range(len(needs)):
        fits = allowed[a] > 0
        for i in range(len(available)):
            fits &= (needs[a, i] <= available[i]) | (needs[a, i] == 0)
        barrier[a] = 0.0 if fits else -math.inf
        fitting += fits
    return fitting


@inlined
def expect_left(board: Board, available: Floats, unspent: Floats, flows: Floats) -> None:
    """Pending decisions are expected to use as much of their reservations as earlier ones did."""
    for i in range(len(available)):
        used = (flows[EVER_USED, i] + 1) / (flows[EVER_RESERVED, i] + 1)
        returning = _HASTE * (unspent[i] - available[i]) * (1 - used)
        board.left[i] = min((available[i] + returning) / board.units[i + 1], board.budgets[i])


@inlined
def count_flows(board: Board, arm: int, outcome: Floats, flows: Floats) -> None:
    """Call it after `observe`."""
    for i in range(len(board.left)):
        flows[EVER_RESERVED, i] += _scaled(board.needs[arm, i], board.units[i + 1])
        flows[EVER_USED, i] += outcome[i + 1]
