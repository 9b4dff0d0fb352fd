"""The server as any gRPC client sees it, with hand-written requests and default channel settings."""

import asyncio
import gc
import signal
import tempfile

import grpc
import numpy as np
import pytest
from google.protobuf.json_format import ParseDict
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from hannan.client import AsyncClient, Client
from hannan.errors import HannanError, InvalidInput, NotFound, Unavailable
from hannan.server import Settings, running
from hannan.v1 import common_pb2, games_pb2
from hannan.v1.solver_service_pb2 import ComputeRequest
from hannan.wire import calls
from tests.service.samples import CHICKEN, FOREVER, RANDOM
from tests.service.servers import server_process

DILEMMA = {"shape": [2, 2, 2], "values": [1, 3, 0, 2, 1, 0, 3, 2]}
GAME = {"costs": DILEMMA}
INSTANCE = {"horizon": 10, "budgets": [5], "rewards": {"values": [1]}, "consumption": {"values": [1]}}
ONE = {"values": [1]}


def send(stub, method, **fields):
    (call,) = [call for call in calls.CALLS.values() if call.method == method]
    return getattr(stub, method)(ParseDict(fields, call.request_type()))


def stream(stub, *messages):
    return list(stub.Compute(iter(ComputeRequest(**fields) for fields in messages)))


def refusal(action, code=StatusCode.INVALID_ARGUMENT):
    with pytest.raises(grpc.RpcError) as caught:
        action()
    assert caught.value.code() is code
    return caught.value


def test_hand_written_requests_need_no_options(stub):
    result = send(stub, "SolveGame", game=GAME)
    assert result.status == common_pb2.STATUS_CONVERGED
    assert result.values == pytest.approx([2, 2], abs=1e-5)
    assert send(stub, "SolveBwk", instance=INSTANCE).distribution.values == pytest.approx([0.5])


def test_health_and_reflection(channel):
    for service in ("", calls.SERVICE.full_name):
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
        assert reply.status == reply.SERVING
    database = ProtoReflectionDescriptorDatabase(channel)
    assert calls.SERVICE.full_name in database.get_services()
    assert database.FindFileContainingSymbol("hannan.v1.Game").name == "hannan/v1/games.proto"


def costs(**tensor):
    return {"game": {"costs": tensor}}


def roads(*resources, routes=({"names": ["a"]},)):
    return {"game": {"congestion": {"resources": list(resources), "players": [{"routes": list(routes)}]}}}


