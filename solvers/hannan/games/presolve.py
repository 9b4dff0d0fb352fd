"""Presolve: a smaller game with the same equilibria, and the way back from it.

Copies of an action, up to rounding, are merged. Then, for a CE, iterated dominance rules out profiles: if another
action is never worse than a recommendation, on the profiles still possible, then the recommendation cannot be made
where the other is better. In auctions and markets that often leaves a handful.
"""

import dataclasses
import functools
import math

import numpy as np
from numpy.typing import NDArray

from hannan.games.pricing import ALWAYS, Multipliers
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints, read_only
from hannan.model.games.distributions import Distribution, Profiles, from_table
from hannan.model.games.game import DenseGame, Outline
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.memory import require_memory
from hannan.runtime.random import subkey, uniform

_SAMPLES = 32  # of the others' profiles, against which actions are told apart before any two are compared in full
_RIVALS = 8  # earlier actions that look the same there, with which one is compared
_WORTHWHILE = 0.9  # a large game is copied only to leave at most this share of it
_LARGE = 2**18
_SLICE = 5 * 10**6  # entries read between looks at the driver
_SLICES = 20  # after these, and one more for every _LARGE profiles, dominance gives up


@dataclasses.dataclass(frozen=True, eq=False)
class Presolved:
    """`task` has the smaller game, in the units of the `whole`.

    Attributes:
        classes: for each player, the smaller game's action that each of the whole game's became, or −1 if none.
        possible: the smaller game's profiles that dominance leaves, or None if it leaves all.
        eliminations: the steps (player, told, played) by which it did so, in the whole game's actions.
    """

    whole: Task
    task: Task
    classes: list[Ints]
    possible: Ints | None = None
    eliminations: Ints = dataclasses.field(default_factory=lambda: np.empty((0, 3), np.int64))

    @property
    def is_whole(self) -> bool:
        return self.task.game.shape == self.whole.game.shape

    @property
    def count(self) -> int:
        """How many profiles are possible."""
        return self.task.game.outline.profiles if self.possible is None else len(self.possible)

    @property
    def profiles(self) -> Ints:
        return np.arange(self.count) if self.possible is None else self.possible

    @functools.cached_property
    def kept(self) -> list[Ints]:
        """The whole game's first action of each class."""
        return [np.argsort(own, kind="stable")[np.bincount(own + 1).cumsum()[:-1]] for own in self.classes]

    @functools.cached_property
    def copies(self) -> Floats | None:
        """How many of the whole game's possible profiles each profile stands for, or None if always one."""
        if self.is_whole and self.possible is None:
            return None
        counts = [np.bincount(own + 1)[1:].astype(np.float64) for own in self.classes]
        copies: Floats = functools.reduce(np.multiply.outer, counts).ravel()
        return copies if self.possible is None else copies * np.bincount(self.possible, minlength=len(copies))

    def restrict(self, values: Floats) -> Floats:
        """A number for each of the whole game's profiles, flattened, cut down to the smaller game's."""
        return values if self.is_whole else read_only(values.reshape(self.whole.game.shape)[np.ix_(*self.kept)].ravel())

    def lift(self, answer: Distribution, evenly: bool = False) -> Distribution:
        """The same answer in the whole game: on the first of each action's copies or, if `evenly`, on them all."""
        if self.is_whole:
            return answer
        if isinstance(answer, Profiles) and not evenly:
            actions = np.stack([own[played] for own, played in zip(self.kept, answer.actions.T, strict=True)], axis=1)
            return Profiles(self.whole.game.shape, actions, answer.probabilities)
        table = answer.joint()
        for axis, own in enumerate(self.classes):
            shares = np.where(own >= 0, 1 / np.bincount(own + 1)[own + 1], 0)
            table = table.take(own, axis) * shares.reshape(-1, *[1] * (table.ndim - axis - 1))
        return from_table(table)

    def lift_multipliers(self, player: int, multipliers: Multipliers) -> Multipliers:
        """Every copy of a recommendation gets its multipliers."""
        if self.is_whole:
            return multipliers
        told, played, values = multipliers
        if not len(told) or told[0] == ALWAYS:
            return Multipliers(told, self.kept[player][played], values)
        copied, members = _members(self.classes[player], told)
        return Multipliers(members, self.kept[player][played[copied]], values[copied])

    def narrowed(self, classes: list[Ints]) -> "Presolved":
        """With the smaller game's actions merged or dropped in turn, as `classes` says, if that is worth a copy."""
        game, shape = self.task.game.dense(), tuple(int(own.max()) + 1 for own in classes)
        if shape == game.shape or math.prod(shape) > max(_LARGE, _WORTHWHILE * game.outline.profiles):
            return self
        merged = [np.append(new, -1)[old] for old, new in zip(self.classes, classes, strict=True)]
        narrowed = Presolved(self.whole, self.task, merged, None, self.eliminations)
        require_memory(8 * len(shape) * math.prod(shape), "game", "leaving out its copied and dominated actions")
        array = self.whole.game.dense().array[np.ix_(np.arange(len(shape)), *narrowed.kept)]
        smaller = DenseGame(Outline(shape, game.sense), read_only(np.ascontiguousarray(array)))
        return dataclasses.replace(narrowed, task=dataclasses.replace(self.whole, game=smaller))


