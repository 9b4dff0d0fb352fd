"""Solving a matrix game, min over x of max over y of x·M·y, for a pair of strategies and the bounds that they prove.

Dynamics run first, then pivots from where they got to, and HiGHS if rounding defeats those. As in the double-oracle
method, each works on a working set of actions, which grows until nothing outside it is a much better reply.
"""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from hannan.games.minimax.dynamics import play
from hannan.games.minimax.highs import solve_program, sparse_entries
from hannan.games.minimax.simplex import pivot
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import Limits
from hannan.model.games.results import Trace
from hannan.optimize.highs import Nonzeros
from hannan.optimize.tolerances import EXACT_GAP
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver

_FEW = 64  # so few actions are not worth choosing among
_LOPSIDED = 3  # a player with this many times the other's actions starts from a working set
_PRECISIONS = (1e-3, 1e-4, 1e-6)  # of the target, for each attempt by pivots; each starts from a fresh tableau
_FAINT = 0.01  # of a typical weight


class MatrixGame(Protocol):
    """The row player pays the column player. Entries are near 0, with ordinary differences near 1."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def unit(self) -> float:
        """A difference of 1, in the user's units."""

    def block(self, rows: Ints, columns: Ints) -> Floats:
        """The entries in these rows and columns, which are in order."""

    def row_costs(self, y: Floats) -> Floats:
        """What each row pays against the column player's strategy."""

    def column_payoffs(self, x: Floats) -> Floats:
        """What each column earns against the row player's strategy."""

    def sparse(self) -> tuple[Nonzeros, Floats] | None:
        """The matrix as a few entries and an offset for each row, if it is large and so sparse."""


@dataclass(frozen=True, eq=False)
class StoredMatrix:
    """A MatrixGame that is stored whole."""

    entries: Floats
    unit: float

    @property
    def shape(self) -> tuple[int, ...]:
        return self.entries.shape

    def block(self, rows: Ints, columns: Ints) -> Floats:
        block = self.entries if len(rows) == self.shape[0] else self.entries.take(rows, axis=0)
        return block if len(columns) == self.shape[1] else block.take(columns, axis=1)

    def row_costs(self, y: Floats) -> Floats:
        return self.entries @ y

    def column_payoffs(self, x: Floats) -> Floats:
        return x @ self.entries

    def sparse(self) -> tuple[Nonzeros, Floats] | None:
        entries = sparse_entries(self.entries)
        return entries and (entries, np.zeros(len(self.entries)))


@dataclass
class Saddle:
    """The best strategies found. With `x` the row player pays at most `upper`, and against `y` at least `lower`."""

    x: Floats
    y: Floats
    lower: float = -math.inf
    upper: float = math.inf
    rounds: int = 0
    finish: str | None = None
    marks: list[int] = field(default_factory=list)
    gaps: list[float] = field(default_factory=list)

    def trace(self, gap: float) -> Trace:
        """The trace, which ends at the gap that the caller has certified."""
        return Trace(np.array(self.marks, dtype=np.int64), np.array(self.gaps)).ending(self.rounds, gap)


@single_threaded()
def find_saddle(game: MatrixGame, target: float, limits: Limits, driver: Driver) -> Saddle:
    """Strategies whose bounds are within `target` of each other, unless a limit comes first."""
    search = _Search(game, target, driver)
    if not limits.stops_at_tolerance:
        search.play(-1.0, limits.round_limit)
        return search.best
    if limits.rounds is None and (sparse := game.sparse()):
        search.call_highs(*sparse)
        if search.best.upper - search.best.lower <= target:
            return search.best
    # Pivots on a small game cost next to nothing, so by default its answer is exact but for rounding.
    exact = limits.tolerance is None and min(game.shape) <= _FEW
    if not search.approach(EXACT_GAP if exact else target, limits.round_limit):
        search.finish()
    return search.best


