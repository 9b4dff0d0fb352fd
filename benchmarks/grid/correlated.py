"""Correlated equilibria and learning dynamics. Games given as tables are opposed, and have three players."""

import math
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.grid.features import Calls, Feature, as_json, calling, everywhere, saved
from benchmarks.grid.measuring import main
from hannan import games

PROFILES, FEWER = (27, 100_000, 1_000_000), (27, 800, 8_000)


def features():
    for concept, sizes in (("cce", PROFILES), ("ce", FEWER)):
        for select in ("any", "best", "worst", "gini", "entropy"):
            own = (27, 10_000, 100_000) if (concept, select) == ("ce", "any") else sizes
            calls = calling("solve", three_players, concept=concept, select=select)
            yield Feature(f"{concept.upper()}, {select}", "profiles", own, calls)
        yield Feature(
            f"{concept.upper()}, bounds", "profiles", sizes, calling("bounds", three_players, concept=concept)
        )
        yield Feature(f"{concept.upper()}, verify", "profiles", PROFILES, partial(_verify, concept))
    spread = calling("solve", three_players, select="entropy")
    yield Feature("CCE, entropy, `--json`", "profiles", PROFILES, partial(as_json, spread))
    for select in ("any", "best"):
        calls = calling("solve", _with_bans, select=select)
        yield Feature(f"CCE, {select}, a tenth of the actions banned", "profiles", PROFILES, calls)
    yield Feature(
        "CCE, best, cross-checked", "profiles", FEWER, calling("solve", three_players, select="best", check=True)
    )
    yield Feature(
        "`rm+`, 200 rounds", "profiles", PROFILES, calling("solve", three_players, algorithm="rm+", rounds=200)
    )
    yield Feature("`mw` with history, 10×10×10", "rounds", (100, 10_000, 100_000), history)
    yield Feature("Sampling from a mixture, 20 players", "draws", (10, 100_000, 1_000_000), _sample)


def three_players(profiles, seed):
    return games.from_costs(inputs.opposed((round(profiles ** (1 / 3)),) * 3, seed))


def _with_bans(profiles, seed):
    costs = three_players(profiles, seed).array.copy()
    for player, own in enumerate(costs):
        own.swapaxes(0, player)[::10] = np.inf
    return games.from_costs(costs)


def _verify(concept, case):
    game = three_players(case.size, case.seed)
    joint = np.full(game.shape, 1 / math.prod(game.shape))
    np.save(answer := case.folder / "answer.npy", joint)
    return everywhere(
        case, games, "verify", [game, joint], lambda: [saved(game, case), answer], concept=concept, tolerance=1
    )


def history(case):
    options = {"algorithm": "mw", "rounds": case.size, "step": 0.1, "history": True, "check": False}
    return everywhere(case, games, "solve", [three_players(1000, case.seed)], **options)


def _sample(case):
    random = np.random.default_rng(case.seed)
    mixture = games.Mixture(np.full(1000, 1e-3), tuple(random.dirichlet(np.ones(5), (20, 1000))))
    return Calls(lambda: mixture.sample(case.size, case.seed))


if __name__ == "__main__":
    main(features())
