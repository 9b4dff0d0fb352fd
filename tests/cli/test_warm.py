"""`hannan warm`. Run as a script, this prints the kernels that the warm-up has missed."""

import importlib.util
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hannan import batch, bwk, games, online, ranking
from hannan.bwk.scenarios import SCENARIOS
from hannan.games.classics import CLASSICS
from hannan.model.online.options import Algorithm
from hannan.server import warming

EXAMPLES = Path(__file__).parents[2] / "examples"


def use_every_feature():
    random = np.random.default_rng(1)
    costs = random.standard_normal((2, 60, 50))
    named = [games.read(EXAMPLES / f"{name}.json") for name in ("auction", "commute", "neighbours", "price-war")]
    drawn = [games.from_costs(each) for each in (costs - 0.9 * costs.mean(0), random.integers(3, size=(3, 5, 4, 3)))]
    for game, concept in itertools.product([*named, *drawn, *(build() for build in CLASSICS.values())], ("cce", "ce")):
        games.verify(game, games.solve(game, concept, time_limit=0.5), concept)
        games.solve(game, concept, algorithm="rm+", rounds=50)
        if game.outline.profiles < 10**4:
            for select in ("best", "worst", "gini", "entropy"):
                games.solve(game, concept, select, time_limit=0.5)
            games.bounds(game, concept=concept, epsilon=0.1, time_limit=0.5)
    for game in (*named, *drawn, *(build() for build in CLASSICS.values())):
        games.solve(game, "nash", time_limit=0.2)
        if game.outline.profiles < 10**4:
            for call in (games.equilibria, games.logit, games.undominated):
                call(game, time_limit=0.1)
    for matrix in (random.random((500, 500)), np.diag(random.random(300))):
        games.solve(games.from_payoffs([matrix, -matrix]), "nash")
    games.bounds(games.read(EXAMPLES / "town_links.csv"))
    for concept in ("cce", "ce"):
        games.bounds(games.symmetric(9, 3, cost=lambda action, counts: counts[action - 1]), concept=concept)
    batch.solve(drawn[:1])
    for name in ("matches", "task-scores", "win-rates"):
        ranking.rank(EXAMPLES / f"{name}.csv", resamples=2)
    for build in SCENARIOS.values():
        bwk.solve(build())
    instance = bwk.read(EXAMPLES / "pricing.json")
    bwk.solve(instance, algorithm="hedge", rounds=10)
    bwk.simulate(instance, list(bwk.Policy), runs=1)
    for policy in bwk.Policy:
        learner = bwk.Learner(3, [50, 50], 60, 1, [1, 1], policy=policy)
        for decision in [learner.decide() for _ in range(20)]:
            if decision.arm is not None:
                learner.observe(decision, 0.5, [1, 0])
        bwk.Learner.restore(learner.snapshot()).state()
    bwk.simulate(bwk.read_rows(EXAMPLES / "requests.csv", 2000), runs=1, shuffle=True)
    bwk.Learner(2, [], features=["topic"]).decide(features=["chat"])
    for algorithm in Algorithm:
        learner = online.Learner(3, algorithm)
        learner.observe(learner.decide(), **{"cost": 1} if algorithm == "exp3" else {"costs": [0, 1, 1]})


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("hannan.")]
    members = [member for module in modules for member in vars(module).values()]
    return {each for each in members if type(getattr(each, "_cache", None)).__module__ == "hannan.runtime.jit"}


def loaded():
    return {(kernel.__name__, str(signature)) for kernel in kernels() for signature in kernel.signatures}


def python(*arguments, **environment):
    return subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.slow
def test_the_warm_up_reaches_every_kernel_as_every_feature_calls_it():
    """In a single process, and by what is loaded, so that a cache that other tests have filled hides nothing."""
    done = python(__file__, OMP_NUM_THREADS="1")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.slow
def test_it_writes_bytecode_even_where_imports_do_not():
    unused = Path(importlib.util.cache_from_source(importlib.util.find_spec("hannan.cli.commands.convert").origin))
    unused.unlink(missing_ok=True)
    done = python("-m", "hannan.cli", "warm", PYTHONDONTWRITEBYTECODE="1")
    assert done.stdout.startswith("Everything is compiled"), done.stderr
    assert unused.exists()


def test_a_command_without_kernels_does_not_import_numba(tmp_path):
    rows = "".join(f"{k % 2},0.5,{k % 3}\n" for k in range(200))
    (log := tmp_path / "log.csv").write_text(f"arm,probability,reward\n{rows}")
    done = python("-X", "importtime", "-m", "hannan.cli", "evaluate", str(log), "--arm", "1")
    assert (done.returncode, "numpy" in done.stderr, "numba" in done.stderr) == (0, True, False)


@pytest.mark.slow
def test_it_fails_and_other_commands_warn_where_nothing_can_be_kept(folder):
    nowhere = {"NUMBA_CACHE_DIR": str(folder / "log.csv"), "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    done = python("-m", "hannan.cli", "warm", **nowhere, OMP_NUM_THREADS="1")
    assert done.returncode == 1
    assert "set NUMBA_CACHE_DIR" in done.stderr
    done = python("-m", "hannan.cli", "solve", str(folder / "price-war.json"), "--no-check", **nowhere)
    assert (done.returncode, done.stderr.count("Every run will compile again")) == (0, 1)


if __name__ == "__main__":
    warming.compile_bytecode()  # which imports every module
    warming.compile_kernels()
    warmed = loaded()
    assert warmed
    for kernel in kernels():
        if (
            not kernel.signatures and "leading" not in kernel.py_func.__annotations__
        ):  # a shared round's compiles with its caller
            print("never called:", kernel.__module__, kernel.__name__)
    use_every_feature()
    for name, signature in loaded() - warmed:
        print("with other types:", name, signature)
