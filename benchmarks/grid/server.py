"""Jobs, batches and the SQLite store. Each store holds one learner with ten features, and its log of decisions."""

import contextlib
import functools
import itertools
from functools import partial

from benchmarks import inputs
from benchmarks.grid.correlated import PROFILES, three_players
from benchmarks.grid.features import Calls, Feature
from benchmarks.grid.learners import DECISIONS, create, playing
from benchmarks.grid.measuring import main
from hannan import batch, games
from hannan.client import Client
from hannan.server import maintenance
from tests.service.servers import server_process


def features(stack):
    yield Feature("Submit and collect a job: any CCE", "profiles", PROFILES, _job)
    yield Feature("List jobs", "jobs", (3, 100, 1_000), _list)
    yield Feature("Solve a batch of 10×10 games", "games", (3, 100, 1_000), solve_batch)
    store = functools.cache(partial(_store, stack))
    yield Feature("Back up a store", "decisions", DECISIONS, partial(_back_up, store))
    for verb in ("check", "copy", "restore"):
        yield Feature(f"{verb.capitalize()} a store", "decisions", DECISIONS, partial(_maintain, verb, store))


def _job(case):
    """The library solves the game itself, and the command only collects."""
    game, jobs = three_players(case.size, case.seed), case.client.jobs

    def collect():
        return ["job", "collect", jobs.wait(jobs.submit("solve", game)).name, "--server", case.address]

    return Calls(lambda: games.solve(game), lambda: jobs.collect(jobs.submit("solve", game)), collect)


def _list(case):
    game, jobs = three_players(27, case.seed), case.client.jobs
    for job in jobs.list():
        jobs.delete(job)
    for job in [jobs.submit("solve", game) for _ in range(case.size)]:
        jobs.wait(job)
    return Calls(None, jobs.list, lambda: ["job", "list", "--server", case.address])


def solve_batch(case):
    problems = [games.from_costs(inputs.opposed((10, 10), (case.seed, n))) for n in range(case.size)]
    paths = [case.folder / f"{n}.json" for n in range(case.size)]
    for game, path in zip(problems, paths, strict=True):
        games.write(game, path)
    return Calls(
        lambda: batch.solve(problems),
        lambda: case.client.solve_batch(problems),
        lambda: ["solve", *paths, "--no-check"],
    )


def _store(stack, size, seed):
    """A server of its own, so that the store holds nothing else."""
    server = stack.enter_context(server_process())
    client = stack.enter_context(Client(server.address))
    playing(size, seed, 10)(create(partial(client.create_learner, "router"), seed, features=10))
    return client, server.address


def _back_up(store, case):
    (client, address), path = store(case.size, case.seed), case.folder / "backup.db"
    return Calls(None, lambda: client.backup(path), lambda: ["learner", "backup", path, "--server", address])


def _maintain(verb, store, case):
    store(case.size, case.seed)[0].backup(backup := str(case.folder / "backup.db"))
    maintenance.restore(backup, data := str(case.folder / "data"))
    targets = (str(case.folder / f"target-{n}") for n in itertools.count())

    def places():
        return [data] if verb == "check" else [backup if verb == "restore" else data, next(targets)]

    return Calls(lambda: getattr(maintenance, verb)(*places()), command=lambda: ["store", verb, *places()])


if __name__ == "__main__":
    with contextlib.ExitStack() as servers:
        main(features(servers))
