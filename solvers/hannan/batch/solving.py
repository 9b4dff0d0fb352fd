"""`batch.solve`: solve each problem as it would be solved alone, and keep going after one that fails."""

import functools
import itertools
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hannan import bwk, games
from hannan.errors import Cancelled, HannanError, Overloaded
from hannan.model import validate
from hannan.model.batch import Problem, as_problems, bundles, in_place, size_of
from hannan.model.games.options import SolveOptions
from hannan.runtime.driver import Driver, OnProgress, Relay, is_watched
from hannan.runtime.parallel_map import map_parts
from hannan.runtime.threads import CORES

Solution = games.Result | games.Assignment | bwk.Result | HannanError

_BUNDLES_A_CORE = 16  # so that the cores finish together, although problems differ
_CLUSTER_BUNDLES = 256
_SMALL_BYTES = 2**22  # a problem past this spends its time in kernels, and is not worth copying to a process


def solve(
    problems: Iterable[Problem | HannanError],
    concept: str = "cce",
    select: str = "any",
    *,
    algorithm: str | Sequence[str] | None = None,
    tolerance: float | None = None,
    rounds: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    check: bool = False,
    scheduler: str | None = None,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> list[Solution]:
    """For each game or instance, in order, what `games.solve` or `bwk.solve` returns or raises for it alone.

    The options are those of `games.solve`, and hold for each problem apart; `concept` and `select` are for the games.
    A bad option raises at once. An item that is itself an error, as for a file that could not be read, stays in place.
    The problems are shared among this machine's cores or, given the address of its `scheduler`, a Dask cluster's.
    """
    checked = SolveOptions.checked(
        concept, select, algorithm, seed, check, tolerance=tolerance, rounds=rounds, time_limit=time_limit
    )
    scheduler, items = validate.scheduler(scheduler), as_problems(problems)
    valid = [item for item in items if not isinstance(item, HannanError)]
    parts = list(bundles(valid, _CLUSTER_BUNDLES if scheduler else _BUNDLES_A_CORE * CORES))
    # Cross-checks have processes of their own, and take longer than the solves.
    holds_gil = not checked.check and all(size_of(problem) <= _SMALL_BYTES for problem in valid)
    work, driver = functools.partial(solve_bundle, checked, is_watched(cancel)), Driver(None, progress, cancel)
    solved = map_parts(work, parts, [*map(len, parts)], driver, "batch", scheduler, holds_gil)
    return in_place(items, itertools.chain.from_iterable(solved))


def solve_bundle(
    options: SolveOptions,
    watched: bool,
    problems: Sequence[Problem],
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> list[Solution]:
    """Solve any run of a batch. It depends on its arguments alone, which pickle, as does its outcome."""
    names = options.algorithm
    shared = vars(options) | {
        "algorithm": names[0] if len(names) == 1 else names or None,
        "cancel": Relay(cancel, watched),
    }
    del shared["concept"], shared["select"]
    driver = Driver(None, progress, cancel)
    solved: list[Solution] = []
    for problem in problems:
        driver.proceed("batch", len(solved), len(problems))
        solved.append(_solve_one(problem, options, shared))
    return solved


def _solve_one(problem: Problem, options: SolveOptions, shared: Mapping[str, Any]) -> Solution:
    try:
        if isinstance(problem, games.Game | games.Network):
            return games.solve(problem, options.concept, options.select, **shared)
        return bwk.solve(problem, **shared)
    except (Cancelled, Overloaded):
        raise
    except HannanError as error:
        return error.with_traceback(None)  # whose frames would keep the solver's arrays alive
