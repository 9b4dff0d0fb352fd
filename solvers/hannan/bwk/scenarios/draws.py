"""Random quantities as finite tables, from which a scenario works out each arm's outcomes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hannan.bwk.scenarios.sources import Named, Reading, Samples, numbers, resolve
from hannan.errors import InvalidInput, TooLarge
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, Ints, require_all
from hannan.model.words import counted
from hannan.runtime.memory import count_text

PRICE_CELLS = 32  # outcomes of an arm whose price varies
DEFAULT_ARMS = 20
MAX_ARMS = 100_000
MAX_ENTRIES = 20_000_000  # of an instance's table of outcomes

# A distribution is cut at these quantiles, which crowd into the tails, and each piece stands as its two Gauss points.
_QUANTILES = 1 / (1 + np.exp(np.linspace(25, -25, 2000)))
_GAUSS = np.array([1 - 3**-0.5, 1 + 3**-0.5]) / 2
_REACHES = (200, 20_000, 2_000_000)
_RARELY = 1e-5
_FEW_VALUES = 1000  # fewer than a continuous distribution is cut into


class Draws(NamedTuple):
    """With `chances[m]`, the quantities take the values in row m. For one quantity, `of` gives them in order."""

    chances: Floats
    values: Floats

    @classmethod
    def of(cls, group: Samples | Named, cuts: Floats | None = None) -> "Draws":
        """Samples as they are. A distribution finely, and with exactly its own chance on either side of each cut."""
        if isinstance(group, Samples):
            single = group.rows.shape[1] == 1  # far quicker without an axis
            rows, counts = np.unique(group.rows, axis=None if single else 0, return_counts=True)
            return cls(counts / counts.sum(), rows.reshape(len(counts), -1))
        with np.errstate(all="ignore"):
            if hasattr(group.distribution, "pmf"):
                chances, values = _enumerate(group.distribution, group.paths[0])
            else:
                chances, values = _tabulate(group.distribution, np.empty(0) if cuts is None else cuts)
        if not (np.abs(values) <= LARGEST).all():
            raise InvalidInput(group.paths[0], "has quantiles that scipy cannot compute, or that are too large")
        return cls(chances, np.maximum(values, 0)[:, None])

    @property
    def means(self) -> Floats:
        return self.chances @ self.values

    def merged(self, cells: int) -> "Draws":
        """Rows pooled into at most `cells` equally likely ranges of each quantity, at their means, which stay."""
        possible = self.chances > 0
        if np.count_nonzero(possible) <= cells ** self.values.shape[1]:
            return Draws(self.chances[possible], self.values[possible])
        pools = np.zeros(len(self.chances), dtype=np.int64)
        for column in self.values.T:
            rank = np.unique(column, return_inverse=True)[1]
            mass = np.bincount(rank, self.chances)
            cell = np.minimum((np.cumsum(mass) - mass / 2) / mass.sum() * cells, cells - 1).astype(np.int64)
            pools = pools * cells + cell[rank]
        chances = np.bincount(pools, self.chances)
        totals = np.column_stack([np.bincount(pools, self.chances * column) for column in self.values.T])
        means = totals[chances > 0] / chances[chances > 0, None]
        return Draws(chances[chances > 0].astype(np.float64), means.clip(self.values.min(0), self.values.max(0)))

    def part(self, rows: slice) -> "Draws":
        return Draws(self.chances[rows], self.values[rows])

    def position(self, cuts: Floats, *, inclusive: bool) -> Ints:
        """For one quantity, how many rows lie below each cut, or up to and including it."""
        return np.searchsorted(self.values[:, 0], cuts, "right" if inclusive else "left")


def greatest(group: Samples | Named, draws: Draws) -> Floats:
    """The most that each quantity can be. Where a distribution has no end, it passes this once in 100,000 draws."""
    if isinstance(group, Named) and (end := group.distribution.support()[1]) <= LARGEST:
        return np.array([max(end, 0.0)])
    rare = 0 if isinstance(group, Samples) else np.searchsorted(np.cumsum(draws.chances[::-1]), _RARELY)
    most: Floats = draws.values[: len(draws.values) - rare].max(axis=0)
    return most


def with_grid(
    source: object, path: str, grid: object, grid_path: str, levels: object, reading: Reading
) -> tuple[Draws, Floats]:
    """One random quantity, and the prices, offers or bids that it is compared with."""
    (group,) = resolve({path: source}, reading)
    cuts = default_grid(Draws.of(group), 0, levels) if grid is None else numbers(grid, grid_path)
    return Draws.of(group, cuts), cuts


def default_grid(draws: Draws, quantity: int, levels: object) -> Floats:
    """Round numbers, evenly spaced between the quantity's 2nd and 98th percentiles; or its values, if so few."""
    count = validate.count(levels, "levels", least=1, most=MAX_ARMS)
    if len(distinct := np.unique(draws.values[:, quantity])) <= min(count, _FEW_VALUES):
        return distinct
    order = np.argsort(draws.values[:, quantity])
    low, high = draws.values[order[np.searchsorted(np.cumsum(draws.chances[order]), (0.02, 0.98))], quantity]
    if low == high:
        return np.array([low])
    grid = np.linspace(low, high, count) if count > 1 else np.array([(low + high) / 2])
    decimals = 1 - math.floor(math.log10((high - low) / count))
    return np.unique([round(float(level), decimals) for level in grid])


