"""The weighted average of the rounds' products, kept in a size that doesn't grow with the rounds."""

import numpy as np

from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Distribution, from_table
from hannan.model.games.game import DenseGame
from hannan.runtime.jit import kernel
from hannan.runtime.memory import require_memory

_BATCH_ENTRIES = 2**16
_TABULATING_WORK = 10**10  # a few tenths of a second, during which a run cannot be stopped


def exact_average(task: Task) -> "Rounds":
    if task.options.concept.is_product:
        return _Forgotten(task)
    return _Tabulated(task) if isinstance(task.game, DenseGame) else _Reduced(task)


class Rounds:
    """Every `stride`-th round of a run, which hands them over up to `batch` at a time."""

    def __init__(self, task: Task, stride: int = 1) -> None:
        self._task = task
        self._actions = int(task.oracle.starts[-1])
        self._batches: list[tuple[Floats, Floats]] = []
        self.stride = stride
        self.batch = max(16, _BATCH_ENTRIES // self._actions)
        self.count = 0

    def add(self, weights: Floats, products: Floats) -> None:
        self._batches.append((weights.copy(), products.copy()))
        self.count += len(weights)

    def rows(self) -> tuple[Floats, Floats]:
        """The weights and the products."""
        if len(self._batches) != 1:
            batches = self._batches or [(np.empty(0), np.empty((0, self._actions)))]
            self._batches = [(np.concatenate([w for w, _ in batches]), np.concatenate([p for _, p in batches]))]
        return self._batches[0]

    def distribution(self) -> Distribution:
        weights, products = self.rows()
        return self._task.oracle.mixture(weights / weights.sum(), products)

    def _take(self) -> tuple[Floats, Floats]:
        rows = self.rows()
        self._batches, self.count = [], 0
        return rows


class _Tabulated(Rounds):
    """The rounds themselves while they are smaller than a table of profiles, and then that table."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        profiles = task.game.outline.profiles
        self._room = min(profiles // self._actions, _TABULATING_WORK // profiles)
        self._table: Floats | None = None

    def add(self, weights: Floats, products: Floats) -> None:
        super().add(weights, products)
        if self.count > self._room:
            self._tabulate()

    def distribution(self) -> Distribution:
        if self._table is None:
            return super().distribution()
        if self.count:
            self._tabulate()
        return from_table(self._table / self._table.sum())

    def _tabulate(self) -> None:
        table = self._task.oracle.mixture(*self._take()).joint()
        self._table = table if self._table is None else np.add(table, self._table, out=table)


class _Reduced(Rounds):
    """The rounds themselves, cut now and then to as few as give every player the same cost and regrets."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.batch = min(self.batch, 256)
        self._room = 0

    def add(self, weights: Floats, products: Floats) -> None:
        super().add(weights, products)
        if self.count > self._room + max(self.batch, self._room // 8):
            self._reduce()

    def distribution(self) -> Distribution:
        if self.count > self._room:
            self._reduce()
        return super().distribution()

    def _reduce(self) -> None:
        weights, products = self._take()
        require_memory(40 * len(weights) * regret_count(self._task), "rounds", "keeping the average of so many rounds")
        features = distinct_columns(np.hstack([*regrets(self._task, products), np.ones((len(weights), 1))]))
        self._room = features.shape[1]
        if len(weights) > self._room:
            weights = reduce_weights(features, weights)
        super().add(weights[weights > 0], products[weights > 0])


class _Forgotten(Rounds):
    """Nothing, for a Nash equilibrium: the run's own mean strategies are the answer."""

    def add(self, weights: Floats, products: Floats) -> None:
        pass


def regret_count(task: Task) -> int:
    return sum(n * n if task.options.concept.has_swaps else n for n in task.game.shape)


def regrets(task: Task, products: Floats) -> tuple[Floats, Floats]:
    """With a row for each product: the gain of every deviation, and each player's cost."""
    oracle = task.oracle
    costs = oracle.values(products)
    costs *= task.game.sense.sign
    paid = np.add.reduceat(products * costs, oracle.starts[:-1], axis=1)
    if not task.options.concept.has_swaps:
        return np.repeat(paid, task.game.shape, axis=1) - costs, paid
    swaps = [
        (strategy[:, :, None] * (own[:, :, None] - own[:, None, :])).reshape(len(products), -1)
        for strategy, own in zip(oracle.split(products), oracle.split(costs), strict=True)
    ]
    return np.hstack(swaps), paid


def distinct_columns(points: Floats) -> Floats:
    """Drop repeated coordinates, such as those of players who are alike."""
    first = {column.tobytes(): index for index, column in enumerate(points.T)}
    return points[:, sorted(first.values())]


def reduce_weights(points: Floats, weights: Floats) -> Floats:
    """Carathéodory's theorem: weights, of which at most d are positive, that give k > d points the same sum."""
    from scipy.linalg import lu, solve_triangular

    dimensions = points.shape[1]
    # L spans the points' dependencies and is well conditioned, however nearly the points themselves coincide.
    # Not in place: SciPy 1.18 then returns wrong factors of a Fortran-ordered matrix.
    places, lower, _ = lu(points, p_indices=True, check_finite=False)
    order = np.argsort(places)
    coordinates = solve_triangular(
        lower[:dimensions], lower[dimensions:].T, trans="T", lower=True, unit_diagonal=True, check_finite=False
    )
    reduced = np.zeros(len(weights))
    basis, held = order[:dimensions].copy(), weights[order[:dimensions]]
    _absorb(np.ascontiguousarray(coordinates.T), order[dimensions:].copy(), weights[order[dimensions:]], basis, held)
    reduced[basis] = held
    return reduced


@kernel
def _absorb(coordinates: Floats, others: Ints, weights: Floats, basis: Ints, held: Floats) -> None:
    """Move each other point's weight onto the basis. Where a basic weight would turn negative, the two trade places."""
    for j in range(len(others)):
        point, moved, leaving = coordinates[j], weights[j], -1
        for b in range(len(basis)):
            if held[b] + moved * point[b] < 0:
                moved, leaving = -held[b] / point[b], b
        for b in range(len(basis)):
            held[b] = max(held[b] + moved * point[b], 0.0)
        if leaving >= 0:
            basis[leaving], held[leaving] = others[j], weights[j] - moved
            for later in coordinates[j + 1 :]:
                share = later[leaving] / point[leaving]
                for b in range(len(basis)):
                    later[b] -= share * point[b]
                later[leaving] = share
