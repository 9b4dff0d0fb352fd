"""What `paced-lagrange` believes of each arm, and an upper confidence bound on it.

An outcome is a chance of success times a yield, where success is anything but nothing. Arms lend each other a prior:
for the chance, for the yield as a share of the declared maximum, and for how much one arm's yields vary. So where
yields turn out not to vary, as with posted prices, one success nearly settles an arm's yield even if undeclared.
"""

import math
from typing import NamedTuple

from hannan.bwk.policies.board import Arena, Board, rounds_left
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined

_WIDEST = 0.25  # the greatest variance of a share
_SETTLED = 10  # an arm with this many pulls counts half as much towards the typical chance as one with very many


class Beliefs(NamedTuple):
    successes: Floats
    squares: Floats  # of each part of each arm's outcomes, summed
    products: Floats  # of each part with the reward, summed
    chance: Floats  # of success, for a typical arm
    centre: Floats  # the typical yield
    between: Floats  # its variance between arms
    within: Floats  # and within one
    jumps: Floats  # how far a yield that has not yet been seen may lie: 1 for coin flips, 0 where yields never vary
    highest: Floats  # the greatest yield of any arm, which is above 1 only if the maxima were declared too low
    yields: Floats  # this and `slopes` are scratch
    slopes: Floats


def new_beliefs(new: Arena, arms: int, resources: int) -> Beliefs:
    width = resources + 1
    return Beliefs(new(arms), new(arms, width), new(arms, width), new(1), *(new(width) for _ in range(7)))


@inlined
def record(beliefs: Beliefs, arm: int, outcome: Floats) -> None:
    success = False
    for j in range(len(outcome)):
        beliefs.squares[arm, j] += outcome[j] ** 2
        beliefs.products[arm, j] += outcome[j] * outcome[0]
        success |= outcome[j] != 0
    beliefs.successes[arm] += success


@inlined
def pool(beliefs: Beliefs, board: Board) -> None:
    """Estimate the priors. Every arm counts about alike, and one imagined arm of the widest spread keeps them open."""
    total, count = 0.5, 1.0
    for a in range(len(board.pulls)):
        if board.pulls[a] > 0:
            weight = 1 / (board.pulls[a] + _SETTLED)
            total += weight * beliefs.successes[a]
            count += weight * board.pulls[a]
    beliefs.chance[0] = total / count
    for j in range(len(beliefs.centre)):
        seen, total, square, repeats, within = 1.0, 0.5, 0.5, 1.0, _WIDEST
        beliefs.highest[j] = 1
        for a in range(len(board.pulls)):
            successes, most = beliefs.successes[a], board.maxima[a, j]
            if successes > 0 and most > 0 and not board.all_or_nothing[a]:
                share = board.sums[a, j] / (successes * most)
                seen, total, square = seen + 1, total + share, square + share**2
                within += max(beliefs.squares[a, j] / (successes * most * most) - share**2, 0.0)
                repeats += 1 - 1 / successes
                beliefs.highest[j] = max(beliefs.highest[j], share)
        beliefs.centre[j] = total / seen
        beliefs.between[j] = max(square / seen - (total / seen) ** 2, _WIDEST / seen)
        beliefs.within[j] = within / repeats
        beliefs.jumps[j] = min((within - _WIDEST) / repeats / max(total / seen * (1 - total / seen), 1e-9), 1.0)


@inlined
def upper_confidence_bound(beliefs: Beliefs, board: Board, prices: Floats, arm: int, table: Floats) -> None:
    """Put in the arm's column of `table` the plausible mean outcome that gains the most at these prices.

    Pending pulls narrow the doubt as if they had come back as expected, so that decisions in flight spread out.
    """
    typical, pending = beliefs.chance[0], board.pending[arm]
    prior = 0.5 / max(min(typical, 0.5), 1e-4)  # in pulls: enough for half a success
    chance = (beliefs.successes[arm] + prior * typical) / (board.pulls[arm] + prior)
    trials = board.pulls[arm] + prior + pending
    # In standard errors, squared. Most of the prior is left out, or rare successes would be given up too soon.
    daring = math.log1p(rounds_left(board) / (len(board.pulls) * (trials - 0.7 * prior)))
    variance = _yields(beliefs, board, prices, arm, daring, pending * chance)

    gain = beliefs.yields[0] + math.sqrt(daring * variance) / 2
    for i in range(len(prices)):
        gain -= prices[i] * beliefs.yields[i + 1]
    # The daring is shared between the yield and the chance, as each adds to the doubt about the gain.
    of_yield, of_chance = chance**2 * variance, max(gain, 0.0) ** 2 * chance * (1 - chance) / trials
    share = of_yield / (of_yield + of_chance) if of_yield > 0 else 0.0
    reach = math.sqrt(daring * share / variance) if share > 0 else 0.0
    slack = daring * (1 - share) / trials
    chance = (chance + slack / 2 + math.sqrt(slack * (chance * (1 - chance) + slack / 4))) / (1 + slack)  # Wilson's
    for j in range(len(table)):
        mean, most = beliefs.yields[j], board.maxima[arm, j] * beliefs.highest[j]
        table[j, arm] = chance * max(min(mean + reach * beliefs.slopes[j], max(most, mean)), 0.0)


@inlined
def _yields(beliefs: Beliefs, board: Board, prices: Floats, arm: int, daring: float, coming: float) -> float:
    """Estimate the arm's yields, and each one's covariance with their priced gain. Returns that gain's variance.

    Resources are taken to vary with the reward, not with each other.
    """
    yields, slopes, successes = beliefs.yields, beliefs.slopes, beliefs.successes[arm]
    trust = (1 + daring) / 2  # the successes that the pooled variance counts for
    scale = 1 / max(successes, 1.0)
    variance, shared, reward_ratio = 0.0, 0.0, 0.0
    for j in range(len(yields)):
        most = board.maxima[arm, j]
        mean = board.sums[arm, j] * scale
        yields[j], slopes[j] = (most if board.all_or_nothing[arm] else mean), 0.0
        if most > 1e-100 and not board.all_or_nothing[arm]:
            scatter = max(beliefs.squares[arm, j] - successes * mean**2, 0.0) + trust * beliefs.within[j] * most**2
            scatter = max(scatter, 0.7 * daring * (beliefs.jumps[j] * most) ** 2)  # as in a Bernstein bound
            noise = scatter / (max(successes - 1, 0.0) + trust)
            between = beliefs.between[j] * most**2
            yields[j] += (beliefs.centre[j] * most - mean) * noise / (noise + successes * between)
            doubt = between * noise / (noise + (successes + coming) * between)
            if j == 0:
                slopes[0], variance, reward_ratio = doubt, doubt, doubt / scatter
            elif prices[j - 1] > 0:
                price = prices[j - 1]
                together = beliefs.products[arm, j] - mean * board.sums[arm, 0]
                covariance = together * math.sqrt(reward_ratio * doubt / scatter)
                slopes[j] = covariance - price * doubt
                slopes[0] -= price * covariance
                variance += price**2 * doubt
                shared += 2 * price * covariance
    return max(variance - shared, variance / 50)
