"""All extreme Nash equilibria of two players, by vertex enumeration (Avis, Rosenberg, Savani and von Stengel, 2010).

With positive payoffs A and B, they are the pairs of vertices of P = {x ≥ 0: Bᵀx ≤ 1} and Q = {y ≥ 0: A·y ≤ 1}, not 0,
with x·(1 − A·y) = 0 and y·(1 − Bᵀx) = 0. Of other numbers of players, the pure equilibria are listed.
"""

import math
import threading
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from hannan.errors import TooLarge
from hannan.games.certificate import certify_products
from hannan.games.dominance import purely_undominated
from hannan.games.nash import lemke_howson
from hannan.games.nash.matching import disjoint_pairs, distinct, maximal_sets
from hannan.games.nash.pure import pure_equilibria
from hannan.games.nash.vertices import WORD, Polytope, Spend
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints, read_only
from hannan.model.games.distributions import product
from hannan.model.games.equilibria import PURE_SCAN, VERTEX_ENUMERATION, Equilibria, ExactStrategy
from hannan.model.games.game import DenseGame, Outline
from hannan.optimize.exact_simplex import Numbers
from hannan.optimize.tolerances import PENALTY
from hannan.runtime.driver import Status
from hannan.runtime.memory import require_memory
from hannan.runtime.threads import CORES, thread_map

MOST_EQUILIBRIA = 100_000
MOST_ACTIONS = 64, 5000  # of the player with fewer, and of the other
_MOST_ENTRIES = 2**24  # equilibria times actions
_WORK = 5 * 10**9  # nanoseconds or so for each stage, unless there is a time limit
_WORTH_DOMINANCE = 36  # actions in all
_WORTH_THREADS, _LOPSIDED = 10, 1.25  # the fewer actions, and the ratio of the two numbers
_QUICK_EXACTLY = 36  # actions; with more, one exact vertex could overrun a time limit
_LATE_EQUILIBRIA = 64  # that are still worked out once the time is up
_BLOCK_ENTRIES = 2**20


class _Listing(NamedTuple):
    """The fields of `Equilibria` that need no certificate."""

    strategies: tuple[Floats, ...]
    profiles: Ints
    sets: tuple[tuple[int, ...], ...]
    exact: tuple[tuple[ExactStrategy, ...], ...]
    is_complete: bool


@dataclass
class _Budget:
    task: Task
    vertices: int = 0
    is_late: bool = False
    caller: int = field(default_factory=threading.get_ident)  # the one thread that reports progress
    lock: threading.Lock = field(default_factory=threading.Lock)

    def stage(self, name: str, share: float) -> Spend:
        """Leave to work for this share of the time that remains or, with no time limit, of a fixed amount."""
        driver, is_timed = self.task.driver, self.task.options.time_limit is not None
        deadline, left = driver.seconds + share * driver.remaining, math.inf if is_timed else 2 * share * _WORK
        own = 0

        def spend(vertices: int, work: int) -> bool:
            nonlocal left, own
            left, own, is_in_time = left - work, own + vertices, driver.seconds < deadline
            with self.lock:
                self.vertices += vertices
                self.is_late |= not is_in_time
            driver.stop_if_cancelled()
            if threading.get_ident() == self.caller:
                driver.proceed(name, self.vertices)
            return is_in_time and left > 0 and not self.task.is_out_of_rounds(own)

        return spend


def list_equilibria(task: Task) -> Equilibria:
    """With their certificates. The task's game is dense."""
    game, budget = task.game.dense(), _Budget(task)
    listing = _extreme(task, budget) if len(game.shape) == 2 else _pure(game)
    values, gains, deviations, tolerances = _certificates(task, listing)
    status = Status.CONVERGED if (gains <= tolerances).all() else Status.NUMERICAL_FAILURE
    if not listing.is_complete:
        status = Status.TIME_LIMIT if budget.is_late else Status.ROUND_LIMIT
    return Equilibria(
        outline=game.outline,
        status=status,
        strategies=listing.strategies,
        profiles=listing.profiles,
        values=values,
        gains=gains,
        deviations=deviations,
        tolerances=tolerances,
        sets=listing.sets,
        exact=listing.exact,
        algorithm=VERTEX_ENUMERATION if len(game.shape) == 2 else PURE_SCAN,
        rounds=budget.vertices,
        seconds=task.driver.seconds,
    )


