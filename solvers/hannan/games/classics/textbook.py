"""The small two-player games of every textbook."""

import numpy as np
from numpy.typing import ArrayLike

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
