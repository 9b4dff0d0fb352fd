"""Nash equilibria, logit equilibria and iterated dominance. Games are opposed unless a row names another kind."""

import json
import math
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.grid.correlated import PROFILES, three_players
from benchmarks.grid.features import Feature, as_json, calling, everywhere, saved
from benchmarks.grid.measuring import main
from hannan import games

TWO, THREE = (9, 10_000, 100_000), (27, 8_000, 80_000)
LISTED = (9, 25, 256)  # the time is exponential in the actions, and 16×16 is near the documented limit


def features():
    nash = partial(calling, "solve", concept="nash")
    yield Feature("Nash, zero-sum", "profiles", PROFILES, nash(_zero_sum))
    for select in ("gini", "entropy"):
        yield Feature(f"Nash, zero-sum, {select}", "profiles", (27, 10_000, 100_000), nash(_zero_sum, select=select))
    yield Feature("Nash, two players", "profiles", TWO, nash(two_players))
    yield Feature("Nash, three players", "profiles", THREE, nash(three_players))
    yield Feature("Nash, players with three actions each", "profiles", (27, 6_561, 59_049), nash(_many_players))
    yield Feature("Nash, verify", "profiles", PROFILES, verify)
    yield Feature("Nash, best, two players", "profiles", LISTED, nash(two_players, select="best"))
    yield Feature("Nash, bounds, two players", "profiles", LISTED, calling("bounds", two_players, concept="nash"))
    yield Feature("All equilibria, two players", "profiles", LISTED, calling("equilibria", two_players))
    listing = calling("equilibria", coordination)
    yield Feature("All equilibria, coordination game", "equilibria", (3, 511, 4_095), listing)
    yield Feature(
        "All equilibria, coordination game, `--json`", "equilibria", (3, 511, 4_095), partial(as_json, listing)
    )
    yield Feature("All pure equilibria, three players", "profiles", PROFILES, calling("equilibria", _cournot))
    yield Feature("Logit limit, two players", "profiles", (9, 1_000, 10_000), calling("logit", two_players))
    yield Feature("Logit limit, three players", "profiles", THREE, calling("logit", three_players))
    yield Feature(
        "Logit at precision 20, three players", "profiles", PROFILES, calling("logit", three_players, precision=20)
    )
    yield Feature("Undominated, two players", "profiles", TWO, calling("undominated", two_players))
    yield Feature("Undominated, Cournot, three players", "profiles", THREE, calling("undominated", _cournot))
    yield Feature(
        "Weakly undominated, auction", "profiles", (9, 1_000, 10_000), calling("undominated", auction, weak=True)
    )


def two_players(profiles, seed):
    return games.from_costs(inputs.opposed((math.isqrt(profiles),) * 2, seed))


def _zero_sum(profiles, seed):
    return games.from_costs(inputs.zero_sum((math.isqrt(profiles),) * 2, seed))


def _many_players(profiles, seed):
    return games.from_costs(inputs.opposed((3,) * round(math.log(profiles, 3)), seed))


def coordination(equilibria, seed):
    """Both gain only by matching, so every set of actions is an equilibrium's support."""
    worth = np.random.default_rng(seed).integers(1, 10, (2, equilibria.bit_length()))
    return games.from_payoffs([np.diag(own) for own in worth])


def _cournot(profiles, seed):
    return games.from_costs(inputs.cournot((round(profiles ** (1 / 3)) + seed % 2,) * 3))


def auction(profiles, seed):
    return games.from_costs(inputs.auction((math.isqrt(profiles) + seed % 2,) * 2))


def verify(case):
    game = three_players(case.size, case.seed)
    strategies = [[1 / actions] * actions for actions in game.shape]
    (answer := case.folder / "answer.json").write_text(json.dumps(strategies))
    return everywhere(
        case, games, "verify", [game, strategies], lambda: [saved(game, case), answer], concept="nash", tolerance=1
    )


if __name__ == "__main__":
    main(features())