def presolve(task: Task, dominance: bool, quantity: Floats | None = None, tie: float = 0.0) -> Presolved:
    """Actions are copies only if they also give a `quantity` to within `tie`. `dominance` is sound for exact CEs."""
    presolved = Presolved(task, task, [np.arange(n) for n in task.game.shape])
    presolved = presolved.narrowed(_copy_classes(task, quantity, tie))
    if not dominance:
        return presolved
    # A strictly dominated action is not the best deviation either, so that it can go altogether.
    presolved, possible = _eliminated(presolved, strictly=True)
    if not possible.all():
        players = range(possible.ndim)
        alive = [possible.any(axis=tuple(j for j in players if j != i)) for i in players]
        presolved = presolved.narrowed([np.where(own, own.cumsum() - 1, -1) for own in alive])
    presolved, possible = _eliminated(presolved, strictly=False)
    return presolved if possible.all() else dataclasses.replace(presolved, possible=np.flatnonzero(possible))


def _members(classes: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """The actions of each wanted class, one class after another, and for each the place of its class in `wanted`."""
    sizes = np.bincount(classes + 1)
    counts, firsts = sizes[wanted + 1], sizes.cumsum()[wanted]
    places = np.arange(len(wanted)).repeat(counts)
    within = np.arange(len(places)) - (counts.cumsum() - counts)[places]
    return places, np.argsort(classes, kind="stable")[firsts[places] + within]


def _copy_classes(task: Task, quantity: Floats | None, tie: float) -> list[Ints]:
    game, (offsets, scales, _), ties = task.game.dense(), task.units, task.units.ties
    extra, classes, stride = game.flat[0] if quantity is None else quantity, [], game.outline.profiles
    for actions in game.shape:
        stride //= actions
        keys, firsts = np.zeros(actions), np.arange(actions)
        _sample_keys(game.flat, offsets, scales, stride, keys)
        order, window = keys.argsort(), float(2 * _SAMPLES * (ties / scales).sum())
        _find_copies(game.flat, ties, extra, math.inf if quantity is None else tie, stride, keys, order, window, firsts)
        classes.append(firsts)
    return classes


@kernel
def _sample_keys(costs: Floats, offsets: Floats, scales: Floats, stride: int, keys: Floats) -> None:
    """A random sum of each action's costs, which is nearly the same for copies."""
    for player in range(len(costs)):
        for sample in range(_SAMPLES):
            profile = abs(subkey(player, sample) >> 1) % costs.shape[1]
            fibre = costs[player, profile - profile // stride % len(keys) * stride :]
            weight = uniform(player, _SAMPLES + sample) / scales[player]
            for a in range(len(keys)):
                keys[a] += weight * (fibre[a * stride] - offsets[player])


@kernel
def _find_copies(
    costs: Floats, ties: Floats, quantity: Floats, tie: float, stride: int, keys: Floats, order: Ints, window: float,
    classes: Ints,
) -> None:  # fmt: skip
    """Number the classes in the order of their first actions. `order` sorts the keys, and is overwritten."""
    distinct = 0
    for position in range(len(order)):
        action = order[position]
        for rival in range(distinct - 1, max(distinct - _RIVALS, 0) - 1, -1):
            other = order[rival]
            same = keys[action] - keys[other] <= window + 1e-14 * abs(keys[other])
            for player in range(len(costs)):
                same = same and _is_copy(costs[player], ties[player], stride, len(keys), action, other)
            if same and _is_copy(quantity, tie, stride, len(keys), action, other):
                classes[action] = other
                break
        else:
            order[distinct] = action
            distinct += 1
    order[:], distinct = -1, 0
    for action in range(len(classes)):
        if order[classes[action]] < 0:
            order[classes[action]] = distinct
            distinct += 1
        classes[action] = order[classes[action]]


@subroutine
def _is_copy(table: Floats, tie: float, stride: int, actions: int, first: int, second: int) -> bool:
    for start in range(0, len(table), actions * stride):
        for profile in range(start, start + stride):
            if abs(table[profile + first * stride] - table[profile + second * stride]) > tie:
                return False
    return True


def _eliminated(presolved: Presolved, strictly: bool) -> tuple[Presolved, NDArray[np.bool_]]:
    """With the steps of iterated dominance added, and the table of profiles that they leave possible."""
    task, game = presolved.task, presolved.task.game.dense()
    possible, cursor, players = np.ones(game.shape, np.bool_), np.zeros(4, np.int64), range(len(game.shape))
    members = np.empty(possible.size // min((n for n in game.shape if n > 1), default=1), np.int64)
    steps = np.empty((min(possible.size, sum(n * n for n in game.shape)), 3), np.int64)
    # The actions that cost least are the likeliest to dominate.
    totals = [game.array[i].sum(axis=tuple(j for j in players if j != i)) for i in players]
    rivals = np.concatenate([(game.sense.sign * own).argsort() for own in totals])
    margins = RELATIVE_TOLERANCE * task.units.scales
    floors = margins if strictly else -task.units.ties
    for _ in range(_SLICES + possible.size // _LARGE):
        arguments = game.flat, np.array(game.shape), game.sense.sign, floors, margins, rivals
        if _eliminate(*arguments, possible.reshape(-1), members, steps, cursor) or not task.driver.proceed("presolve"):
            break
    steps = steps[: cursor[3]]
    if len(steps) and not presolved.is_whole:
        firsts, starts = np.cumsum([0, *game.shape]), np.cumsum([0, *presolved.whole.game.shape])
        classes = np.concatenate([np.where(own < 0, -1, own + firsts[i]) for i, own in enumerate(presolved.classes)])
        copied, told = _members(classes, firsts[steps[:, 0]] + steps[:, 1])
        player, played = steps[copied, 0], steps[copied, 2]
        steps = np.stack([player, told - starts[player], np.concatenate(presolved.kept)[firsts[player] + played]], 1)
    if len(steps):
        presolved = dataclasses.replace(presolved, eliminations=np.concatenate([presolved.eliminations, steps]))
    return presolved, possible


@kernel
def _eliminate(
    costs: Floats, shape: Ints, sign: float, floors: Floats, margins: Floats, rivals: Ints,
    possible: NDArray[np.bool_], members: Ints, steps: Ints, cursor: Ints,
) -> bool:  # fmt: skip
    """Go round the recommendations from `cursor`, and say whether a whole round has changed nothing.

    A switch dominates if it always gains at least the player's floor. It rules out where it gains its margin.
    """
    player, told, unchanged, taken, work = cursor[0], cursor[1], cursor[2], cursor[3], 0
    while unchanged < len(rivals) and work < _SLICE:
        own, actions, stride, first, count = costs[player], shape[player], 1, 0, 0
        for other in range(len(shape)):
            stride *= shape[other] if other > player else 1
            first += shape[other] if other < player else 0
        for start in range(told * stride, len(own) if actions > 1 else 0, actions * stride):
            for profile in range(start, start + stride):
                members[count] = profile
                count += possible[profile]
        unchanged += 1
        work += len(own) // actions
        for played in rivals[first : first + actions]:
            if count == 0 or taken == len(steps):
                break
            shift = (played - told) * stride
            read = _first_loss(own, sign, members, count, shift, floors[player]) if played != told else 0
            work += read + 1
            if read == count:
                count = 0
                for k in range(read):
                    profile = members[count] = members[k]
                    possible[profile] = sign * (own[profile] - own[profile + shift]) < margins[player]
                    count += possible[profile]
                if count < read:
                    steps[taken, 0], steps[taken, 1], steps[taken, 2] = player, told, played
                    taken, unchanged = taken + 1, 0
        player, told = (player, told + 1) if told + 1 < actions else ((player + 1) % len(shape), 0)
    cursor[0], cursor[1], cursor[2], cursor[3] = player, told, unchanged, taken
    return bool(unchanged >= len(rivals))


@subroutine
def _first_loss(own: Floats, sign: float, members: Ints, count: int, shift: int, floor: float) -> int:
    """How many profiles pass before the switch gains too little. In ordered games an end does, so ends go first."""
    for k in range(count):
        profile = members[k // 2 if k % 2 else count - 1 - k // 2]
        if sign * (own[profile] - own[profile + shift]) < floor:
            return k
    return count
