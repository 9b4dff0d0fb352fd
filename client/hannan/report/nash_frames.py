"""The columns of the data frames for lists of equilibria, for dominance, and for the way to an answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.games.dominance import Dominance
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.game import Outline
from hannan.model.games.results import Result

Tables = dict[str, dict[str, Any]]


def course(result: Result) -> Tables:
    if result.history:
        return {"history": _strategies(result.outline, "round", result.history.rounds, result.history.strategies)}
    if result.branch:
        return {"branch": _strategies(result.outline, "precision", result.branch.precisions, result.branch.strategies)}
    return {}


def equilibria(found: Equilibria) -> Tables:
    numbers, players = np.arange(len(found)), [found.outline.player_name(i) for i in range(len(found.strategies))]
    played = [own[rows] for own, rows in zip(found.strategies, found.profiles.T, strict=True)]
    return {
        "players": {
            "equilibrium": numbers.repeat(len(players)),
            "player": players * len(found),
            "value": found.values.ravel(),
            "gain": found.gains.ravel(),
        },
        "strategies": _strategies(found.outline, "equilibrium", numbers, played),
        "sets": {
            "set": [k for k, members in enumerate(found.sets) for _ in members],
            "equilibrium": [member for members in found.sets for member in members],
        },
    }


def dominance(found: Dominance) -> Tables:
    outline = found.outline
    left = [(i, action) for i, own in enumerate(found) for action in own]
    gone = [(step, *pair) for step in found.eliminations for pair in zip(step.by, step.weights, strict=True)]
    return {
        "undominated": {
            "player": [outline.player_name(i) for i, _ in left],
            "action": [outline.action_name(*pair) for pair in left],
        },
        "eliminations": {
            "round": [step.round for step, _, _ in gone],
            "player": [outline.player_name(step.player) for step, _, _ in gone],
            "action": [outline.action_name(step.player, step.action) for step, _, _ in gone],
            "by": [outline.action_name(step.player, by) for step, by, _ in gone],
            "weight": [weight for _, _, weight in gone],
        },
    }


def _strategies(outline: Outline, name: str, keys: Any, strategies: Sequence[Floats]) -> dict[str, Any]:
    """A row for each action at each key."""
    actions = [(i, a) for i, count in enumerate(outline.shape) for a in range(count)]
    return {
        name: np.repeat(keys, len(actions)),
        "player": [outline.player_name(i) for i, _ in actions] * len(keys),
        "action": [outline.action_name(*pair) for pair in actions] * len(keys),
        "probability": np.hstack(strategies).ravel(),
    }