def for_each_arm(
    sources: dict[str, object], count: object, of: str, seed: object, reading: Reading, default: int = DEFAULT_ARMS
) -> list[Floats]:
    """One number an arm from each source, listed or drawn. Those from the first are chances."""
    groups = resolve(sources, reading)
    listed = {group.paths[0]: len(group.rows) for group in groups if isinstance(group, Samples) and len(group.rows) > 1}
    usual = max(listed.values(), default=default)
    arms = validate.count(usual if count is None else count, f"{of}s", least=1, most=MAX_ARMS)
    for path, length in listed.items():
        if length != arms:
            raise InvalidInput(path, f"has {counted(length, 'number')} for {counted(arms, of)}")
    random = np.random.default_rng(validate.count(seed, "seed"))
    drawn: dict[str, Floats] = {}
    for group in groups:
        rows = group.rows if isinstance(group, Samples) else group.distribution.rvs((arms, 1), random_state=random)
        drawn.update(zip(group.paths, np.broadcast_to(np.maximum(rows, 0.0), (arms, len(group.paths))).T, strict=True))
    first = next(iter(sources))
    require_all(drawn[first] <= 1, drawn[first], first, "must be a probability, at most 1")
    return [drawn[path] for path in sources]


def stacked(arms: Sequence[Draws]) -> tuple[Draws, Ints]:
    """Each arm's rows in one table, and where each arm's start."""
    table = Draws(np.concatenate([arm.chances for arm in arms]), np.vstack([arm.values for arm in arms]))
    return table, np.cumsum([0, *(len(arm.chances) for arm in arms)])


def rounded(budget: float) -> float:
    """A default budget, as someone would have chosen it."""
    return float(f"{budget:.3g}")


def labels(levels: Floats) -> list[str]:
    return [f"{level:.12g}" for level in levels]


def require_size(outcomes: int, resources: int, path: str) -> None:
    entries = outcomes * (resources + 2)
    if entries > MAX_ENTRIES:
        raise TooLarge(path, f"the outcomes would take {count_text(entries)} numbers; the limit is {MAX_ENTRIES:,}")


def _tabulate(distribution: Any, cuts: Floats) -> tuple[Floats, Floats]:
    edges = np.unique(np.concatenate([[0, 1], _QUANTILES, distribution.cdf(cuts)]))
    widths = np.diff(edges)
    quantiles = (edges[:-1, None] + widths[:, None] * _GAUSS).reshape(-1)
    return np.repeat(widths / 2, 2), np.sort(distribution.ppf(quantiles.clip(2.0**-53, 1 - 2.0**-53)))


def _enumerate(distribution: Any, path: str) -> tuple[Floats, Floats]:
    """A discrete distribution's values, outwards from its middle. scipy's far quantiles can take all of memory."""
    low, mean = distribution.support()[0], distribution.mean()
    middle = distribution.median() if low == -math.inf else low + (np.round(mean - low) if mean < math.inf else 0)
    for reach in _REACHES:
        values = np.arange(max(low, middle - reach), middle + reach)
        chances = distribution.pmf(values)
        if chances.sum() >= 1 - (1e-6 if reach == _REACHES[-1] else _QUANTILES[0]):
            return chances[chances > 0] / chances.sum(), values[chances > 0]
    raise TooLarge(path, f"spreads over more than {_REACHES[-1]:,} whole values; use a continuous distribution")
