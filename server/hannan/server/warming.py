"""Compiling the kernels before callers need them, by solving a small problem of each common kind."""

import asyncio
import contextlib
import logging
import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from hannan.core import isolation
from hannan.core.driver import Driver
from hannan.server.logs import note


def keep_kernels_in(folder: Path) -> None:
    """Have numba cache in `folder` if neither the install nor the home folder can be written."""
    if "NUMBA_CACHE_DIR" not in os.environ:
        os.environ["NUMBA_CACHE_DIR"] = str(folder)
        order = "InTreeCacheLocator,UserWideCacheLocator,UserProvidedCacheLocator"
        os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", order)


async def warm_up() -> None:
    start, cancel = time.perf_counter(), threading.Event()
    try:
        await asyncio.to_thread(_compile_and_load, Driver(cancel=cancel))
    finally:
        cancel.set()
    note(logging.INFO, "warm", seconds=round(time.perf_counter() - start, 1))


def _compile_and_load(driver: Driver) -> None:
    """Another process fills the disk cache, since the compiler would hold this one's GIL while learners answer."""

    def poll() -> None:
        driver.proceed("warm-up")

    with contextlib.suppress(isolation.WorkerFailed):  # the kernels are then compiled here
        isolation.call(f"{__name__}:exercise", seconds=math.inf, poll=poll)
    exercise(poll)


def exercise(poll: Callable[[], None] = lambda: None) -> None:
    for step in _steps():
        poll()
        step()


def _steps() -> list[Callable[[], object]]:
    from functools import partial

    import numpy as np

    from hannan import bwk, games, ranking

    random = np.random.default_rng(0)

    def opposed(*shape: int) -> games.DenseGame:
        """A game with no pure equilibrium to end the search early."""
        costs = random.standard_normal((len(shape), *shape))
        return games.from_costs(costs - 0.9 * costs.mean(axis=0))

    def learn() -> None:
        learner = bwk.Learner(arms=2, budgets=[5], horizon=10, max_reward=1, max_consumption=[1])
        learner.observe(learner.decide(), reward=1, consumption=[1])

    small, matrix = opposed(10, 10), random.random((30, 30))
    dense = [small, opposed(6, 6, 6)]
    others = [
        opposed(200, 200),
        games.from_costs([matrix, -matrix]),
        games.auction("first-price", [1, 0.8, 0.6], np.linspace(0, 1, 60)),
        games.congestion({"a": [0, 0.02], "b": [1]}, [{"count": 100, "routes": [["a"], ["b"]]}]),
        games.polymatrix([{"between": [i, (i + 1) % 20], "costs": opposed(3, 3).array} for i in range(20)]),
    ]
    instance = bwk.from_means(random.random(40), random.random((40, 3)), [25] * 3, 100)
    selections = [(concept, select) for concept in ("cce", "ce") for select in ("any", "best", "gini", "entropy")]
    return [
        learn,
        *(partial(games.solve, game, *selection) for game in dense for selection in selections),
        *(partial(games.solve, game, rounds=1000) for game in others),
        partial(games.verify, small, np.full(small.shape, 0.01)),
        partial(bwk.solve, instance),
        partial(bwk.simulate, instance, runs=2),
        partial(ranking.rank, ranking.from_scores(matrix - matrix.T)),
    ]
