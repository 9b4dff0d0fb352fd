"""Compiling the kernels before callers need them, by solving a small problem of each kind."""

import asyncio
import compileall
import contextlib
import importlib
import logging
import os
import pkgutil
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import hannan
from hannan import bwk, games, online, ranking
from hannan.errors import HannanError
from hannan.runtime import processes
from hannan.runtime.driver import Driver, OnProgress
from hannan.runtime.parallel_map import map_parts
from hannan.server.logs import note

Steps = Iterator[Callable[[], object]]


def keep_kernels_in(folder: Path) -> None:
    """Have numba cache in `folder` if neither the install nor the home folder can be written."""
    if "NUMBA_CACHE_DIR" not in os.environ:
        os.environ["NUMBA_CACHE_DIR"] = str(folder)
        order = "InTreeCacheLocator,UserWideCacheLocator,UserProvidedCacheLocator"
        os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", order)


async def warm_up() -> None:
    """A server's warm-up, which leaves out the rare kernels so as to be ready sooner."""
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

    with contextlib.suppress(processes.WorkerFailed):  # the kernels are then compiled here
        processes.call(f"{__name__}:exercise", poll=poll)
        processes.end_idle()  # the compiler has left it large
    exercise(poll)


def exercise(poll: Callable[[], None] = lambda: None) -> None:
    for group in _GROUPS:
        for step in group(False):
            poll()
            step()


def compile_kernels(progress: OnProgress | None = None) -> None:
    """Fill the disk cache with every kernel. The groups share few, so each may have a core to itself."""
    steps = [len(list(group(True))) for group in _GROUPS]
    map_parts(_compile_group, _GROUPS, steps, Driver(progress=progress), "compiling", holds_gil=True)


def _compile_group(group: Callable[[bool], Steps], progress: OnProgress | None, cancel: threading.Event | None) -> None:
    from hannan.runtime import jit

    driver = Driver(None, progress, cancel)
    for done, step in enumerate(group(True)):
        driver.proceed("compiling", done)
        step()
        if jit.unsaved:
            raise HannanError(jit.unsaved)


def compile_bytecode() -> None:
    """Of Hannan and of every package that it imports, wherever that can be written."""
    for module in pkgutil.walk_packages(hannan.__path__, "hannan."):
        if not module.name.endswith("__main__"):
            with contextlib.suppress(ImportError):  # an extra that is not installed
                importlib.import_module(module.name)
    for name, loaded in list(sys.modules.items()):
        if "." not in name and (spec := getattr(loaded, "__spec__", None)):
            for folder in spec.submodule_search_locations or ():
                compileall.compile_dir(folder, quiet=2, rx=re.compile(rf"^{re.escape(folder)}.*\Wtests\W"))
            if spec.has_location:
                compileall.compile_file(spec.origin, quiet=2)


def _opposed(*shape: int) -> games.DenseGame:
    """A game with no pure equilibrium to end the search early."""
    costs = np.random.default_rng(0).standard_normal((len(shape), *shape))
    return games.from_costs(costs - 0.9 * costs.mean(axis=0))


def _selection(rare: bool) -> Steps:
    from hannan.games.selection.basis import Basis
    from hannan.optimize import lu

    small, matrix = _opposed(10, 10), np.random.default_rng(0).random((30, 30))
    for game in (small, _opposed(6, 6, 6)):
        for concept in ("cce", "ce"):
            for select in ("best", "gini", "entropy"):
                yield partial(games.solve, game, concept, select)
    yield partial(ranking.rank, ranking.from_scores(matrix - matrix.T))
    if rare:
        whole = np.round(4 * small.array[0])
        nearly_zero_sum = games.from_costs([whole, -whole] + 1e-11 * matrix[:20, :10].reshape(2, 10, 10))
        copied = games.from_costs(small.array[:, [0, 0, 1, 2, 3]])
        for concept in ("cce", "ce"):
            yield partial(games.bounds, small, concept=concept)
            yield partial(games.bounds, small, concept=concept, epsilon=0.01)
            yield partial(games.solve, _opposed(40, 40), concept, "worst")  # too large for the simplex method alone
            for select in ("worst", "gini"):
                yield partial(games.solve, copied, concept, select)
        yield partial(games.bounds, nearly_zero_sum)  # past float64
        yield partial(games.solve, _opposed(60, 60), "cce", "worst")
        yield partial(games.solve, games.auction("first-price", [1, 1], np.linspace(0, 1, 9)), "ce", "best")
        yield partial(ranking.rank, ranking.from_tasks(matrix), resamples=1)
        yield partial(Basis.empty(np.array([1]), 1).invert, np.array([0]))  # no small game loses enough accuracy
        yield lambda: lu.factorise(np.eye(2, dtype=complex), Driver(), "")(np.ones(2))  # type: ignore[misc]


