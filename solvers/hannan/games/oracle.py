"""One interface over every family's oracle, for Python and for kernels."""

import importlib
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Distribution, Mixture
from hannan.model.games.game import DenseGame, Game
from hannan.runtime.jit import by_module, kernel, subroutine
from hannan.runtime.work_sharing import first_part, next_part, sharing

Layout = Any  # one family's `Layout`

_SHARED_WORK = 100_000  # a round of this many operations repays a second core


class Oracle:
    """Evaluates one game, less each player's offset where the family subtracts one. It serves one caller at a time."""

    def __init__(self, game: Game, offsets: Floats) -> None:
        self._game = game
        self._family = _module(game)
        self.starts: Ints = np.cumsum((0, *game.shape))
        self.offsets = offsets if isinstance(game, DenseGame) else np.zeros_like(offsets)  # which a family may fill in
        self.layout, self._parts, self.work = self._family.lay_out(game, self.starts, self.offsets)

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """For each player, bounds on all of its values, less its offset. They are exact for a dense game."""
        least, most = self._family.extremes(self._game)
        return least - self.offsets, most - self.offsets

    def terms(self) -> tuple[Floats, Ints]:
        """Where values are sums of listed numbers: those numbers, player by player, and where each player's start."""
        listed = self._family.terms(self._game, self.layout) if hasattr(self._family, "terms") else None
        return listed or (np.empty(0), np.zeros_like(self.starts))

    @property
    def is_linear(self) -> bool:
        """Whether the values are a matrix times everyone's strategies, as in a polymatrix game."""
        return hasattr(self._family, "matrix")

    def matrix(self) -> Floats:
        """That matrix, with no offsets taken off."""
        slopes: Floats = self._family.matrix(self._game, self.starts)
        return slopes

    def sharing(self, strategies: Floats) -> AbstractContextManager[Ints]:
        """The board that `evaluate` needs, for a run of calls with this one array of strategies."""
        return sharing(self._parts, _share, self.layout, strategies, alone=self.work < _SHARED_WORK)

    def values(self, products: Floats) -> Floats:
        """The values of all actions, for each row of strategies."""
        values, current = np.empty(products.shape), np.empty(products.shape[1])
        with self.sharing(current) as board:
            _evaluate_each(board, self.layout, current, np.require(products, requirements=["C", "W"]), values)
        return values

    def mixture(self, weights: Floats, products: Floats) -> Mixture:
        return Mixture(weights, self.split(products))

    def split(self, flat: Floats) -> tuple[Floats, ...]:
        """Each player's columns of a flat array."""
        return tuple(flat[..., start:stop] for start, stop in pairwise(self.starts.tolist()))


def _module(game: Game) -> ModuleType:
    return importlib.import_module(f"hannan.families.{game.family}.oracle")


def statistics(game: Game, answer: Distribution) -> dict[str, dict[str, float]]:
    """The figures that a family's users want of an answer."""
    family = _module(game)
    figures: dict[str, dict[str, float]] = family.statistics(game, answer) if hasattr(family, "statistics") else {}
    return figures


@by_module
def prepare(layout: Layout, strategies: Floats) -> None: ...


@by_module
def fill(layout: Layout, strategies: Floats, part: int) -> None: ...


@by_module
def gather(layout: Layout, strategies: Floats, values: Floats) -> None: ...


@subroutine
def evaluate(board: Ints, layout: Layout, strategies: Floats, values: Floats) -> None:
    prepare(layout, strategies)
    _share(board, True, layout, strategies)
    gather(layout, strategies, values)


@kernel
def _share(board: Ints, leading: bool, layout: Layout, strategies: Floats) -> None:
    part = first_part(board, leading)
    while part >= 0:
        fill(layout, strategies, part)
        part = next_part(board, leading)


@kernel
def _evaluate_each(board: Ints, layout: Layout, current: Floats, products: Floats, values: Floats) -> None:
    for k in range(len(products)):
        for action in range(len(current)):
            current[action] = products[k, action]
        evaluate(board, layout, current, values[k])
