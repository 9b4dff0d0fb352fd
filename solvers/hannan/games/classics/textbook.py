"""The small two-player games of every textbook, and the two road networks that show what selfish routing costs."""

import numpy as np
from numpy.typing import ArrayLike

from hannan.families.compact import MAX_PLAYERS
from hannan.families.congestion.game import MAX_DEGREE, CongestionGame, congestion
from hannan.model import validate
from hannan.model.games.game import DenseGame, from_payoffs


def prisoners_dilemma(
    *, temptation: float = 5, reward: float = 3, punishment: float = 1, sucker: float = 0
) -> DenseGame:
    """Defecting is always better for each, and worse for both.

    Args:
        temptation: the payoff for defecting alone.
        reward: each one's payoff when both cooperate.
        punishment: each one's payoff when both defect.
        sucker: the payoff for cooperating alone.
    """
    table = [
        [validate.number(reward, "reward"), validate.number(sucker, "sucker")],
        [validate.number(temptation, "temptation"), validate.number(punishment, "punishment")],
    ]
    return _symmetric("Prisoner's dilemma", ["cooperate", "defect"], table)


def chicken() -> DenseGame:
    """Each driver wants the other to swerve. A shared signal does better than any Nash equilibrium."""
    return _symmetric("Chicken", ["swerve", "dare"], [[6, 2], [7, 0]])


def stag_hunt() -> DenseGame:
    """The stag feeds both best but needs both; a hare is safe."""
    return _symmetric("Stag hunt", ["stag", "hare"], [[4, 0], [3, 3]])


def battle_of_the_sexes() -> DenseGame:
    """Both want an evening together, but prefer different places."""
    return _game("Battle of the sexes", ["opera", "football"], [[[3, 0], [0, 2]], [[2, 0], [0, 3]]])


def matching_pennies() -> DenseGame:
    """Zero-sum: the row player wins if the coins match."""
    return _game("Matching pennies", ["heads", "tails"], [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]])


def rock_paper_scissors() -> DenseGame:
    """Zero-sum: each action beats one of the others and loses to the other."""
    return _symmetric("Rock, paper, scissors", ["rock", "paper", "scissors"], [[0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def shapley() -> DenseGame:
    """Rock, paper, scissors in which losing costs no more than a tie. Learners cycle, and never settle on Nash."""
    return _symmetric("Shapley's game", ["rock", "paper", "scissors"], [[0, 0, 1], [1, 0, 0], [0, 1, 0]])


def _symmetric(title: str, actions: list[str], table: ArrayLike) -> DenseGame:
    return _game(title, actions, np.stack([np.asarray(table), np.transpose(table)]))


def _game(title: str, actions: list[str], payoffs: ArrayLike) -> DenseGame:
    return from_payoffs(payoffs, title=title, players=["row", "column"], actions=[actions, actions])


def pigou(*, players: int = 10, degree: int = 1) -> CongestionGame:
    """A ring road always takes 1, and a bridge the share of the drivers on it. Nearly all crowd the bridge.

    Args:
        players: the number of drivers.
        degree: the power to which the bridge's share is raised.
    """
    count = validate.count(players, "players", least=1, most=MAX_PLAYERS)
    power = validate.count(degree, "degree", least=1, most=MAX_DEGREE)
    drivers = {"name": "driver", "count": count, "routes": [["bridge"], ["ring"]]}
    return congestion({"bridge": [0] * power + [1 / count**power], "ring": [1]}, [drivers], title="Pigou's roads")


def braess(*, players: int = 8, shortcut: bool = True) -> CongestionGame:
    """Two routes, each a bridge and a highway. A free shortcut between the bridges slows everyone down.

    A bridge takes 40 minutes times the share of the drivers on it, and a highway always 45.

    Args:
        players: the number of drivers.
        shortcut: whether the shortcut is open.
    """
    count = validate.count(players, "players", least=1, most=MAX_PLAYERS)
    bridge, highway = [0, 40 / count], [45.0]
    roads = {"north bridge": bridge, "north highway": highway, "south highway": highway, "south bridge": bridge}
    routes = [["north bridge", "north highway"], ["south highway", "south bridge"]]
    if shortcut:
        roads["shortcut"] = [0]
        routes.append(["north bridge", "shortcut", "south bridge"])
    return congestion(roads, [{"name": "driver", "count": count, "routes": routes}], title="Braess's paradox")
