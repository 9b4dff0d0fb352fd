"""What the service adds to the library's time, for a small call, a batch and a large upload, against a server on
loopback.

A gRPC health check does no work, so its time is the least that any call can take.
"""

import statistics
import sys
import threading
import time

import grpc
import numpy as np
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.harness import Comparison, at_most, duration, row, table, timed
from benchmarks.inputs import opposed, uniform
from hannan import games
from hannan.client import Client
from hannan.v1 import solver_service_pb2_grpc
from hannan.v1.games_pb2 import VerifyRequest
from tests.service.servers import server_process


def main(quick=False):
    with (
        server_process(max_message_bytes=2**29) as server,
        Client(server.address) as client,
        grpc.insecure_channel(server.address) as channel,
    ):
        small_calls(client, channel, 200 if quick else 1000)
        batches(client, 2000 if quick else 10_000)
        upload(client, channel, server.pid, 2000 if quick else 4000)


def small_calls(client, channel, count):
    check, request = health_pb2_grpc.HealthStub(channel).Check, health_pb2.HealthCheckRequest()
    table("A 10×10 game through the client", "Games", "Health check", "In-process", "Through the client")
    ratios = []
    for name, problems in small_games(count).items():
        client.solve(problems[0])
        games.solve(problems[0])
        health = median_seconds(lambda _: check(request), problems)
        local = median_seconds(lambda game: certified(games.solve(game)), problems)
        remote = median_seconds(lambda game: certified(client.solve(game)), problems)
        row(name, duration(health), duration(local), duration(remote))
        ratios.append(remote / health)
    at_most("A 10×10 game through the client", max(ratios), 3, "the time of a health check")


def batches(client, count):
    with Comparison(
        f"A batch of {count:,} games of 10×10, time for each game", "a call for each game", target=10
    ) as comparison:
        for name, problems in small_games(count).items():
            sample = problems[: count // 10]
            for _ in range(2):  # which starts the worker processes
                client.solve_batch(problems[:2000])
            single, singles = timed(lambda: [client.solve(game) for game in sample])
            whole, results = timed(lambda: client.solve_batch(problems), budget=2)
            assert len([certified(result) for result in results]) == count
            assert [result.values.tolist() for result in singles] == [r.values.tolist() for r in results[: len(sample)]]
            comparison.add(name, single / len(sample), whole / count)


def upload(client, channel, pid, actions):
    """Both sides verify one profile of the game, which is the least work that reads it all."""
    game = games.from_costs(uniform((actions, actions)))
    profile = games.Profiles(game.shape, np.zeros((1, 2), dtype=np.int64), np.ones(1))
    gap = games.verify(game, profile).gap
    client.verify(games.from_costs(uniform((2, 2))), games.Profiles((2, 2), profile.actions, profile.probabilities))

    def one_message():
        request = VerifyRequest(
            game={"costs": {"shape": game.array.shape, "packed": game.array.tobytes()}},
            joint={
                "profiles": {
                    "sizes": game.shape,
                    "actions": {"shape": [1, 2], "values": [0, 0]},
                    "probabilities": {"values": [1]},
                }
            },
        )
        return solver_service_pb2_grpc.SolverServiceStub(channel).Verify(request)

    growth = peak_growth(pid, lambda: client.verify(game, profile))
    ours, chunked = timed(lambda: client.verify(game, profile))
    theirs, whole = timed(one_message)
    assert chunked.gap == whole.gap == gap
    with Comparison("Sending a large game in chunks", "one gRPC message", target=4) as comparison:
        comparison.add(f"{game.array.nbytes / 1e6:.0f} MB", theirs, ours)
    at_most(
        "Growth of the server's memory while it receives a large game",
        growth / game.array.nbytes,
        1.5,
        "the game's size",
    )


def small_games(count):
    return {
        make.__name__: [games.from_costs(make((10, 10), seed)) for seed in range(count)] for make in (opposed, uniform)
    }


def certified(result):
    assert result.status == "converged"
    assert result.certificate.is_equilibrium


def median_seconds(call, items):
    times = []
    for item in items:
        start = time.perf_counter()
        call(item)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_growth(pid, call):
    """How far a process's resident memory rises during `call`, looking every millisecond."""
    process = psutil.Process(pid)
    before = peak = process.memory_info().rss
    caller = threading.Thread(target=call)
    caller.start()
    while caller.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.001)
    return peak - before


if __name__ == "__main__":
    main("--quick" in sys.argv)
