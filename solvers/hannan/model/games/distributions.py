"""Joint distributions over profiles, in the forms that an answer takes. A crowd's is in `counts`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput, TooLarge
from hannan.model import validate
from hannan.model.arrays import MAX_DEPTH, Floats, Ints, as_floats, require_all
from hannan.model.words import counted
from hannan.runtime.memory import count_text, require_memory

SUM_SLACK = 1e-6  # how far from 1 the user's probabilities may sum
_SAMPLE_ENTRIES = 2**17


class Distribution(ABC):
    """A distribution over the action profiles of a game."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def mixture(self) -> Mixture:
        """The same distribution as a mixture of products."""

    @abstractmethod
    def marginals(self) -> tuple[Floats, ...]:
        """How often each player takes each action. Their product is in general not an equilibrium."""

    @abstractmethod
    def _joint(self) -> Floats: ...

    @abstractmethod
    def _sample(self, count: int, random: np.random.Generator) -> Ints: ...

    def joint(self) -> Floats:
        """The probability of every profile, in an array of shape (n1, …, nN)."""
        profiles = math.prod(self.shape)
        advice = "the methods `mixture` and `sample` need no table"
        try:
            require_memory(8 * profiles, "joint", f"a table of {count_text(profiles)} profiles")
        except TooLarge as error:
            raise TooLarge("joint", error.cause, advice) from None
        if len(self.shape) > MAX_DEPTH:
            raise TooLarge("joint", f"a table has at most {MAX_DEPTH} players", advice)
        return self._joint()

    def sample(self, n: int = 1, seed: int | None = None) -> Ints:
        """`n` independent profiles, one a row."""
        n = validate.count(n, "n")
        require_memory(8 * n * len(self.shape), "n", "the sample")
        return self._sample(n, np.random.default_rng(None if seed is None else validate.count(seed, "seed")))

    def checked(self, shape: tuple[int, ...]) -> Distribution:
        """For `as_distribution`, where the form has no check of its own there."""
        return Table(probabilities_of(self.joint(), "joint"))

    def likeliest(self, count: int) -> Profiles:
        """Up to `count` profiles of positive probability, likeliest first."""
        flat = self.joint().reshape(-1)
        top = largest(flat, count)
        return Profiles.from_flat(self.shape, top, flat[top])