def _dynamics(rare: bool) -> Steps:
    dense = [_opposed(10, 10), _opposed(6, 6, 6)]
    compact = [
        games.auction("first-price", [1, 0.8, 0.6], np.linspace(0, 1, 60)),
        games.congestion({"a": [0, 0.02], "b": [1]}, [{"count": 100, "routes": [["a"], ["b"]]}]),
        games.polymatrix([{"between": [i, (i + 1) % 20], "costs": _opposed(3, 3).array} for i in range(20)]),
        games.symmetric(6, 3, cost=lambda action, counts: counts[action - 1] + action / 2),
    ]
    yield from (partial(games.solve, game, concept) for game in dense for concept in ("cce", "ce"))
    yield from (partial(games.solve, game, rounds=1000) for game in (_opposed(200, 200), *compact))
    yield partial(games.verify, dense[0], np.full(dense[0].shape, 0.01))
    yield from (partial(games.solve, game, "nash") for game in dense)
    if rare:
        yield partial(games.logit, games.auction("all-pay", [1, 0.8], [0, 0.5, 1]), 2)
        yield partial(games.logit, dense[1], tolerance=1e-300)  # which goes on past its first limit
        yield partial(games.equilibria, dense[0])
        yield partial(games.equilibria, games.from_costs(np.round(dense[0].array)))
        star = games.polymatrix([{"between": [0, i], "costs": dense[0].array} for i in (1, 2)])
        yield partial(games.solve, star, "nash")
        yield partial(games.undominated, _opposed(30, 3))
        for game in (*dense, *compact):
            for concept in ("cce", "ce"):
                yield partial(games.solve, game, concept, algorithm="hedge", rounds=1000)
                yield partial(games.solve, game, concept, rounds=1000)


def _crowds(rare: bool) -> Steps:
    # One pair has more routes than there is room for at first, and both crowd a steep link, which slows the sweeps.
    links = [
        (0, 1, 1, 1, 1, 8),
        (1, 2, 1, 9),
        (1, 3, 1, 9),
        (0, 3, 30, 99),
        *((0, 2, 30 + k / 99, 2) for k in range(9)),
    ]
    yield partial(games.bounds, games.network(links, {(0, 2): 9, (0, 3): 9}))
    yield partial(games.bounds, games.congestion({"a": [0, 0.1], "b": [1]}, [{"count": 20, "routes": [["a"], ["b"]]}]))


def _budgets(rare: bool) -> Steps:
    random = np.random.default_rng(0)
    instance = bwk.from_means(random.random(40), random.random((40, 3)), [25] * 3, 100)

    def learn(policy: str | None, features: int = 0) -> None:
        learner = bwk.Learner(2, [10], horizon=10, max_reward=1, max_consumption=[1], policy=policy, features=features)
        learner.decide()  # which compiles the steps of an outcome and a reward too

    def play(algorithm: str) -> None:
        learner = online.Learner(2, algorithm, horizon=10)
        costs, cost = (None, 0) if algorithm == "exp3" else ([0, 1], None)
        learner.observe(learner.decide(), costs, cost=cost)

    for policy in bwk.Policy if rare else [None]:
        yield partial(learn, policy)
        yield partial(bwk.simulate, instance, policy, runs=2)
    yield partial(bwk.solve, instance)
    yield partial(games.solve, games.from_costs([matrix := random.random((30, 30)), -matrix]))
    if rare:
        yield partial(learn, None, 1)
        yield partial(bwk.simulate, bwk.from_rows(matrix, matrix, [5], matrix), runs=1)
        yield from (partial(play, algorithm) for algorithm in ("hedge", "exp3"))


_GROUPS = _budgets, _selection, _dynamics, _crowds  # each yields its common steps, and its rare ones if asked
