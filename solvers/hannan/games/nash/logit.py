"""The logit equilibria of McKelvey and Palfrey (1995): each player plays in proportion to exp(−λ·expected cost).

The branch that starts at uniform play, where λ = 0, ends at a Nash equilibrium, and its gap is at most ln n / λ.
"""

import dataclasses
import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hannan.games.nash import continuation as steps
from hannan.games.nash.slopes import Costs, Tables
from hannan.games.task import Task
from hannan.games.units import Units
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Mixture, product
from hannan.model.games.game import DenseGame
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Branch, Finding
from hannan.model.validate import MAX_COUNT
from hannan.runtime.driver import Slice
from hannan.runtime.memory import require_memory

NAME = "logit"
MOST_ACTIONS = 2000  # of all players together, since an iteration factorises a matrix of that order

_TILTS = 0.0, 1e-4, 1e-2
_NARROW = 1e-3, 1e-7  # the relative step that counts as at a bifurcation, without a tilt and with one
_NEGLIGIBLE = math.log(1e-6), math.log(1e-17)  # a probability, as a share of ε: usually, and where more care is due
_STEEP = 100  # the widest difference over the ordinary one
_LIMIT = 1e30  # a precision, in ordinary differences, that float64 cannot tell from infinity
_LARGEST = 1e300
_NEAR = 1e-2  # how far the limit may be from the last point followed
_HISTORY, _HISTORY_ENTRIES = 512, 2**18
_BIFURCATIONS = 64
_ALIKE = 16
_WORK = 10**11  # operations for one branch, unless there is a time limit
_MOST_ROUNDS = 200_000


