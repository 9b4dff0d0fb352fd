"""OPT_LP, simulation, replay and evaluation. A table of requests has four arms, one budget and ten features."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars

from benchmarks import inputs
from benchmarks.grid.features import Calls, Feature, calling, everywhere, saved
from benchmarks.grid.measuring import main
from benchmarks.opt_lp import HORIZON, means
from hannan import bwk

ROWS = (200, 10_000, 100_000)


def features():
    yield Feature("OPT_LP, 20 resources", "arms", (5, 3_000, 30_000), calling("solve", many_arms))
    yield Feature("OPT_LP, 2,000 arms", "resources", (2, 30, 300), calling("solve", _many_resources))
    for policy in bwk.Policy:
        yield Feature(f"Simulate `{policy}`, 4 runs", "arms", (5, 100, 1_000), partial(simulate, policy=policy))
    late = partial(simulate, delay=50, reward_delay=1_000, rated=0.5)
    yield Feature("Simulate with late and missing rewards, 4 runs", "arms", (5, 100, 1_000), late)
    yield Feature("Simulate with drift, 4 runs", "arms", (5, 100, 1_000), _drift)
    yield Feature("OPT_LP of a table", "requests", ROWS, _optimum)
    yield Feature("Replay a CSV table, 4 runs", "requests", ROWS, partial(replay, runs=4))
    yield Feature("Replay with shuffled rows, 4 runs", "requests", ROWS, partial(replay, runs=4, shuffle=True))
    yield Feature(
        "Replay with a budget sweep, 2 runs", "requests", (200, 3_000, 30_000), partial(replay, runs=2, sweep=True)
    )
    yield Feature("Evaluate a CSV log", "decisions", (500, 20_000, 200_000), evaluate)
    yield Feature("Evaluate a CSV log, with a file of choices", "decisions", (500, 20_000, 200_000), _evaluate_choices)


def many_arms(arms, seed, resources=20):
    return bwk.from_means(*means("uniform", arms, resources, seed), HORIZON)


def _many_resources(resources, seed):
    return many_arms(2000, seed, resources)


def simulate(case, **options):
    return everywhere(case, bwk, "simulate", [many_arms(case.size, case.seed, resources=5)], runs=4, **options)


def _drift(case):
    earlier, later = (many_arms(case.size, case.seed + k, resources=5) for k in range(2))
    bwk.write(later, path := case.folder / "later.json")
    calls = everywhere(case, bwk, "simulate", [earlier], runs=4, drift_to=later)
    return replace(calls, command=lambda: ["simulate", saved(earlier, case), "--runs=4", "--drift-to", path])


def _optimum(case):
    features, rewards, costs = inputs.requests(case.size, case.seed)
    table = bwk.from_rows(rewards, costs[..., None], [costs.sum() / 8], features)
    return Calls(lambda: bwk.solve(table), lambda: case.client.solve(table))


def _columns(prefix, values):
    return {f"{prefix}_{j}": column for j, column in enumerate(values.T)}


def replay(case, **options):
    features, rewards, costs = inputs.requests(case.size, case.seed)
    path, budget = case.folder / "requests.csv", costs.sum() / 8
    polars.DataFrame(_columns("x", features) | _columns("reward", rewards) | _columns("cost", costs)).write_csv(path)
    flags = [f"--runs={options['runs']}", *(f"--{name}" for name in options if name != "runs"), "--no-check"]
    return Calls(
        lambda: bwk.simulate(bwk.read_rows(path, budget), **options),
        lambda: case.client.simulate(bwk.read_rows(path, budget), **options),
        lambda: ["simulate", path, f"--budget={budget}", *flags],
    )


def _log(case):
    features, rewards, costs = inputs.requests(case.size, case.seed)
    arms = np.random.default_rng([case.seed, 1]).integers(4, size=case.size)
    drawn, path = (np.arange(case.size), arms), case.folder / "log.csv"
    log = {"arm": arms, "probability": np.full(case.size, 0.25), "reward": rewards[drawn], "used_money": costs[drawn]}
    polars.DataFrame(log | _columns("feature", features)).write_csv(path)
    return path, features


def evaluate(case):
    path, _ = _log(case)
    return everywhere(case, bwk, "evaluate", [path, 2], lambda: [path, "--arm=2"])


def _evaluate_choices(case):
    path, features = _log(case)
    polars.DataFrame({"choice": (choices := features[:, :4].argmax(axis=1))}).write_csv(file := case.folder / "new.csv")
    return everywhere(case, bwk, "evaluate", [path, choices], lambda: [path, "--choices", file])


if __name__ == "__main__":
    main(features())
