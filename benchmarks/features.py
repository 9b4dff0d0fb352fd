"""Everything that a user can do, at three sizes, with the same job put to the library, the client and the command."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.opt_lp import HORIZON, means
from benchmarks.ranking import matches, win_rates
from hannan import bwk, games, ranking

TIME_LIMIT = 1.5  # seconds


@dataclass
class Job:
    """`command` writes any files that it needs, and returns the arguments of `hannan`."""

    library: Callable
    client: Callable | None = None
    command: Callable | None = None


@dataclass
class Feature:
    """`job(size, seed, folder)` is tried at a small size, a usual one, and ten times that."""

    name: str
    unit: str
    sizes: tuple[int, int, int]
    job: Callable[..., Job]


def features():
    profiles, fewer = (27, 100_000, 1_000_000), (27, 800, 8_000)
    for concept, sizes in (("cce", profiles), ("ce", fewer)):
        for select in ("any", "best", "worst", "gini", "entropy"):
            job = partial(_solve, _three_players, concept=concept, select=select)
            yield Feature(
                f"{concept.upper()}, {select}",
                "profiles",
                (27, 10_000, 100_000) if (concept, select) == ("ce", "any") else sizes,
                job,
            )
        yield Feature(f"{concept.upper()}, bounds", "profiles", sizes, partial(_bounds, concept))
        yield Feature(f"{concept.upper()}, verify", "profiles", profiles, partial(_verify, concept))
    for select, sizes in (("any", profiles), ("entropy", (27, 10_000, 100_000))):
        yield Feature(f"Nash, {select}", "profiles", sizes, partial(_solve, _zero_sum, concept="nash", select=select))
    yield Feature(
        "`rm+`, 200 rounds", "profiles", profiles, partial(_solve, _three_players, algorithm="rm+", rounds=200)
    )
    yield Feature("Cross-checks", "profiles", fewer, partial(_solve, _three_players, select="best", check=True))
    for name, build, usual in (
        ("Congestion", inputs.road_network, 100),
        ("Auction", inputs.bidders, 20),
        ("Polymatrix", inputs.network, 10),
    ):
        yield Feature(name, "players", (3, usual, 10 * usual), partial(_solve, build))
    yield Feature("Sampling", "draws", (10, 100_000, 1_000_000), _sample)
    for form in ("json", "nfg", "npz", "csv", "xlsx"):
        sizes = {"xlsx": (27, 1_000, 10_000), "csv": (27, 10_000, 100_000)}.get(form, (27, 30_000, 300_000))
        yield Feature(f"Read .{form}", "profiles", sizes, partial(_read, form))
        yield Feature(f"Write .{form}", "profiles", sizes, partial(_write, form))
    yield Feature("Rank, table", "pairs", (25, 10_000, 100_000), _rank_table)
    yield Feature("Rank, log", "matches", (100, 10_000, 100_000), _rank_log)
    yield Feature("OPT_LP, 20 resources", "arms", (5, 3_000, 30_000), partial(_solve, _many_arms))
    yield Feature("OPT_LP, 2,000 arms", "resources", (2, 30, 300), partial(_solve, _many_resources))
    for policy in bwk.Policy:
        yield Feature(f"Simulate `{policy}`", "arms", (5, 100, 1_000), partial(_simulate, policy))


def _three_players(profiles, seed):
    return games.from_costs(inputs.opposed((round(profiles ** (1 / 3)),) * 3, seed))


def _zero_sum(profiles, seed):
    return games.from_costs(inputs.zero_sum((math.isqrt(profiles),) * 2, seed))


def _many_arms(arms, seed, resources=20):
    return bwk.from_means(*means("uniform", arms, resources, seed), HORIZON)


def _many_resources(resources, seed):
    return _many_arms(2000, seed, resources)


def _saved(problem, folder):
    """Dense games go in the quickest format, since reading is timed apart."""
    path = folder / ("input.npz" if isinstance(problem, games.DenseGame) else "input.json")
    (games if isinstance(problem, games.Game) else bwk).write(problem, path)
    return path


def _everywhere(package, method, arguments, files, **options):
    """One call, made three ways. The command takes `files()` in place of the arguments."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if name != "check"]
    flags += ["--no-check"] * (options.get("check") is False)
    return Job(
        lambda: getattr(package, method)(*arguments, **options),
        lambda client: getattr(client, method)(*arguments, **options),
        lambda: [method, *files(), *flags],
    )


def _solve(build, size, seed, folder, check=False, **options):
    problem = build(size, seed)
    package, options = games if isinstance(problem, games.Game) else bwk, options | {"time_limit": TIME_LIMIT}
    return _everywhere(package, "solve", [problem], lambda: [_saved(problem, folder)], check=check, **options)


def _bounds(concept, size, seed, folder):
    game, options = _three_players(size, seed), {"concept": concept, "time_limit": TIME_LIMIT, "check": False}
    return _everywhere(games, "bounds", [game], lambda: [_saved(game, folder)], **options)


def _verify(concept, size, seed, folder):
    game = _three_players(size, seed)
    joint = np.full(game.shape, 1 / math.prod(game.shape))
    np.save(answer := folder / "answer.npy", joint)
    return _everywhere(
        games, "verify", [game, joint], lambda: [_saved(game, folder), answer], concept=concept, tolerance=1
    )


def _sample(size, seed, folder):
    """From a mixture of 1,000 products for 20 players."""
    random = np.random.default_rng(seed)
    mixture = games.Mixture(np.full(1000, 1e-3), tuple(random.dirichlet(np.ones(5), (20, 1000))))
    return Job(lambda: mixture.sample(size, seed))


def _read(form, size, seed, folder):
    games.write(_three_players(size, seed), path := folder / f"game.{form}")
    return Job(lambda: games.read(path), command=lambda: ["convert", path, folder / "output.npz"])


def _write(form, size, seed, folder):
    game, path = _three_players(size, seed), folder / f"output.{form}"
    return Job(lambda: games.write(game, path), command=lambda: ["convert", _saved(game, folder), path])


def _rank(results, rows, folder):
    def files():
        (path := folder / "results.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
        return [path]

    return _everywhere(ranking, "rank", [results], files, time_limit=TIME_LIMIT)


def _rank_table(size, seed, folder):
    rates = win_rates(math.isqrt(size), 1, seed)
    names = [f"agent {i}" for i in range(len(rates))]
    rows = [["agent", *names], *([name, *row] for name, row in zip(names, rates.tolist(), strict=True))]
    return _rank(ranking.from_win_rates(rates), rows, folder)


def _rank_log(size, seed, folder):
    rows = matches(min(50, size // 20), size, seed)
    return _rank(ranking.from_matches(rows), [("first", "second", "winner"), *rows], folder)


def _simulate(policy, arms, seed, folder):
    instance = _many_arms(arms, seed, resources=5)
    return _everywhere(bwk, "simulate", [instance], lambda: [_saved(instance, folder)], policy=policy, runs=4)
