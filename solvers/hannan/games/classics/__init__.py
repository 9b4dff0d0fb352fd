"""Ready games. Each builder takes keywords alone, and all have defaults."""

from collections.abc import Callable

from hannan.games.classics.contests import all_pay, blotto, cournot, first_price, second_price
from hannan.games.classics.seeded import random_congestion, random_game, random_polymatrix, random_zero_sum
from hannan.games.classics.textbook import (
    battle_of_the_sexes,
    braess,
    chicken,
    matching_pennies,
    pigou,
    prisoners_dilemma,
    rock_paper_scissors,
    shapley,
    stag_hunt,
)
from hannan.model.games.game import Game

CLASSICS: dict[str, Callable[..., Game]] = {
    "prisoners-dilemma": prisoners_dilemma,
    "chicken": chicken,
    "stag-hunt": stag_hunt,
    "battle-of-the-sexes": battle_of_the_sexes,
    "matching-pennies": matching_pennies,
    "rock-paper-scissors": rock_paper_scissors,
    "shapley": shapley,
    "pigou": pigou,
    "braess": braess,
    "cournot": cournot,
    "blotto": blotto,
    "first-price": first_price,
    "second-price": second_price,
    "all-pay": all_pay,
    "random": random_game,
    "random-zero-sum": random_zero_sum,
    "random-congestion": random_congestion,
    "random-polymatrix": random_polymatrix,
}

__all__ = [
    "CLASSICS", "all_pay", "battle_of_the_sexes", "blotto", "braess", "chicken", "cournot", "first_price",
    "matching_pennies", "pigou", "prisoners_dilemma", "random_congestion", "random_game", "random_polymatrix",
    "random_zero_sum", "rock_paper_scissors", "second_price", "shapley", "stag_hunt",
]  # fmt: skip