@pytest.mark.parametrize(
    ("method", "fields", "start"),
    [
        ("SolveGame", {}, "game: is missing"),
        ("SolveGame", {"game": {}}, "game: needs costs, payoffs"),
        ("SolveGame", {"game": {**GAME, "payoffs": DILEMMA}}, "game: has both costs and payoffs"),
        ("SolveGame", costs(), "game.costs: is empty"),
        ("SolveGame", costs(shape=[1, 2], values=[0, "NaN"]), "game.costs[0][1]: must be a finite"),
        ("SolveGame", costs(shape=[1, 2], values=["-Infinity", 0]), "game.costs[0][0]: must be a finite"),
        ("SolveGame", costs(shape=[2, 2], values=[1, 2, 3, 4]), "game.costs: has shape (2, 2)"),
        ("SolveGame", costs(shape=[2, 2, 2], values=[1]), "game.costs: has 1 entry"),
        ("SolveGame", costs(shape=[2**31 - 1] * 30, values=[1]), "game.costs: has 1 entry"),
        ("SolveGame", costs(shape=[2**31 - 1, 0]), "game.costs.shape: has more than"),
        ("SolveGame", costs(shape=[1] * 1000, values=[1]), "game.costs.shape: must hold at most"),
        ("SolveGame", costs(shape=[-1, -1], values=[1]), "game.costs.shape: must hold at most"),
        ("SolveGame", costs(packed="AAAA"), "game.costs.packed: has 3 bytes"),
        ("SolveGame", costs(packed="", values=[1]), "game.costs: must set only one"),
        ("SolveGame", costs(shape=[1, 1], offset=0), "game.costs.offset: needs 8 bytes"),
        ("SolveGame", {"game": {**GAME, "players": ["solo"]}}, "game.players: has 1 name"),
        ("SolveGame", {"game": GAME, "concept": 9}, "concept: must be one of"),
        ("SolveGame", {"game": GAME, "algorithms": ["mw", "magic"]}, "algorithm[1]: must be one of"),
        ("SolveGame", {"game": GAME, "rounds": 0}, "rounds: must be at least 1"),
        ("SolveGame", {"game": GAME, "tolerance": "NaN"}, "tolerance: must be a finite"),
        ("SolveGame", {"game": {"auction": {"values": [1], "bids": [0]}}}, "game.auction.rule: must be one of"),
        ("SolveGame", {"game": {"auction": {}, "actions": [{}]}}, "game.actions: cannot be set"),
        ("SolveGame", roads({"name": "b", "latency": [1]}), "game.congestion.players[0].routes[0][0]: 'a' is not"),
        ("SolveGame", roads({"name": "a"}, {"name": "a"}), "game.congestion.resources[1].name: 'a' is the name"),
        ("SolveGame", {"game": {"polymatrix": {"edges": [{}]}}}, "game.polymatrix.edges[0]"),
        ("Verify", {"game": GAME}, "joint: is missing"),
        ("Verify", {"game": GAME, "joint": {"table": {"probabilities": ONE}}}, "joint: has shape (1,)"),
        ("Verify", {"game": GAME, "joint": {"table": {}}}, "joint: must sum to 1"),
        ("Verify", {"game": GAME, "joint": {"mixture": {"weights": ONE}}}, "joint: has shape ()"),
        ("FindBounds", {"game": GAME, "quantity": {"player": 2}}, "quantity: "),
        ("SolveBwk", {"instance": {**INSTANCE, "budgets": [-1]}}, "instance.budgets[0]: must be at least 0"),
        ("SolveBwk", {"instance": {**INSTANCE, "horizon": 0}}, "instance.horizon: must be at least 1"),
        ("SolveBwk", {"instance": {**INSTANCE, "outcomes": {}}}, "instance: has both rewards and outcomes"),
        ("Simulate", {"instance": {"outcomes": {"probability": ONE}}}, "instance.outcomes.reward: has 0 entries"),
        ("Rank", {"results": {"rates": {"shape": [1, 1], "values": [2]}}}, "results.rates[0][0]: must be between"),
        ("Rank", {"results": {"matches": {"shares": ONE}}}, "results.matches.first: has 0 entries"),
        ("BatchSolve", {"problems": [{"game": GAME}], "seed": -1}, "seed: must be at least 0"),
    ],
)
def test_bad_input_gets_its_path(stub, method, fields, start):
    error = refusal(lambda: send(stub, method, **fields))
    assert error.details().startswith(start)
    bad = error_details_pb2.BadRequest()
    details = status_pb2.Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"]).details
    assert any(detail.Unpack(bad) for detail in details)
    assert bad.field_violations[0].field == error.details().split(": ")[0]


def test_unknown_fields_and_broken_messages_are_refused(channel):
    raw = channel.unary_unary(f"/{calls.SERVICE.full_name}/SolveGame")
    from_the_future = games_pb2.SolveGameRequest(game=GAME).SerializeToString() + b"\xf8\x01\x01"
    assert "field number 31" in refusal(lambda: raw(from_the_future)).details()
    assert "not a valid SolveGameRequest" in refusal(lambda: raw(b"\xff\xff")).details()


def test_a_bad_item_of_a_batch_fails_alone(stub):
    problems = [{"game": GAME}, costs(shape=[1, 1], values=["NaN"]), {}, {"instance": INSTANCE}]
    solutions = send(stub, "BatchSolve", problems=problems).solutions
    assert [solution.WhichOneof("outcome") for solution in solutions] == ["game", "error", "error", "instance"]
    assert (solutions[1].error.reason, solutions[1].error.path) == ("INVALID_INPUT", "game.costs[0][0]")


def test_a_large_reply_names_the_streaming_call_which_chunks_it(stub):
    rewards = np.linspace(0, 1, 600_000)
    request = {"instance": {"horizon": 1, "rewards": {"packed": rewards.tobytes()}}}
    error = refusal(lambda: stub.SolveBwk(calls.SOLVE_BWK.request_type(**request)), StatusCode.RESOURCE_EXHAUSTED)
    assert "Compute, as task.solve_bwk" in error.details()
    replies = stream(stub, {"task": {"solve_bwk": request}})
    (head,) = [reply for reply in replies if reply.HasField("answer")]
    data = b"".join(reply.chunk for reply in replies)
    assert len(data) == head.data_size
    assert np.frombuffer(data, offset=head.answer.solve_bwk.distribution.offset) @ rewards == pytest.approx(1)