@dataclass(frozen=True, eq=False)
class Mixture(Distribution):
    """With probability `weights[k]`, each player i draws independently from `strategies[i][k]`."""

    weights: Floats
    strategies: tuple[Floats, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(strategy.shape[1] for strategy in self.strategies)

    def mixture(self) -> Mixture:
        return self

    def marginals(self) -> tuple[Floats, ...]:
        return tuple(self.weights @ strategy for strategy in self.strategies)

    def _joint(self) -> Floats:
        # One matrix product of the earlier players' joint play with the later players', a block at a time.
        shape = self.shape
        split = min(range(len(shape) + 1), key=lambda i: math.prod(shape[:i]) + math.prod(shape[i:]))
        rows, columns = math.prod(shape[:split]), math.prod(shape[split:])
        block = max(1, 2**21 // (rows + columns))

        def part(start: int) -> Floats:
            weights = self.weights[start : start + block]
            strategies = [strategy[start : start + block] for strategy in self.strategies]
            return _products(weights, strategies[:split]).T @ _products(np.ones_like(weights), strategies[split:])

        table = part(0)
        for start in range(block, len(self.weights), block):
            table += part(start)
        return table.reshape(shape)

    def _sample(self, count: int, random: np.random.Generator) -> Ints:
        components = draw(self.weights, count, random)
        profiles = np.empty((count, len(self.strategies)), dtype=np.int64)
        block = max(2048, _SAMPLE_ENTRIES // len(self.strategies))  # so that a block of profiles stays in the cache
        if count > len(self.weights):
            totals, rows = [np.cumsum(strategy, axis=1) for strategy in self.strategies], components
        else:
            totals, rows = [np.cumsum(strategy[components], axis=1) for strategy in self.strategies], np.arange(count)
        for start in range(0, count, block):
            for player, own in enumerate(totals):
                profiles[start : start + block, player] = _draw_from_rows(own, rows[start : start + block], random)
        return profiles


@dataclass(frozen=True, eq=False)
class Profiles(Distribution):
    """Profile `actions[k]` has probability `probabilities[k]`, and those not listed have none. None is listed twice."""

    sizes: tuple[int, ...]
    actions: Ints
    probabilities: Floats

    @classmethod
    def from_flat(cls, shape: tuple[int, ...], indices: Ints, probabilities: Floats) -> Profiles:
        """From profiles' positions in the flattened table."""
        return cls(shape, np.stack(np.unravel_index(indices, shape), axis=1), probabilities)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes

    def mixture(self) -> Mixture:
        count = len(self.probabilities)
        require_memory(8 * count * sum(self.shape), "mixture", f"a mixture of {count:,} profiles")
        strategies = tuple(np.zeros((count, n)) for n in self.shape)
        for strategy, actions in zip(strategies, self.actions.T, strict=True):
            strategy[np.arange(count), actions] = 1
        return Mixture(self.probabilities, strategies)

    def marginals(self) -> tuple[Floats, ...]:
        return tuple(
            np.bincount(actions, self.probabilities, n).astype(np.float64)
            for actions, n in zip(self.actions.T, self.shape, strict=True)
        )

    def likeliest(self, count: int) -> Profiles:
        return self.only(largest(self.probabilities, count))

    def only(self, rows: Ints) -> Profiles:
        return Profiles(self.shape, self.actions[rows], self.probabilities[rows])

    def _joint(self) -> Floats:
        table = np.zeros(self.shape)
        table[tuple(self.actions.T)] = self.probabilities
        return table

    def _sample(self, count: int, random: np.random.Generator) -> Ints:
        return self.actions[draw(self.probabilities, count, random)]


@dataclass(frozen=True, eq=False)
class Table(Distribution):
    """Profile s has probability `probabilities[s]`."""

    probabilities: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.probabilities.shape

    def mixture(self) -> Mixture:
        # The player with most actions mixes, and the others' actions name the component.
        mixer = int(np.argmax(self.shape))
        masses = self.probabilities.sum(axis=mixer, keepdims=True)
        used = np.flatnonzero(masses)
        rest = Profiles.from_flat(masses.shape, used, masses.reshape(-1)[used]).mixture()
        rows = np.moveaxis(self.probabilities, mixer, -1).reshape(-1, self.shape[mixer])[used]
        mixed = rows / rest.weights[:, None]
        return Mixture(rest.weights, (*rest.strategies[:mixer], mixed, *rest.strategies[mixer + 1 :]))

    def marginals(self) -> tuple[Floats, ...]:
        players = range(len(self.shape))
        return tuple(self.probabilities.sum(axis=tuple(j for j in players if j != i)) for i in players)

    def joint(self) -> Floats:
        return self._joint()

    def _joint(self) -> Floats:
        return self.probabilities

    def _sample(self, count: int, random: np.random.Generator) -> Ints:
        return np.stack(np.unravel_index(draw(self.probabilities.reshape(-1), count, random), self.shape), axis=1)


def from_table(table: Floats) -> Table | Profiles:
    """The smaller form of a table of probabilities."""
    if np.count_nonzero(table) * (table.ndim + 1) > table.size:
        return Table(table)
    used = np.flatnonzero(table)
    return Profiles.from_flat(table.shape, used, table.reshape(-1)[used])


def product(strategies: Sequence[Floats]) -> Mixture:
    """Each player draws from its own strategy."""
    return Mixture(np.ones(1), tuple(strategy[None] for strategy in strategies))


def as_strategies(value: object, path: str) -> tuple[Floats, ...]:
    """Check one strategy a player, and scale each to sum to exactly 1."""
    if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) == 0:
        raise InvalidInput(path, f"must be a list with one strategy for each player, not {repr(value)[:60]}")
    return tuple(probabilities_of(strategy, f"{path}[{i}]", ndim=1) for i, strategy in enumerate(value))


def require_shape(strategies: Sequence[Floats], shape: tuple[int, ...], path: str) -> None:
    if len(strategies) != len(shape):
        raise InvalidInput(
            path, f"needs a strategy for each of the {counted(len(shape), 'player')}, not {len(strategies):,}"
        )
    for i, (strategy, actions) in enumerate(zip(strategies, shape, strict=True)):
        if len(strategy) != actions:
            raise InvalidInput(
                f"{path}[{i}]",
                f"has {counted(len(strategy), 'probability')} for {counted(actions, 'action')}",
            )


def as_product(answer: object, shape: tuple[int, ...], is_expected: bool, path: str = "joint") -> Mixture | None:
    """The product of one strategy a player, if that is what the user brought and not a table.

    Only in a 2×2 game do the two have one shape. There they are strategies if those are expected, and sum to about 2.
    """
    if (
        not isinstance(answer, list | tuple | np.ndarray)
        or getattr(answer, "ndim", 1) == 0
        or len(answer) != len(shape)
    ):
        return None
    try:
        rows = [as_floats(row, path, ndim=1, keep=False) for row in answer]
    except InvalidInput:
        return None
    lengths = tuple(map(len, rows))
    if len(shape) == shape[0] == 2 and lengths == (shape[1], shape[1]):
        if not is_expected and lengths == shape and np.allclose(np.sum(rows, axis=1), 1):
            raise InvalidInput(path, "must sum to 1, not 2", 'if these are two strategies, give `concept="nash"`')
        if not (is_expected and lengths == shape and np.sum(rows) > 1.5):
            return None
    elif not (is_expected or lengths == shape):
        return None
    require_shape(strategies := as_strategies(rows, path), shape, path)
    return product(strategies)


def is_independent(answer: Distribution) -> bool:
    """Whether a distribution is the product of its marginals, as far as its digits tell."""
    if isinstance(answer, Mixture) and len(answer.weights) == 1:
        return True
    return bool(np.abs(answer.joint() - product(answer.marginals()).joint()).max() <= SUM_SLACK)


def as_distribution(answer: Distribution | ArrayLike, shape: tuple[int, ...], path: str = "joint") -> Distribution:
    """Check a distribution that the user brings, and scale it to sum to exactly 1."""
    if isinstance(answer, Mixture):
        weights = probabilities_of(answer.weights, "weights", ndim=1)
        strategies = tuple(
            probabilities_of(strategy, f"strategies[{i}]", ndim=2, axis=1)
            for i, strategy in enumerate(answer.strategies)
        )
        if any(len(strategy) != len(weights) for strategy in strategies):
            raise InvalidInput(
                "strategies", f"each player needs one strategy for each of the {counted(len(weights), 'weight')}"
            )
        checked: Distribution = Mixture(weights, strategies)
    elif isinstance(answer, Profiles):
        checked = _checked_profiles(answer, shape)
    else:
        checked = answer.checked(shape) if isinstance(answer, Distribution) else Table(probabilities_of(answer, path))
    if checked.shape != shape:
        raise InvalidInput(path, f"has shape {checked.shape}, but the game's is {shape}")
    return checked


def _checked_profiles(answer: Profiles, shape: tuple[int, ...]) -> Profiles:
    probabilities = probabilities_of(answer.probabilities, "probabilities", ndim=1)
    actions = as_floats(answer.actions, "actions", ndim=2, keep=False)
    if actions.shape != (len(probabilities), len(shape)):
        raise InvalidInput(
            "actions", f"needs {counted(len(probabilities), 'row')} of {len(shape)}, but has shape {actions.shape}"
        )
    valid = (actions >= 0) & (actions < shape) & (actions % 1 == 0)
    require_all(valid, actions, "actions", "must be the index of one of that player's actions")
    distinct, position = np.unique(actions.astype(np.int64), axis=0, return_inverse=True)
    return Profiles(tuple(answer.sizes), distinct, np.bincount(position.reshape(-1), probabilities).astype(np.float64))


def probabilities_of(value: object, path: str, ndim: int | None = None, axis: int | None = None) -> Floats:
    array = as_floats(value, path, ndim, keep=False)
    # Other solvers' answers carry negative rounding errors.
    require_all(array >= -1e-9, array, path, "must not be negative")
    result: Floats = np.maximum(array, 0)
    sums = result.sum(axis=axis)
    require_all(np.asarray(np.abs(sums - 1) <= SUM_SLACK), np.asarray(sums), path, "must sum to 1")
    result /= sums if axis is None else np.expand_dims(sums, axis)
    return result


def _products(weights: Floats, strategies: list[Floats]) -> Floats:
    """Row k is weights[k] times the flattened outer product of the players' k-th strategies."""
    rows = weights[:, None]
    for strategy in strategies:
        rows = (rows[:, :, None] * strategy[:, None, :]).reshape(len(weights), -1)
    return rows


def draw(probabilities: Floats, count: int, random: np.random.Generator) -> Ints:
    totals = np.cumsum(probabilities)
    return np.asarray(np.searchsorted(totals, random.random(count) * totals[-1], side="right"), dtype=np.int64)


def _draw_from_rows(totals: Floats, rows: Ints, random: np.random.Generator) -> Ints:
    """A draw from each of these rows of running totals, by one bisection of them all."""
    width, flat = totals.shape[1], totals.reshape(-1)
    firsts = rows * width
    points, places = random.random(len(rows)) * flat[firsts + (width - 1)], firsts.copy()
    while half := width // 2:
        places += half * (flat[places + (half - 1)] <= points)
        width -= half
    return np.asarray(places - firsts)


def largest(values: Floats, count: int) -> Ints:
    top = np.flatnonzero(values)
    if len(top) > count:
        top = np.sort(top[np.argpartition(-values[top], count)[:count]])
    ranked: Ints = top[np.argsort(-values[top], kind="stable")]
    return ranked
