"""Between a game with banned actions and the game without them, which is all that solvers and cross-checks see."""

import functools
from dataclasses import replace

import numpy as np

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Distribution, Mixture, Profiles, Table, product
from hannan.model.games.equilibria import Equilibria, ExactStrategy
from hannan.model.games.game import Outline
from hannan.model.games.options import Steering
from hannan.model.games.results import Certificate, Result
from hannan.runtime.memory import require_memory


def restrict(outline: Outline, answer: Distribution, path: str = "joint") -> Distribution:
    """A distribution over the whole game as one over its allowed actions. It must give the others no probability."""
    if not outline.banned:
        return answer
    marginals, allowed = answer.marginals(), outline.allowed
    for player, action in outline.banned:
        if chance := marginals[player][action]:
            name = f"{outline.action_name(player, action)[:60]!r} of {outline.player_name(player)[:60]}"
            raise InvalidInput(path, f"gives probability {chance:.3g} to the action {name}, which is banned")
    if isinstance(answer, Mixture):
        return Mixture(answer.weights, tuple(s[:, own] for s, own in zip(answer.strategies, allowed, strict=True)))
    if isinstance(answer, Profiles):
        used = answer.probabilities > 0
        columns = [np.searchsorted(own, column) for own, column in zip(allowed, answer.actions[used].T, strict=True)]
        return Profiles(tuple(map(len, allowed)), np.stack(columns, axis=1), answer.probabilities[used])
    return Table(outline.without_bans_in(answer.joint()))


def restrict_start(outline: Outline, steering: Steering) -> Steering:
    if steering.start is None:
        return steering
    return replace(steering, start=restrict(outline, product(steering.start), "start").marginals())


def lift(outline: Outline, result: Result) -> Result:
    """A result for the game without its bans, as one for the whole game."""
    if not outline.banned:
        return result
    allowed, padded = outline.allowed, functools.partial(_padded, outline)
    answer, history, branch = result.distribution, result.history, result.branch
    if isinstance(answer, Mixture):
        answer = Mixture(answer.weights, padded(*answer.strategies))
    elif isinstance(answer, Profiles):
        answer = Profiles(outline.shape, _renumbered(allowed, answer.actions), answer.probabilities)
    else:
        require_memory(8 * outline.profiles, "game", "the answer's table")
        table = np.zeros(outline.shape)
        table[np.ix_(*allowed)] = answer.joint()
        answer = Table(table)
    return replace(
        result,
        outline=outline,
        distribution=answer,
        certificate=lift_certificate(outline, result.certificate),
        nash_equilibria=tuple((row, column) for row, column in (padded(*pair) for pair in result.nash_equilibria)),
        history=history and replace(history, strategies=padded(*history.strategies)),
        branch=branch and replace(branch, strategies=padded(*branch.strategies)),
    )


def lift_equilibria(outline: Outline, found: Equilibria) -> Equilibria:
    if not outline.banned:
        return found
    allowed = outline.allowed

    def widened(player: int, strategy: ExactStrategy) -> ExactStrategy:
        known = dict(zip(allowed[player].tolist(), strategy.probabilities, strict=True))
        return replace(strategy, probabilities=tuple(known.get(a, "0") for a in range(outline.shape[player])))

    return replace(
        found,
        outline=outline,
        strategies=_padded(outline, *found.strategies),
        deviations=_renumbered(allowed, found.deviations),
        exact=tuple(tuple(widened(i, strategy) for strategy in own) for i, own in enumerate(found.exact)),
    )


def lift_certificate(outline: Outline, certificate: Certificate) -> Certificate:
    if not outline.banned:
        return certificate
    allowed, told = outline.allowed, certificate.recommendations
    return replace(
        certificate,
        deviations=_renumbered(allowed, certificate.deviations),
        recommendations=None if told is None else _renumbered(allowed, told),
    )


def _padded(outline: Outline, *strategies: Floats) -> tuple[Floats, ...]:
    """Each player's strategies, with 0 on its banned actions."""
    wide = tuple(np.zeros((*s.shape[:-1], n)) for s, n in zip(strategies, outline.shape, strict=True))
    for whole, own, strategy in zip(wide, outline.allowed, strategies, strict=True):
        whole[..., own] = strategy
    return wide


def _renumbered(allowed: list[Ints], actions: Ints) -> Ints:
    """Actions as the whole game numbers them. The last axis runs over the players."""
    return np.stack([own[actions[..., i]] for i, own in enumerate(allowed)], axis=-1)