class _Side:
    """A player's working set, its latest strategy, and how much each action loses against the other's latest."""

    def __init__(self, actions: int) -> None:
        self.working = np.arange(actions)
        self.strategy = np.full(actions, 1 / actions)
        self.losses = np.zeros(actions)

    def adopt(self, weights: Floats) -> None:
        weights = np.maximum(weights, 0)
        total = weights.sum()
        if 0 < total < math.inf:
            self.strategy = np.zeros(len(self.strategy))
            self.strategy[self.working] = weights / total

    def choose(self, kept: Ints, more: int) -> None:
        """Work on the actions `kept` and this many of the best others."""
        count = len(kept) + more
        if count >= len(self.losses):
            self.working = np.arange(len(self.losses))
        else:
            losses = self.losses.copy()
            losses[kept] = -math.inf
            self.working = np.sort(np.argpartition(losses, count)[:count])

    def narrow(self) -> None:
        """Forget the weights that an average keeps from its first rounds, and work around the support."""
        self.strategy = np.where(self.strategy > _FAINT * (self.strategy @ self.strategy), self.strategy, 0)
        support = np.flatnonzero(self.strategy)
        self.choose(support, _FEW // 2 + len(support) // 16)

    def grow(self) -> None:
        """Add the better replies. Growth is geometric, which bounds the passes over the whole game."""
        size = len(self.working)
        better = np.count_nonzero(self.losses < self.losses[self.working].min())
        if better:
            self.choose(self.working, min(2 * int(better) + size // 8, max(size, _FEW)))


class _Search:
    def __init__(self, game: MatrixGame, target: float, driver: Driver) -> None:
        self.game, self.target, self.driver = game, target, driver
        self.rows, self.columns = (_Side(actions) for actions in game.shape)
        self.best = Saddle(self.rows.strategy, self.columns.strategy)

    def approach(self, target: float, round_limit: int | None) -> bool:
        """Run dynamics while they gain more than pivots would. Returns whether the search is over."""
        rows, columns, best = self.rows, self.columns, self.best
        m, n = self.game.shape
        if m > _LOPSIDED * n + _FEW:
            rows.losses = self.game.row_costs(columns.strategy)
            rows.choose(rows.working[:0], 2 * n + _FEW // 2)
        elif n > _LOPSIDED * m + _FEW:
            columns.losses = -self.game.column_payoffs(rows.strategy)
            columns.choose(columns.working[:0], 2 * m + _FEW // 2)
        rounds = 24 + min(m, n) // 8
        while True:
            self.play(target, rounds if round_limit is None else min(rounds, round_limit - best.rounds))
            if self._is_over(target) or best.rounds == round_limit:
                return True
            if not self._grew():
                return False

    def play(self, target: float, rounds: int | None) -> None:
        best, block = self.best, self._block()
        weights, played, trace = play(block, target, rounds, self.driver, self.game.unit)
        self._judge(weights, None)
        if block.shape == self.game.shape and not best.rounds:
            best.marks, best.gaps = trace.rounds.tolist(), trace.gaps.tolist()
        else:  # a working set's gaps say nothing of the game's
            best.marks.append(best.rounds + played)
            best.gaps.append(self.game.unit * (best.upper - best.lower))
        best.rounds += played

    def finish(self) -> None:
        sides = self.rows, self.columns
        for side in sides:
            side.narrow()
        for precision in (*_PRECISIONS, None):
            while True:
                if precision is not None:
                    guess = np.concatenate([side.strategy[side.working] for side in sides])
                    margin = max(precision * self.target, EXACT_GAP)
                    self._judge(pivot(self._block(), guess, margin, self.driver), "simplex")
                else:
                    block = self._block()
                    places = np.nonzero(block)
                    self.call_highs(Nonzeros(places[0], places[1], block[places]), np.zeros(len(block)))
                if self._is_over(self.target):
                    return
                if not self._grew():
                    break

    def call_highs(self, entries: Nonzeros, offsets: Floats) -> None:
        if (weights := solve_program(entries, offsets, len(self.columns.working), self.driver)) is not None:
            self._judge(weights, "lp")

    def _block(self) -> Floats:
        return self.game.block(self.rows.working, self.columns.working)

    def _judge(self, weights: Floats, finish: str | None) -> None:
        """Try new strategies against every action, and keep each if it is its player's best so far."""
        rows, columns, best = self.rows, self.columns, self.best
        rows.adopt(weights[: len(rows.working)])
        columns.adopt(weights[len(rows.working) :])
        rows.losses, columns.losses = self.game.row_costs(columns.strategy), -self.game.column_payoffs(rows.strategy)
        lower, upper = float(rows.losses.min()), -float(columns.losses.min())
        if lower > best.lower:
            best.y, best.lower, best.finish = columns.strategy, lower, finish
        if upper < best.upper:
            best.x, best.upper, best.finish = rows.strategy, upper, finish

    def _is_over(self, target: float) -> bool:
        gap = self.best.upper - self.best.lower
        stage = self.best.finish or "dynamics"
        return gap <= target or not self.driver.proceed(stage, self.best.rounds, None, self.game.unit * gap)

    def _grew(self) -> bool:
        """Grow the working sets if they, rather than the method, are to blame for most of the gap."""
        sides = self.rows, self.columns
        within = -sum(side.losses[side.working].min() for side in sides)
        if not -sum(side.losses.min() for side in sides) > within + abs(within):
            return False
        for side in sides:
            side.grow()
        return True