def following(size, **tensor):
    return {"task": {"solve_game": costs(**{"shape": [1, 2], "offset": 0, **tensor})}, "data_size": size}


def test_chunks_may_be_cut_anywhere(stub):
    data = np.array([5.0, 3.0]).tobytes()
    replies = stream(stub, following(16), {"chunk": data[:3]}, {"chunk": data[3:]})
    assert replies[-1].answer.solve_game.values == pytest.approx([3], abs=1e-5)


def shared_bytes():
    tensor = {"shape": [1, 1], "offset": 0}
    return {"task": {"find_bounds": {**costs(**tensor), "quantity": {"table": tensor}}}, "data_size": 8}


@pytest.mark.parametrize(
    ("messages", "start"),
    [
        ([{"chunk": b"early"}], "task: is missing"),
        ([{"task": {"batch_solve": {"problems": [{}], "seed": seed}}} for seed in (0, -1)], "seed: must be at least"),
        ([following(-1)], "data_size: must be at least 0"),
        ([following(16), {"chunk": bytes(8)}], "chunk: is missing; 8 of 16"),
        ([following(16), {"chunk": bytes(24)}], "chunk: runs past"),
        ([following(16, offset=8), {"chunk": bytes(16)}], "game.costs.offset: needs 16 bytes"),
        ([following(24, offset=4), {"chunk": bytes(24)}], "game.costs.offset: must be 0 or"),
        ([shared_bytes(), {"chunk": bytes(8)}], "quantity.table.offset: needs 8 bytes of its own"),
    ],
)
def test_a_bad_stream_is_refused(stub, messages, start):
    assert refusal(lambda: stream(stub, *messages)).details().startswith(start)


def test_a_declared_size_is_refused_before_any_data(stub):
    assert "limit is" in refusal(lambda: stream(stub, following(2**50)), StatusCode.RESOURCE_EXHAUSTED).details()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_port_in_use_is_refused(server, host, tmp_path):
    async def main():
        async with running(Settings(server.address.replace("127.0.0.1", host), tmp_path)):
            pass

    with pytest.raises(Unavailable, match=f"cannot listen on {server.address}"):
        asyncio.run(main())


def seen_by_the_client(error, monkeypatch):
    """What a client raises when the library raises `error` in a server."""

    def fail(**_):
        raise error

    async def main():
        with tempfile.TemporaryDirectory() as data, pytest.raises(HannanError) as caught:
            async with running(Settings("127.0.0.1:0", data, warm=False)) as address, AsyncClient(address) as client:
                await client.solve(CHICKEN)
        return caught.value

    monkeypatch.setitem(vars(calls.SOLVE_GAME), "function", fail)
    return asyncio.run(main())


def test_a_fault_in_the_server_is_logged_and_not_shown(monkeypatch, caplog):
    seen = seen_by_the_client(KeyError("private detail"), monkeypatch)
    assert (type(seen), str(seen).partition(",")[0]) == (HannanError, "the server failed; its log has the cause")
    assert "private detail" in caplog.text


def test_a_failed_call_is_freed_without_the_garbage_collector(tmp_path):
    """In a busy server, cycles reach the oldest generation, and pile up there."""

    def fail(address):
        with Client(address) as client:
            for _ in range(30):
                with pytest.raises(InvalidInput):
                    client.solve(RANDOM, "nash", "gini", progress=lambda _: None)
                with pytest.raises(NotFound):
                    client.learner("nobody")

    def kept():
        return sum(type(it) in (grpc.aio.AbortError, ExceptionGroup) for it in gc.get_objects())

    async def main():
        async with running(Settings("127.0.0.1:0", tmp_path, warm=False)) as address:
            before = kept()
            await asyncio.to_thread(fail, address)
            assert kept() - before < 10

    gc.disable()
    try:
        asyncio.run(main())
    finally:
        gc.enable()


def test_a_long_error_is_cut_and_keeps_its_kind(monkeypatch):
    seen = seen_by_the_client(InvalidInput("é" * 50_000, "ü" * 50_000), monkeypatch)
    assert (type(seen), seen.path, seen.reason) == (InvalidInput, "é" * 100 + "…", "ü" * 350 + "…")


def test_sigterm_ends_running_calls_and_exits_cleanly():
    with server_process(grace_seconds=0) as server, Client(server.address, timeout=120) as client:
        signals = iter([signal.SIGTERM])
        with pytest.raises(Unavailable):
            client.solve(RANDOM, **FOREVER, progress=lambda _: [server.send_signal(number) for number in signals])
        assert server.wait(60) == 0
