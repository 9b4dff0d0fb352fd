"""Finishes that need only the oracle: the best weights on some products, and a search for profiles to add to them.

Choosing weights is a zero-sum game, between a mediator who mixes the products and a player who picks a deviation.
"""

import math

import numpy as np

from hannan.games.dynamics.averages import regret_count, regrets
from hannan.games.nash.constant_sum import solve_constant_sum
from hannan.games.task import Task
from hannan.model.arrays import Floats, frozen
from hannan.model.games.distributions import Mixture
from hannan.model.games.game import from_costs
from hannan.model.games.options import Concept, SolveOptions

GENERATION = "column-generation"

_SEARCHES = 64  # profiles that are improved side by side
_PATIENCE = 30  # rounds in which the weighted gains must fall by a tenth
_OUTLYING = 1e8  # tolerances, which is a hundred ordinary differences by default
_MOST_ENTRIES = 2**23
_KEPT = 8  # rounds for which an unused profile stays


def reweight(task: Task, products: Floats) -> Floats:
    """Weights that bring the gains as far within the tolerances, or as near to them, as any."""
    return _mediate(task, _gains(task, products))[0]


def generation_work(task: Task) -> float:
    """Roughly, the operations that `generate_profiles` takes where it succeeds; infinite if it needs much memory."""
    actions = sum(task.game.shape)
    if _SEARCHES * max(max(task.game.shape) * actions, _KEPT * regret_count(task)) > _MOST_ENTRIES:
        return math.inf
    return float(3 * _SEARCHES * actions * (task.oracle.work + 10 * actions))


def generate_profiles(task: Task, start: Mixture) -> Mixture:
    """Column generation: weigh some pure profiles, and search from them for others that the deviations' prices favour.

    It suits games with penalties, which throw learners off, and which any product risks.
    """
    random, firsts = np.random.default_rng(task.options.seed), task.oracle.starts[:-1]
    products = np.zeros((_SEARCHES, sum(task.game.shape)))
    products[np.arange(_SEARCHES)[:, None], firsts + start.sample(_SEARCHES, task.options.seed)] = 1
    best, least, mark, waited = start, math.inf, math.inf, 0
    while waited < _PATIENCE and task.driver.proceed(GENERATION):
        gains = _gains(task, products)
        sizes = _sizes(gains)
        weights, prices = _mediate(task, gains / sizes[:, None])
        used, gap = np.flatnonzero(weights), float((weights / sizes @ gains).max() / (weights / sizes).sum())
        value = float((weights / sizes @ gains).max())  # unlike the gap, this never rises
        waited, mark = (0, value) if value < 0.9 * mark else (waited + 1, mark)
        if gap < least:
            chances = (weights / sizes)[used]
            best, least = task.oracle.mixture(chances / chances.sum(), products[used]), gap
        if least <= 1:
            break
        found = _descend(task, products[random.choice(used, _SEARCHES)], prices, random)
        recent = np.arange(len(products))[-_KEPT * _SEARCHES :]
        products = np.vstack([products[np.union1d(used, recent)], np.unique(found, axis=0)])
    return best


def allowances(task: Task) -> Floats:
    """Each player's tolerance, or the default one where that is 0."""
    return np.where(task.tolerances > 0, task.tolerances, task.units.tolerances(None))


def _descend(task: Task, products: Floats, prices: Floats, random: np.random.Generator) -> Floats:
    """Give each player in turn the action that makes each profile cheapest."""
    shape, starts, swaps = np.array(task.game.shape), task.oracle.starts[:-1], task.options.concept.has_swaps
    # At a profile, only the swaps from the actions played can gain, and each gains what that switch always would.
    switches, shares = task.asking(concept=Concept.CCE), shape.repeat(shape) if swaps else 1
    from_first = np.arange(shape.sum()) + ((shape**2).cumsum() - shape**2 - starts).repeat(shape)
    for player in random.permutation(len(shape)):
        first, actions = starts[player], shape[player]
        options = products[:, None].repeat(actions, axis=1)
        options[:, :, first : first + actions] = np.eye(actions)
        profiles = options.reshape(-1, products.shape[1])
        gains = _gains(switches, profiles) * shares
        played = profiles.nonzero()[1].reshape(len(profiles), -1) - starts
        own = prices[from_first + (played * shape).repeat(shape, axis=1)] if swaps else prices
        costs = (np.vecdot(np.maximum(gains, -_OUTLYING), own) / _sizes(gains)).reshape(len(products), actions)
        products = options[np.arange(len(products)), (costs + 1e-9 * random.random(costs.shape)).argmin(axis=1)]
    return products


def _sizes(gains: Floats) -> Floats:
    """A profile at which a deviation saves a penalty can have only a tiny weight, so its unit is smaller."""
    return np.asarray(np.maximum(gains.max(axis=1) / _OUTLYING, 1))


def _gains(task: Task, products: Floats) -> Floats:
    """In units in which every player may gain 1. For a CE, that is shared among its recommendations."""
    shape, swaps = np.array(task.game.shape), task.options.concept.has_swaps
    allowed = allowances(task) / (shape if swaps else 1)
    return np.asarray(regrets(task, products)[0] / np.repeat(allowed, shape * shape if swaps else shape))


def _mediate(task: Task, gains: Floats) -> tuple[Floats, Floats]:
    """The weights on the rows that make the greatest gain least, and the deviations' prices."""
    prices, tempting = np.zeros(gains.shape[1]), (gains > 0).any(axis=0)
    if not tempting.any():
        return np.eye(1, len(gains)).ravel(), prices
    game = from_costs(frozen(np.stack([gains[:, tempting], -gains[:, tempting]])))
    contest = Task.of(game, SolveOptions.checked("nash", tolerance=0.25), task.driver)
    weights, prices[tempting] = solve_constant_sum(contest).distribution.marginals()
    return weights, prices
