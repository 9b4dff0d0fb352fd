"""An HTML report of each kind of result. The times include the call that gives the result.

The client is timed only for games, whose plots ask the server for further solves. Memory is not measured.
"""

from functools import partial

from benchmarks import inputs
from benchmarks.grid import budgets, compact, correlated, learners, nash, networks, rankings, server
from benchmarks.grid.features import Calls, Feature, calling
from benchmarks.grid.measuring import main
from hannan import games, report


def features():
    tables, agents = (9, 1_000, 10_000), (5, 50, 500)
    for name, unit, sizes, calls in (
        ("CCE, two players", "profiles", tables, calling("solve", nash.two_players)),
        ("CCE, three players", "profiles", correlated.PROFILES, calling("solve", correlated.three_players)),
        ("CCE, congestion game", "players", (3, 100, 1_000), calling("solve", inputs.road_network)),
        ("Bounds, two players", "profiles", tables, calling("bounds", nash.two_players)),
        ("Bounds, crowd of drivers", "count vectors", compact.COUNTS, calling("bounds", compact.commuters)),
        ("Verified strategies", "profiles", correlated.PROFILES, nash.verify),
        ("Batch of games", "games", (3, 100, 1_000), server.solve_batch),
        ("Dynamics with history", "rounds", (100, 10_000, 100_000), correlated.history),
        ("All equilibria", "equilibria", (3, 511, 4_095), calling("equilibria", nash.coordination)),
        ("Logit branch", "profiles", tables, calling("logit", nash.two_players)),
        ("Undominated actions", "profiles", tables, calling("undominated", nash.auction, weak=True)),
        ("Road network, after one round", "links", networks.LINKS, networks.one_round("solve")),
        ("Road network, bounds, after one round", "links", networks.LINKS, networks.one_round("bounds")),
        ("Ranking from a log", "agents", agents, partial(rankings.from_file, rankings.many_agents, "CSV")),
        ("Ranking on tasks", "agents", agents, partial(rankings.from_file, rankings.task_scores, "CSV")),
        ("OPT_LP", "arms", (5, 3_000, 30_000), calling("solve", budgets.many_arms)),
        ("Simulation", "arms", (5, 100, 1_000), budgets.simulate),
        ("Budget sweep", "requests", (200, 1_000, 10_000), partial(budgets.replay, runs=2, sweep=True)),
        ("Evaluation", "decisions", (500, 5_000, 50_000), budgets.evaluate),
        ("Learner", "arms", (3, 1_000, 10_000), learners.state),
    ):
        yield Feature(name, unit, sizes, partial(_reported, calls))


def _reported(calls, case):
    plain, path = calls(case), case.folder / "report.html"
    game = plain.problem if isinstance(plain.problem, games.Game) else None

    def write(call, client=None):
        report.write(result := call(), path, game=game, client=client)
        return result

    return Calls(
        partial(write, plain.library),
        partial(write, plain.client, case.client) if game is not None else None,
        lambda: [*plain.command(), "--report", path],
    )


if __name__ == "__main__":
    main(features(), traces_memory=False)  # tracing makes matplotlib several times slower
