"""Nash equilibria from nashpy, each verified before it is believed. Only a worker process imports this module."""

import contextlib
from collections.abc import Iterator

import nashpy
import numpy as np
from nashpy.polytope import build_halfspaces, non_trivial_vertices
from scipy.optimize import nnls

from hannan.games.checks.claims import MARGIN, Answer, opposition, units_near
from hannan.games.checks.incentives import all_incentives, cleaned, roundings
from hannan.games.checks.scales import ROUNDING
from hannan.model.arrays import Floats
from hannan.model.checks import Verdict
from hannan.peers import Opinion

MAX_LISTED = 64  # a degenerate game has a continuum of equilibria, with thousands of corners
_OUTLYING = 1e4  # beside entries larger than this many ordinary differences, nashpy takes the rest for ties
_NEAR = 1e-6  # to a set, in probability


def check_value(answer: Answer, value_bounds: tuple[float, float] | None) -> Opinion:
    """In a constant-sum game, no player's value is further from the game's than the gains allow."""
    rate, defect = opposition(answer.array) or (1.0, 0.0)
    payoffs, centre, unit = _standard(answer, 0)
    # Any pair of strategies brackets the value, however inaccurate it is.
    least, most = payoffs.min(axis=1).max(), payoffs.max(axis=0).min()
    for matrix in (payoffs, _compressed(payoffs)):
        if most - least > MARGIN:
            with contextlib.suppress(TypeError, ValueError):  # how a failed LP shows
                row, column = (cleaned(strategy)[0] for strategy in nashpy.Game(matrix).linear_program())
                least, most = max(least, (row @ payoffs).min()), min(most, (payoffs @ column).max())
    slack = MARGIN * unit + 2 * defect + 1e-12 * abs(answer.values[0])
    ours = -answer.sign * answer.values[0]
    claims = [(ours - answer.gains[1] / rate, ours + answer.gains[0])]
    if value_bounds:
        low, high = (-answer.sign * bound for bound in value_bounds[:: int(-answer.sign)])
        claims.append((low, high))
    value = -answer.sign * (centre + unit * (least + most) / 2) + 0.0
    for low, high in claims:
        if not (low - slack <= centre + unit * most and centre + unit * least <= high + slack):
            low, high = sorted((-answer.sign * low, -answer.sign * high))
            return Verdict.DISAGREED, f"the game's value is {value:.12g}, not between {low:.12g} and {high:.12g}"
    if most - least > 10 * MARGIN * max(1, abs(most)):
        return Verdict.SKIPPED, "nashpy's strategies were too far from optimal to fix the game's value"
    return Verdict.AGREED, f"the game's value to the first player is {value:.7g}"


def equilibria(answer: Answer) -> list[tuple[Floats, Floats, Floats]]:
    """Both strategies of each Nash equilibrium found, and the gain that rounding may show for each player."""
    players = all_incentives(answer)
    found: dict[bytes, tuple[Floats, Floats, Floats]] = {}
    for rough in _candidates(*(_compressed(_standard(answer, player)[0]) for player in range(2))):
        for row, column in zip(*(reversed(cleaned(strategy)) for strategy in rough), strict=True):
            joint = np.outer(row, column).ravel()
            if np.isfinite(joint).all() and all(player.allows(joint) for player in players):
                slack = roundings(answer, players, joint)
                slack += [player.gain(player.rows @ joint + ROUNDING * player.sizes(joint)) for player in players]
                found[joint.round(9).tobytes()] = row, column, slack
                break
        if len(found) >= MAX_LISTED:
            break
    return list(found.values())


def check_sets(answer: Answer, sets: list[list[Floats]], has_fractions: bool) -> Opinion:
    """Each of nashpy's equilibria must mix the strategies of one set, which has an array of them for each player."""
    found = [(row, column) for row, column, _ in equilibria(answer)]
    if not found:
        return Verdict.SKIPPED, "nashpy found no valid equilibrium, as happens on degenerate games"
    for number, pair in enumerate(found, 1):
        if not any(all(nnls(own.T, s)[1] <= _NEAR for own, s in zip(each, pair, strict=True)) for each in sets):
            if not (_is_regular(answer, *pair) or (has_fractions and not _has_near_ties(answer))):
                return Verdict.SKIPPED, "nashpy mistakes this game's nearly equal payoffs for equal ones"
            return Verdict.DISAGREED, f"its equilibrium {number} lies in none of our sets"
    subject = "its Nash equilibrium lies" if len(found) == 1 else f"its {len(found)} Nash equilibria lie"
    return Verdict.AGREED, f"{subject} in our sets"


def _is_regular(answer: Answer, row: Floats, column: Floats) -> bool:
    """Whether an equilibrium would stay where it is if the payoffs were rounded otherwise."""
    for payoffs, own, other in ((answer.array[0], row, column), (answer.array[1].T, column, row)):
        scaled = 1 + (payoffs - payoffs.min()) / (np.ptp(payoffs) or 1)
        costs, block = answer.sign * scaled @ other, scaled[np.ix_(own > _NEAR, other > _NEAR)]
        is_strict = ((costs < costs.min() + _NEAR) == (own > _NEAR)).all()
        if not (is_strict and block.shape == block.T.shape and np.linalg.cond(block) < 1 / _NEAR):
            return False
    return True


def _has_near_ties(answer: Answer) -> bool:
    """Whether two of a player's numbers differ, but by so little that float64 cannot tell what is an equilibrium."""
    steps = [np.diff(np.unique(own)) for own in answer.array]
    return any((own < _NEAR * own.sum()).any() for own in steps)


def _candidates(first: Floats, second: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Vertex enumeration is the sounder method, but needs two actions a player. Supports are quick on tiny games."""
    m, n = first.shape
    if min(m, n) > 1:
        # nashpy's own enumeration would build one polytope afresh, with an LP, for every vertex of the other.
        with contextlib.suppress(RuntimeError, TypeError, ValueError):  # Qhull gives up on some degenerate games
            rows, columns = (list(non_trivial_vertices(build_halfspaces(payoffs))) for payoffs in (second.T, first))
            for row, row_labels in rows:
                missing = set(range(m + n)) - {(label + m) % (m + n) for label in row_labels}
                yield from ((row, column) for column, labels in columns if missing <= labels)
    if min(first.shape) == 1 or sum(first.shape) <= 8:
        yield from nashpy.Game(first, second).support_enumeration()


def _standard(answer: Answer, player: int) -> tuple[Floats, float, float]:
    """A player's payoffs centred and in ordinary differences, with that centre and unit."""
    payoffs = -answer.sign * answer.array[player]
    centre, unit = units_near(-answer.sign * answer.values[player], payoffs, np.abs(payoffs))
    return (payoffs - centre) / unit, centre, unit


def _compressed(payoffs: Floats) -> Floats:
    """Standard payoffs within [1, 2], where nashpy's fixed tolerances work."""
    clipped = np.clip(payoffs, -_OUTLYING, _OUTLYING)
    return np.asarray(1 + (clipped - clipped.min()) / (np.ptp(clipped) or 1))
