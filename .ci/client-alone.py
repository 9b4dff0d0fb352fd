"""Uses every part of an installed hannan-client. Usage: client-alone.py SERVER EXAMPLES"""

import asyncio
import sys
from importlib.util import find_spec
from pathlib import Path

from hannan import bwk, games, ranking, report, server
from hannan.client import AsyncClient, Client
from hannan.errors import NotInstalled
from hannan.games import classics

address, examples = sys.argv[1], Path(sys.argv[2])
assert not any(map(find_spec, ("numba", "scipy", "cvxpy", "matplotlib", "polars")))

chicken, instance = classics.chicken(), bwk.read(examples / "pricing.json")
with Client(address) as client:
    for game in (chicken, *(games.read(examples / f"{name}.json") for name in ("auction", "commute", "neighbours"))):
        result = client.solve(game)
        assert client.verify(game, result).is_equilibrium
        assert result._repr_html_() is None
    assert client.bounds(chicken).status == client.solve(instance).status == "converged"
    assert client.rank(ranking.read(examples / "matches.csv"), resamples=0).ranking
    assert client.jobs.collect(client.jobs.submit("solve", chicken)).status == "converged"
    learner = client.create_learner("pricing", arms=2, budgets=[10], horizon=10, max_reward=1, max_consumption=[1])
    assert learner.decide().round


async def solve_awaited():
    async with AsyncClient(address) as client:
        return await client.solve(chicken)


result = asyncio.run(solve_awaited())
Path("book.xlsx").write_bytes(b"PK\x03\x04")
Path("log.parquet").write_bytes(b"PAR1")
for ask, advice in (
    (lambda: games.solve(chicken), "pip install ."),
    (lambda: bwk.Learner, "pip install ."),
    (lambda: server.serve, "pip install ."),
    (lambda: report.html(result), "pip install ."),
    (lambda: games.read("book.xlsx"), "hannan-client[tables]"),
    (lambda: ranking.read("log.parquet"), "hannan-client[tables]"),
    (lambda: games.write(chicken, "book.xlsx"), "hannan-client[tables]"),
):
    try:
        ask()
        message = "no error"
    except NotInstalled as error:
        message = str(error)
    assert advice in message, message