def _pure(game: DenseGame) -> _Listing:
    found = pure_equilibria(game)
    actions = np.unravel_index(found[:MOST_EQUILIBRIA], game.shape)
    used, profiles = zip(*(np.unique(own, return_inverse=True) for own in actions), strict=True)
    require_memory(9 * sum(len(own) * n for own, n in zip(used, game.shape, strict=True)), "game", "its equilibria")
    strategies = tuple(1.0 * (own[:, None] == np.arange(n)) for own, n in zip(used, game.shape, strict=True))
    return _Listing(strategies, np.stack(profiles, axis=1), (), (), len(found) <= MOST_EQUILIBRIA)


def _extreme(task: Task, budget: _Budget) -> _Listing:
    game, (_, scales, spans) = task.game.dense(), task.units
    kept = [np.arange(n) for n in game.shape]
    if sum(game.shape) > _WORTH_DOMINANCE:
        kept = purely_undominated(task)
    if (np.sort([len(own) for own in kept]) > MOST_ACTIONS).any():
        which = "that no other action dominates" if task.driver.remaining > 0 else "left at the time limit"
        size = f"has {len(kept[0]):,} × {len(kept[1]):,} actions {which}"
        raise TooLarge(
            "game", f"{size}, and a list of equilibria takes at most {MOST_ACTIONS[0]} × {MOST_ACTIONS[1]:,}"
        )
    array = read_only(game.array.take(kept[0], axis=1).take(kept[1], axis=2))
    faced = -game.sense.sign * array[1].T, -game.sense.sign * array[0]  # what each one's strategy earns the other
    bits = np.arange(len(kept[0])), len(kept[0]) + np.arange(len(kept[1]))
    words = -(-sum(map(len, kept)) // WORD)

    used = {i: np.arange(len(own)) for i, own in enumerate(kept)}
    polytopes, masks = dict[int, Polytope](), dict[int, Ints]()

    def search(i: int, share: float) -> bool:
        polytopes[i] = Polytope.of(faced[i], used[i], bits[i], bits[1 - i], words)
        masks[i], has_all = polytopes[i].vertices(budget.stage("vertices", share))
        return has_all

    i, j = (0, 1) if len(kept[0]) <= len(kept[1]) else (1, 0)
    if len(kept[j]) <= _LOPSIDED * len(kept[i]):
        workers = CORES if len(kept[i]) >= _WORTH_THREADS else 1
        is_complete = all(thread_map(lambda player: search(player, 0.6), (0, 1), workers))
    else:
        if is_complete := search(i, 0.4):  # the other then needs only the actions that are best replies somewhere
            used[j] = np.flatnonzero(np.bitwise_and.reduce(masks[i])[bits[j] // WORD] >> bits[j] % WORD & 1 == 0)
        is_complete &= search(j, 0.6)
    if not is_complete:
        masks = _with_known(task, DenseGame(Outline(array.shape[1:], game.sense), array), polytopes, used, masks)

    shape, spend = (len(kept[0]), len(kept[1])), budget.stage("matching", 0.5)
    most = min(MOST_EQUILIBRIA, 1 + _MOST_ENTRIES // sum(game.shape))
    *paired, has_all = disjoint_pairs(distinct(masks[0]), distinct(masks[1]), shape, most, spend)
    if task.driver.remaining <= 0 and len(paired[0]) > _LATE_EQUILIBRIA:
        paired, has_all = [own[:_LATE_EQUILIBRIA] for own in paired], False
    strategies, numbers, exact = [], [], []
    for player, own in enumerate(paired):
        vertices, number = _numbered(own)
        require_memory(64 * len(vertices) * sum(game.shape), "game", "its equilibria")
        is_steep = bool(spans[1 - player] > PENALTY * scales[1 - player])
        points = polytopes[player].points(vertices, is_steep, task.driver.stop_if_cancelled)
        weights = np.zeros((len(points), game.shape[player]), dtype=points.dtype)
        weights[:, kept[player][used[player]]] = points[:, :-1]
        chances = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float64)
        order = np.lexsort([*-chances.T[::-1], np.count_nonzero(chances, axis=1)])  # the simplest first
        strategies.append(chances[order])
        numbers.append(order.argsort()[number])
        if polytopes[0].has_fractions and polytopes[1].has_fractions:
            exact.append(_in_fractions(polytopes[player], points[order], weights[order], game.sense.sign))
    profiles = np.stack(numbers, axis=1)[np.lexsort(numbers[::-1])]
    sets, has_all_sets = maximal_sets(profiles, budget.stage("sets", 1.0))
    return _Listing(tuple(strategies), profiles, tuple(sets), tuple(exact), is_complete and has_all and has_all_sets)


def _with_known(
    task: Task, game: DenseGame, polytopes: dict[int, Polytope], used: dict[int, Ints], masks: dict[int, Ints]
) -> dict[int, Ints]:
    """A part of each polytope seldom holds a pair, so add the vertices of the equilibria that are quick to find."""
    pure = np.stack(np.unravel_index(pure_equilibria(game)[:_LATE_EQUILIBRIA], game.shape), axis=1)
    paths = range(8 if min(game.shape) <= _QUICK_EXACTLY else 0)
    ends = lemke_howson.nash_equilibria(replace(task, game=game), paths)
    supports = [
        *(tuple(profile[:, None]) for profile in pure),
        *(tuple(map(np.flatnonzero, e.marginals())) for e in ends),
    ]
    parts = {player: [own] for player, own in masks.items()}
    for support in supports:
        if not task.driver.proceed("vertices"):
            break
        for player, polytope in polytopes.items():
            own = np.flatnonzero(np.isin(used[player], support[player]))
            parts[player].append(polytope.vertex_with(own, support[1 - player]))
    return {player: np.concatenate(own) for player, own in parts.items()}


def _numbered(masks: Ints) -> tuple[Ints, Ints]:
    """The distinct masks, and the place of each among them."""
    if masks.shape[1] > 1:
        return np.unique(masks, axis=0, return_inverse=True)
    vertices = distinct(masks)
    return vertices, vertices[:, 0].searchsorted(masks[:, 0])


def _in_fractions(polytope: Polytope, points: Numbers, weights: Numbers, sign: float) -> tuple[ExactStrategy, ...]:
    chances, played = np.full(weights.shape, "0", dtype=object), weights.nonzero()
    chances[played] = _spelled(weights[played], weights.sum(axis=1)[played[0]])
    above, below = polytope.reply_values(points)
    return tuple(map(ExactStrategy, map(tuple, chances.tolist()), _spelled(-int(sign) * above, below)))


def _spelled(above: Numbers, below: Numbers) -> list[str]:
    common = np.gcd(above, below)
    pairs = zip((above // common).tolist(), (below // common).tolist(), strict=True)
    return [f"{p}/{q}" if q > 1 else str(p) for p, q in pairs]


def _certificates(task: Task, listing: _Listing) -> tuple[Floats, Floats, Ints, Floats]:
    """Values, gains, best deviations and tolerances, with a row for each equilibrium."""
    profiles, step = listing.profiles, 1 + _BLOCK_ENTRIES // sum(task.game.shape)
    (values, gains), deviations = np.empty((2, *profiles.shape)), np.empty_like(profiles)
    for start in range(0, len(profiles), step):
        task.driver.stop_if_cancelled()
        rows = slice(start, start + step)
        products = np.hstack([own[played] for own, played in zip(listing.strategies, profiles[rows].T, strict=True)])
        values[rows], gains[rows], deviations[rows] = certify_products(task.oracle, task.game.sense.sign, products)
    tolerances = np.tile(task.tolerances, (len(profiles), 1))
    for k in np.flatnonzero((gains > tolerances).any(axis=1)):  # huge entries call for more care
        close = task.certify(product([own[s] for own, s in zip(listing.strategies, profiles[k], strict=True)]))
        values[k], gains[k], deviations[k], tolerances[k] = (
            close.values,
            close.gains,
            close.deviations,
            close.tolerances,
        )
    return values, gains, deviations, tolerances