class Tracer:
    """One branch. With a `tilt`, it starts from play in proportion to exp(tilt), and keeps that bias."""

    @np.errstate(over="ignore")  # costs past float64's range lose the path at its first step
    def __init__(self, task: Task, tilt: Floats | None = None, keeps_history: bool = False) -> None:
        alike = dataclasses.replace(task, units=_shared(task.units))
        shape, (_, scales, spans) = task.game.shape, alike.units
        actions, players, self.task = sum(shape), len(shape), task
        size, starts = actions + players + 1, np.cumsum((0, *shape))
        require_memory(32 * size * size, "game", "following its logit branch")
        self._widest = float(max(spans.max(), scales.max()))
        self._steepness = min(float((np.log(np.maximum(spans, scales)) - np.log(scales)).max()), math.log(_LARGEST))
        is_steep = self._steepness > math.log(_STEEP)
        self._game = Tables.of(alike, is_steep) if isinstance(task.game, DenseGame) else Costs(alike)
        self._negligible = _NEGLIGIBLE[is_steep or tilt is not None]
        self._bias = 0.0 if tilt is None else float(np.ptp(tilt))
        rows = 2 * min(_HISTORY // 2, _HISTORY_ENTRIES // actions) * keeps_history
        self._path = path = steps.Path(
            starts, scales / self._widest, np.zeros(actions) if tilt is None else tilt,
            np.zeros(8, dtype=np.int64), np.zeros(9), np.zeros((7, size)), np.empty(actions), np.empty(actions),
            np.zeros((actions, actions)), np.empty(actions, dtype=np.int64), np.empty((size, size + 2)),
            np.ones((7, actions)), np.empty((rows, actions + 1)), np.empty(_BIFURCATIONS),
        )  # fmt: skip
        weights = np.exp(path.tilt)
        totals = np.add.reduceat(weights, starts[:-1])
        weights /= totals.repeat(shape)
        path.vectors[steps.BASE, :-1] = np.append(weights + np.log(weights), -np.log(totals))
        path.counts[steps.STRIDE], path.numbers[steps.STEP] = 1, 0.1
        path.numbers[steps.NARROW] = _NARROW[tilt is not None]
        path.numbers[steps.STEEPNESS] = max(self._steepness - 2, 0)
        steps.jump(path, 0.0)
        passes = 3 * task.game.outline.profiles * players if isinstance(self._game, Tables) else None
        self.work = (passes or actions * task.oracle.work + 10**5) + size**3 // 6 + 2000  # in an iteration
        self.round_limit = min(_WORK // self.work, _MOST_ROUNDS)

    @property
    def rounds(self) -> int:
        """Newton iterations."""
        return int(self._path.counts[steps.ROUNDS])

    @property
    def is_lost(self) -> bool:
        return bool(self._path.counts[steps.MODE] == steps.LOST)

    @property
    def precision(self) -> float:
        return math.expm1(self._path.vectors[steps.BASE, -1]) / self._widest

    def reach(self, precision: float, accurately: bool = False) -> bool:
        """Go on to where the branch first has this precision, and say whether it got there."""
        path, least = self._path, float(self.task.units.scales.min())
        path.numbers[steps.TARGET] = s = math.log1p(min(min(precision, _LIMIT / least) * self._widest, _LARGEST))
        if path.counts[steps.MODE] == steps.ARRIVED:
            steps.predict(path)
        if not self._run(self._negligible):
            return False
        if accurately:
            path.tilt[:] = 0
            steps.jump(path, s)
        return self._run(_NEGLIGIBLE[1])

    def limits(self) -> Iterator[Mixture]:
        """Ever closer to the branch's end: at each of a few precisions, the limit as Newton finds it, and the point."""
        path, least = self._path, float(self.task.units.scales.min())
        precision = 2 * (math.log(max(self.task.game.shape)) + self._bias + 0.1) / RELATIVE_TOLERANCE / least
        for factor in (1, 1e3, 1e6):
            has_arrived, point = self.reach(factor * precision), self.strategies()
            saved = path.vectors.copy(), path.numbers.copy(), path.counts[: steps.BIFURCATIONS].copy()
            path.counts[steps.STRIDE], path.counts[steps.STEPS] = 2, 1  # so that the history leaves it out
            steps.jump(path, math.log(min(_LIMIT * self._widest / least, _LARGEST)))
            limit = self.strategies() if self._run(self._negligible) else None
            saved[2][steps.ROUNDS] = self.rounds
            path.vectors[:], path.numbers[:], path.counts[: steps.BIFURCATIONS] = saved
            if limit is not None and np.abs(limit - point).max() < _NEAR:
                yield self.mixture(limit)
            yield self.mixture(point)
            if not has_arrived:
                return

    def strategies(self) -> Floats:
        """At the last point on the branch, end to end."""
        steps.locate(self._path, steps.BASE, -math.inf)
        return self._normalised(self._path.strategies)

    def mixture(self, strategies: Floats) -> Mixture:
        return product([strategies[first:last] for first, last in pairwise(self._path.starts.tolist())])

    def branch(self, precision: float | None, residual: float | None) -> Branch:
        path = self._path
        rows = path.history[: path.counts[steps.KEPT]]
        strategies = tuple(np.split(self._normalised(rows[:, :-1]), path.starts[1:-1], axis=1))
        forks = np.expm1(path.bifurcations[: path.counts[steps.BIFURCATIONS]]) / self._widest
        return Branch(precision, residual, np.expm1(rows[:, -1]) / self._widest, strategies, forks, self._bias > 0)

    def _normalised(self, weights: Floats) -> Floats:
        totals = np.add.reduceat(weights, self._path.starts[:-1], axis=-1)
        return np.asarray(weights / totals.repeat(self.task.game.shape, axis=-1))

    def _run(self, negligible: float) -> bool:
        path, game, limit = self._path, self._game, max(self.round_limit, 1)
        path.numbers[steps.CUT_OFF] = negligible - self._steepness

        def advance(rounds: int) -> Slice:
            if isinstance(game, Tables):
                steps.follow(game, path, min(self.rounds + rounds, limit))
            else:
                self._iterate(game)
            return Slice(self.rounds, None, bool(path.counts[steps.MODE] >= steps.ARRIVED))

        if path.counts[steps.MODE] < steps.ARRIVED and self.rounds < limit:
            self.task.driver.run(NAME, advance, limit, first=2 * 10**7 // self.work)
        return bool(path.counts[steps.MODE] == steps.ARRIVED)

    @np.errstate(all="ignore")
    def _iterate(self, game: Costs) -> None:
        path = self._path
        steps.locate(path, steps.POINT, float(path.numbers[steps.CUT_OFF]))
        strategies = game.normalised(path.strategies)
        path.costs[:] = math.nan  # a point at which a player plays nothing is refused
        if np.isfinite(strategies).all():
            used = np.flatnonzero(strategies)
            path.costs[:] = game.costs(strategies)
            path.slopes[used] = game.slopes(strategies, used, afresh=True)
        steps.advance(path)


def _shared(units: Units) -> Units:
    """The same units for players whose own are near. Theirs come from samples, and would break a symmetry."""
    kinds: list[tuple[float, float]] = []
    chosen = []
    for offset, scale in zip(units.offsets.tolist(), units.scales.tolist(), strict=True):
        near = [(o, s) for o, s in kinds if max(scale, abs(offset - o) / _ALIKE) < _ALIKE * s < _ALIKE**2 * scale]
        kinds += [] if near else [(offset, scale)]
        chosen.append(near[0] if near else kinds[-1])
    offsets, scales = np.array(chosen).T.copy()
    return Units(offsets, scales, units.spans)


def find_logit(task: Task, precision: float | None, tolerance: float | None) -> tuple[Finding, Branch, bool]:
    """The point at this precision or else the limit, the way there, and whether it is certified.

    Where going straight through bifurcations loses the branch, earlier actions are slightly favoured.
    """
    rounds = 0
    for size in _TILTS:
        tracer = Tracer(task, -size * np.sqrt(np.arange(1, sum(task.game.shape) + 1)) if size else None, True)
        if task.options.time_limit:
            tracer.round_limit = MAX_COUNT
        if precision is None:
            best = None
            for answer in tracer.limits():
                best = Finding(answer, task.certify(answer), NAME, 0).or_better(best)
                if is_done := best.is_certified and tracer.precision * float(task.units.scales.min()) > 1 / _NEAR:
                    break
            assert best is not None
            answer, certificate, residual = best.distribution.mixture(), best.certificate, None
        else:
            has_arrived = tracer.reach(precision, accurately=True)
            answer = tracer.mixture(tracer.strategies())
            certificate, residual = task.certify(answer), _residual(task, answer, precision)
            # Newton's method cannot land on a bifurcation itself, but the path ends right beside it.
            has_arrived |= tracer.is_lost and math.isclose(tracer.precision, precision, rel_tol=_NEAR)
            is_done = has_arrived and residual <= (tolerance or RELATIVE_TOLERANCE)
        rounds += tracer.rounds
        if is_done or not tracer.is_lost or task.driver.remaining <= 0:
            break
    finding = Finding(
        answer, certificate, NAME, rounds, is_cut_short=not is_done and tracer.rounds >= tracer.round_limit
    )
    return finding, tracer.branch(precision, residual), is_done


@np.errstate(over="ignore")
def _residual(task: Task, answer: Mixture, precision: float) -> float:
    """The largest difference between a probability and the logit reply's, by the oracle and not by the path."""
    strategies, firsts, shape = np.hstack(answer.strategies), task.oracle.starts[:-1], task.game.shape
    costs = task.game.sense.sign * task.oracle.values(strategies)[0]
    weights = np.exp(-precision * (costs - np.minimum.reduceat(costs, firsts).repeat(shape)))
    return float(np.abs(weights / np.add.reduceat(weights, firsts).repeat(shape) - strategies[0]).max())
