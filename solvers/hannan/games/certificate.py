"""The certificate: how much each player gains by deviating, from the game as given and the answer as returned.

It reads no solver's state, though a mixture is evaluated by the same oracle that the learners use. It works on
differences, so that a large offset costs no accuracy.
"""

import math

import numpy as np

from hannan.games.oracle import Oracle
from hannan.model.arrays import Floats, Ints, read_only
from hannan.model.games.distributions import Distribution, Mixture, Profiles
from hannan.model.games.game import DenseGame
from hannan.model.games.options import Concept
from hannan.model.games.results import Certificate
from hannan.runtime.jit import kernel
from hannan.runtime.threads import CORES, thread_map

_BLOCK = 2**20  # entries of a matrix of swap gains held at once
_MANY = 32


def certify(
    game: DenseGame, offsets: Floats, answer: Distribution, concept: Concept, tolerances: Floats
) -> Certificate:
    """The certificate from the table. `offsets` holds an ordinary value of each player."""
    if isinstance(answer, Profiles):
        return certify_profiles(game, answer, concept, tolerances)
    players, correlated = len(game.shape), concept.has_swaps
    values, gains, swaps = np.empty(players), np.empty(players), np.zeros((2, players), dtype=np.int64)
    table = np.ascontiguousarray(answer.joint())

    def judge(i: int) -> None:
        fibres = (math.prod(game.shape[:i]), game.shape[i], -1)
        own, mass = game.array[i].reshape(fibres), read_only(table.reshape(fibres))
        method = _table_swaps if correlated else _table_gain
        values[i], gains[i], swaps[:, i] = method(own, mass, game.sense.sign, offsets[i])

    thread_map(judge, range(players), workers=CORES if table.size > _BLOCK // 4 and not correlated else 1)
    return Certificate(concept, values, np.maximum(gains, 0), swaps[1], swaps[0] if correlated else None, tolerances)


def certify_profiles(
    game: DenseGame, answer: Profiles, concept: Concept, tolerances: Floats, rounding: float = 0.0
) -> Certificate:
    """The certificate term by term, in which huge entries cancel exactly.

    Each deviation may also gain `rounding` times the size of its own terms, and the tolerances then include that.
    """
    players, correlated = len(game.shape), concept.has_swaps
    values, gains, swaps = np.empty(players), np.empty(players), np.zeros((2, players), dtype=np.int64)
    actions, probabilities = (read_only(np.ascontiguousarray(a)) for a in (answer.actions, answer.probabilities))
    order = np.ascontiguousarray(np.argsort(actions.T)) if correlated else np.empty((0, 0), dtype=np.int64)
    given = game.flat, np.array(game.shape), game.sense.sign, actions, probabilities, order, np.empty(max(game.shape))
    _profile_gains(*given, 0.0, values, gains, swaps)
    if rounding and (gains > tolerances).any():
        beyond = np.empty(players)
        _profile_gains(*given, rounding, values, beyond, swaps.copy())
        tolerances = np.where(gains > tolerances, gains + (tolerances - np.maximum(beyond, 0)), tolerances)
    return Certificate(concept, values, np.maximum(gains, 0), swaps[1], swaps[0] if correlated else None, tolerances)


def suits_oracle(answer: Distribution) -> bool:
    """Whether a pass over a dense game for each product is quicker than tabulating the answer."""
    return isinstance(answer, Mixture) and len(answer.weights) <= 16 and math.prod(answer.shape) > 2**15


def certify_mixture(oracle: Oracle, sign: float, answer: Mixture, concept: Concept, tolerances: Floats) -> Certificate:
    """The certificate from exact expected costs, which needs no table."""
    products, firsts, shape = np.hstack(answer.strategies), oracle.starts[:-1], answer.shape
    costs = sign * oracle.values(products)
    paid = np.add.reduceat(products * costs, firsts, axis=1)
    values = sign * (answer.weights @ paid) + oracle.offsets
    costs -= np.repeat(paid, shape, axis=1)
    if concept.has_swaps and len(products) > 1:
        masses, own_costs = oracle.split(answer.weights[:, None] * products), oracle.split(costs)
        gains, swaps = zip(
            *(_best_swaps(mass.T, own.T) for mass, own in zip(masses, own_costs, strict=True)), strict=True
        )
        told, deviations = np.array(swaps).T
        return Certificate(concept, values, np.array(gains), deviations, told, tolerances)
    losses = answer.weights @ costs
    deviations = _first_least(losses, firsts, shape)
    told = None
    if concept.has_swaps:  # a product's recommendations tell nothing, so each is best swapped for the same action
        told = _first_least(-products[0] * (losses - np.repeat(losses[firsts + deviations], shape)), firsts, shape)
    return Certificate(concept, values, np.maximum(-losses[firsts + deviations], 0), deviations, told, tolerances)


def certify_products(oracle: Oracle, sign: float, products: Floats) -> tuple[Floats, Floats, Ints]:
    """The values, gains and best deviations of many Nash equilibria at once, with a row for each."""
    costs, firsts = sign * oracle.values(products), oracle.starts[:-1]
    paid = np.add.reduceat(products * costs, firsts, axis=1)
    gains = np.maximum(paid - np.minimum.reduceat(costs, firsts, axis=1), 0)
    return sign * paid + oracle.offsets, gains, np.stack([own.argmin(axis=1) for own in oracle.split(costs)], axis=1)


def _first_least(flat: Floats, firsts: Ints, shape: tuple[int, ...]) -> Ints:
    """Each player's argmin."""
    least = np.flatnonzero(~(flat > np.repeat(np.minimum.reduceat(flat, firsts), shape)))
    return np.asarray(least[np.searchsorted(least, firsts)] - firsts)


@kernel
def _profile_gains(
    game: Floats, shape: Ints, sign: float, actions: Ints, probabilities: Floats,
    order: Ints, scratch: Floats, rounding: float, values: Floats, gains: Floats, swaps: Ints,
) -> None:  # fmt: skip
    """For a CE, `order[i]` sorts the profiles by player i's action; for a CCE it is empty, and they form one group."""
    count, correlated = len(probabilities), len(order) > 0
    stride = game.shape[1]
    for i in range(len(shape)):
        stride //= shape[i]
        own, gain = game[i], scratch[: shape[i]]
        gain[:] = 0
        values[i], gains[i], largest = 0.0, 0.0, -math.inf
        for position in range(count):
            k = order[i, position] if correlated else position
            profile = 0
            for j in range(len(shape)):
                profile = profile * shape[j] + actions[k, j]
            values[i] += probabilities[k] * own[profile]
            fibre = own[profile - actions[k, i] * stride :]
            weight, paid = sign * probabilities[k], own[profile]
            for a in range(len(gain)):
                term = weight * (paid - fibre[a * stride])
                gain[a] += term - rounding * abs(term)
            if position == count - 1 or (correlated and actions[order[i, position + 1], i] != actions[k, i]):
                best = 0
                for a in range(len(gain)):
                    if gain[a] > gain[best]:
                        best = a
                gains[i] += gain[best]
                if gain[best] > largest:
                    largest, swaps[0, i], swaps[1, i] = gain[best], actions[k, i], best
                gain[:] = 0


def _table_gain(own: Floats, mass: Floats, sign: float, offset: float) -> tuple[float, float, tuple[int, int]]:
    """Value, gain and best deviation of the player whose action is the middle axis."""
    excess = np.zeros(own.shape[1])
    paid = _deviation_values(own, mass, offset, np.empty(own.shape[2]), excess)
    gain = sign * (paid - excess)
    best = int(gain.argmax())
    return offset + paid, gain[best], (0, best)


@kernel
def _deviation_values(own: Floats, mass: Floats, offset: float, others: Floats, deviating: Floats) -> float:
    """Add each fixed action's value to `deviating`, and return the value of following the table, all less `offset`."""
    before, actions, after = own.shape
    paid = 0.0
    for b in range(before):
        if after == 1:
            total = 0.0
            for a in range(actions):
                total += mass[b, a, 0]
                paid += mass[b, a, 0] * (own[b, a, 0] - offset)
            for a in range(actions):
                deviating[a] += total * (own[b, a, 0] - offset)
            continue
        others[:] = 0
        for a in range(actions):
            for r in range(after):
                others[r] += mass[b, a, r]
        for a in range(actions):
            following = fixed = 0.0
            for r in range(after):
                following += mass[b, a, r] * (own[b, a, r] - offset)
                fixed += others[r] * (own[b, a, r] - offset)
            paid += following
            deviating[a] += fixed
    return paid


def _table_swaps(own: Floats, mass: Floats, sign: float, offset: float) -> tuple[float, float, tuple[int, int]]:
    """Value, CE gain and best swap of the player whose action is the middle axis."""
    actions = own.shape[1]
    costs = np.subtract(own.swapaxes(0, 1), offset, order="C").reshape(actions, -1)
    costs *= sign
    rows = mass.swapaxes(0, 1).reshape(actions, -1)
    return offset + sign * float(np.vecdot(rows, costs).sum()), *_best_swaps(rows, costs)


def _best_swaps(rows: Floats, costs: Floats) -> tuple[float, tuple[int, int]]:
    """The CE gain and the best swap, from each action's probability and cost in each of the same circumstances."""
    told = np.flatnonzero(rows.any(axis=1))
    best, options = np.empty(len(told), dtype=np.int64), np.arange(len(costs))
    if len(told) > _MANY * rows.shape[1]:  # few circumstances: most deviations are never better than some best reply
        for reply in set((rows[told[:: len(told) // _MANY]] @ costs.T).argmin(axis=1).tolist()):
            options = options[(costs[options] < costs[reply]).any(axis=1) | (options == reply)]
    step, offered = max(1, _BLOCK // len(options)), (costs if len(options) == len(costs) else costs[options]).T
    for start in range(0, len(told), step):
        best[start : start + step] = options[(rows[told[start : start + step]] @ offered).argmin(axis=1)]
    gains = np.maximum(np.vecdot(rows[told], costs[told] - costs[best]), 0)
    top = gains.argmax()
    return float(gains.sum()), (int(told[top]), int(best[top]))
