"""Pure Nash equilibria: the profiles at which every player's action is a best reply."""

import numpy as np

from hannan.model.arrays import Ints
from hannan.model.games.game import DenseGame, Sense


def pure_equilibria(game: DenseGame) -> Ints:
    """Their positions in the flattened table."""
    best, stable = np.minimum if game.sense is Sense.COSTS else np.maximum, np.ones(game.shape, dtype=np.bool_)
    for player, own in enumerate(game.array):
        stable &= own == best.reduce(own, axis=player, keepdims=True)
        if not stable.any():
            break
    return np.flatnonzero(stable)
