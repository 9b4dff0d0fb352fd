"""What only a served learner has: names, request ids, pages, the log, limits and backups."""

import asyncio
import csv
import runpy
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import grpc
import pytest

from hannan import bwk
from hannan.client import AsyncClient, Client
from hannan.errors import AlreadyExists, HannanError, InvalidInput, NotFound, TooLarge, Unavailable
from hannan.server import Settings, maintenance, running
from hannan.server.learners import cache, kinds, stored
from hannan.server.store.tables import DECISIONS, DELETED_LEARNERS
from hannan.v1 import learner_service_pb2 as pb
from hannan.v1.learner_service_pb2_grpc import LearnerServiceStub
from tests.service.samples import assert_same
from tests.service.servers import eventually, logged_server
from tests.store.postgres import place_of, query, store_for
from tests.store.test_store import with_store

EAGER = {"arms": 1, "budgets": [10**6], "horizon": 10**6, "max_consumption": 1, "policy": "primal-dual"}


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.address) as channel:
        yield LearnerServiceStub(channel)


def served(folder, use, **settings):
    """Run `use(client)` against a server in this process, where limits can be patched."""

    async def main():
        options = Settings("127.0.0.1:0", folder, warm=False, **{"store": store_for(folder), **settings})
        async with running(options) as address, AsyncClient(address) as client:
            return await use(client)

    return asyncio.run(main())


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_name_is_one_learner_until_it_is_deleted(remote, name):
    old = remote.create_learner(name, **EAGER).decide()
    with pytest.raises(AlreadyExists, match=name):
        remote.create_online_learner(name, 2)
    (listed,) = (learner for learner in remote.learners() if learner.name == name)
    assert (listed.kind, listed.rule, listed.rounds, listed.reserved[0]) == ("bwk", "primal-dual", 1, 1)
    assert 0 <= (datetime.now(UTC) - listed.created).total_seconds() < 600
    handle = remote.learner(name)
    remote.delete_learner(name)
    for call in (lambda: remote.learner(name), lambda: remote.delete_learner(name), handle.decide, handle.snapshot):
        with pytest.raises(NotFound, match=name):
            call()
    new = remote.create_learner(name, **EAGER).decide()
    assert (old.id, new.id) == (1, 2)
    for stale, cause in ((old, "another learner made it"), (old.id, "deleted or restored")):
        with pytest.raises(InvalidInput, match=cause):
            handle.observe(stale, 1, [1])
    assert handle.observe(new.id, 1, [1]).counted


@pytest.mark.parametrize("bad", ["", " x", "a\nb", "x" * 129, "\ud800", 7])
def test_a_bad_name_is_refused(client, bad):
    with pytest.raises(InvalidInput):
        client.create_learner(bad, **EAGER)


def test_a_repeated_id_gets_the_first_reply_and_other_content_is_refused(client, name):
    for _ in range(2):
        learner = client.create_learner(name, **EAGER, request_id=f"{name}-create")
        assert learner.decide(request_id=f"{name}-decide").id == 1
        assert learner.observe(1, 1, [1], request_id=f"{name}-observe").counted
        learner.top_up(5, request_id=f"{name}-top-up")
    for call in (
        lambda: learner.top_up(6, request_id=f"{name}-top-up"),
        lambda: learner.expire(request_id=f"{name}-decide"),
        lambda: learner.decide(request_id="x" * 129),
    ):
        with pytest.raises(InvalidInput, match="request_id"):
            call()
    assert (learner.state().rounds, learner.state().budgets[0]) == (1, 10**6 + 5)
    client.delete_learner(name, request_id=f"{name}-delete")
    client.create_learner(name, **EAGER)
    client.delete_learner(name, request_id=f"{name}-delete")
    assert client.learner(name).state().rounds == 0


def test_a_hand_written_request_needs_little_and_its_slips_are_named(stub, name):
    options = {"arms": 2, "budgets": [5], "horizon": 5, "max_consumption": {"values": [1]}}
    created = stub.CreateLearner(pb.CreateLearnerRequest(name=name, bwk=options))
    assert (created.bwk.policy, list(created.bwk.mean_consumption.shape)) == ("paced-lagrange", [2, 1])
    outcome = {"decision": stub.Decide(pb.DecideRequest(name=name)).id, "consumption": [1]}
    for method, fields, code, cause in [
        ("AddReward", {"reward": {"decision": 1}}, "INVALID_ARGUMENT", "amount: is missing"),
        ("RetireArm", {}, "INVALID_ARGUMENT", "arm: is missing"),
        ("Decide", {"allowed": {"indices": [0], "names": ["a"]}}, "INVALID_ARGUMENT", "both indices and names"),
        ("LearnFrom", {"arms": {"indices": [0]}, "rewards": [1]}, "INVALID_ARGUMENT", "consumption: has 0 amounts"),
        ("CreateLearner", {"bwk": {"arms": 2, "budgets": [1], "horizon": 1}}, "INVALID_ARGUMENT", "max_consumption"),
        ("Observe", {"outcome": {"decision": 1, "cost": 1}}, "INVALID_ARGUMENT", "cost: is for a learner with no"),
        ("Observe", {}, "INVALID_ARGUMENT", "outcome: is missing"),
        ("Cancel", {"decision": -1}, "INVALID_ARGUMENT", "has no arm"),
        ("Update", {"costs": [0, 0]}, "INVALID_ARGUMENT", "has no update"),
        ("BatchDecide", {"count": -1}, "INVALID_ARGUMENT", "count: must be at least 0"),
        ("BatchDecide", {"count": 10**9}, "RESOURCE_EXHAUSTED", "limit is 10,000"),
        ("ListDecisions", {"page_token": "1.2"}, "INVALID_ARGUMENT", "page_token"),
        ("CreateLearner", {}, "INVALID_ARGUMENT", "needs bwk or online"),
        ("CreateLearner", {"bwk": {"horizon": 1}}, "INVALID_ARGUMENT", "arms: set exactly one"),
        ("CreateLearner", {"bwk": {"arms": 2, "budgets": [1]}}, "INVALID_ARGUMENT", "horizon: is missing"),
        ("CreateLearner", {"bwk": {"arms": 10**12, "horizon": 1}}, "RESOURCE_EXHAUSTED", "takes at most 1,000,000"),
        ("CreateLearner", {"online": {"actions": 2}}, "ALREADY_EXISTS", name),
    ]:
        with pytest.raises(grpc.RpcError) as caught:
            getattr(stub, method)(getattr(pb, f"{method}Request")(name=name, **fields))
        assert (caught.value.code().name, cause in caught.value.details()) == (code, True), caught.value.details()
    assert stub.Observe(pb.ObserveRequest(name=name, outcome=outcome | {"reward": 0})).counted


def test_pages_hold_each_learner_once(client, stub, name):
    for suffix in "abc":
        client.create_online_learner(name + suffix, 2)
    names, token = [], None
    while token != "":
        page = stub.ListLearners(pb.ListLearnersRequest(page_size=2, page_token=token))
        assert 1 <= len(page.learners) <= 2
        names, token = names + [learner.name for learner in page.learners], page.next_page_token
    assert names == sorted({*names, name + "a", name + "c"}) == [learner.name for learner in client.learners()]


def test_the_log_has_every_decision_and_no_formula(remote, name, tmp_path):
    options = EAGER | {"arms": ['=HYPERLINK("é")'], "resources": ["@x"], "max_consumption": 0.5, "expires_after": 0.001}
    learner = remote.create_learner(name, **options)
    observed, cancelled, *_ = learner.decide_batch(2500)
    time.sleep(0.002)
    learner.observe(observed, -2.5, 0.1)
    learner.cancel(cancelled)
    assert learner.export(tmp_path / "log.csv") == range(1, 2501)
    logged = rows(tmp_path / "log.csv")
    assert [int(row["id"]) for row in logged] == list(range(1, 2501))
    assert [(row["status"], row["reward"], row["used_@x"], bool(row["settled_at"])) for row in logged[:3]] == [
        ("observed", "-2.5", "0.1", True),
        ("cancelled", "", "", True),
        ("expired", "", "0.5", False),
    ]
    assert sum(float(row["used_@x"] or 0) for row in logged) == pytest.approx(learner.state().spent[0])
    assert logged[0]["arm_name"] == "'" + options["arms"][0]
    assert datetime.fromisoformat(logged[0]["decided_at"]) < datetime.fromisoformat(logged[0]["settled_at"])


def test_a_single_players_log_has_the_chance_and_the_cost_of_each_action(client, name, tmp_path):
    learner = client.create_online_learner(name, 4)
    decision, _ = learner.decide_batch(2)
    learner.observe(decision, costs := [0.1, 0.2, 0.3, 0.4])
    learner.export(tmp_path / "log.csv")
    assert [(row["probability"], row["status"], row["cost"]) for row in rows(tmp_path / "log.csv")] == [
        ("0.25", "observed", str(costs[decision.action])),
        ("0.25", "pending", ""),
    ]


def test_a_backup_serves_as_the_store_did(remote, name, tmp_path):
    learner = remote.create_learner(name, **EAGER)
    decision, state = learner.decide(request_id=name), learner.state()
    remote.backup(tmp_path / "hannan.db")
    learner.decide()

    async def use(client):
        copy = await client.learner(name)
        assert await copy.decide(request_id=name) == decision
        assert_same(await copy.state(), state)
        with pytest.raises(InvalidInput, match="in use"):
            await client.backup(tmp_path / "hannan.db")

    served(tmp_path, use, store=None)


def test_no_id_is_given_out_again_after_a_restore(client, name, tmp_path):
    learner = client.create_learner(name, **EAGER)
    kept = learner.decide_batch(3)[-1]
    client.backup(tmp_path / "monday.db")
    lost, later = learner.decide(), client.create_learner(f"{name}-later", **EAGER).decide()
    maintenance.restore(str(tmp_path / "monday.db"), place_of(tmp_path))

    async def use(client):
        restored, again = await client.learner(name), await client.create_learner(f"{name}-later", **EAGER)
        for learner, old in ((restored, lost), (again, later)):
            new = await learner.decide()
            assert old.id < new.id < 10**15
            with pytest.raises(InvalidInput, match="deleted or restored"):
                await learner.observe(old.id, 1, [1])
            assert (await learner.observe(new.id, 1, [1])).counted
        assert (await restored.observe(kept, 1, [1])).counted
        assert await restored.export(tmp_path / "log.csv") == [2, 3, new.id]

    served(tmp_path, use, keep_decisions=3)


def test_a_log_that_is_being_cut_down_keeps_each_decision_with_its_outcome(tmp_path, monkeypatch):
    async def fill(client):
        learner = await client.create_online_learner("it", 2)
        await learner.observe_batch([(it, [0, 1]) for it in (await learner.decide_batch(12))[6:]])

    async def cut(client):
        await (learner := await client.learner("it")).decide()
        await learner.export(tmp_path / "log.csv")

    served(tmp_path, fill)
    monkeypatch.setattr("hannan.server.store.learners.DROP_ROWS", 2)
    served(tmp_path, cut, keep_decisions=1)
    assert [row["status"] for row in rows(tmp_path / "log.csv")][-7:-1] == ["observed"] * 6


def test_a_list_shows_the_period_that_has_begun(client, name):
    learner = client.create_learner(name, **EAGER | {"horizon": None, "period": 0.05})
    learner.observe(learner.decide(), 1, [1])
    time.sleep(0.05)
    assert [it.spent[0] for it in client.learners() if it.name == name] == [0]


def test_a_failed_download_leaves_the_old_file(server, tmp_path):
    (tmp_path / "kept").write_text("before")
    with Client(server.address) as client:
        learner = client.create_online_learner("fleeting", 2)
        client.delete_learner("fleeting")
        with pytest.raises(NotFound):
            learner.save(tmp_path / "kept")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


def test_a_server_that_is_gone_is_reported_once_the_timeout_is_spent(tmp_path):
    async def main():
        async with running(Settings("127.0.0.1:0", tmp_path, warm=False)) as address:
            client = AsyncClient(address)
            learner = await client.create_online_learner("it", 2)
        async with client:
            with pytest.raises(Unavailable, match="cannot reach"):
                await learner.decide(timeout=0.3)

    asyncio.run(main())


def test_the_store_does_not_grow_past_its_limits_and_a_deletion_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("hannan.server.store.learners.DROP_ROWS", 7)
    tables = "SELECT (SELECT count(*) FROM decisions), (SELECT count(*) FROM outcomes), (SELECT count(*) FROM dockets)"

    async def use(client):
        learner = await client.create_learner("it", **EAGER)
        first = await learner.decide()
        for _ in range(5):
            await learner.observe_batch([(it, 1, [1]) for it in await learner.decide_batch(100)])
        assert query(tmp_path, tables) == [(50, 50, 1)]
        assert await learner.export(tmp_path / "log.csv") == range(452, 502)
        assert (await learner.observe(first, 1, [1])).counted  # the ledger never needs the log
        assert (await learner.state()).spent[0] == 501
        await client.delete_learner("it")
        await swept(client)

    async def swept(_):
        await asyncio.to_thread(eventually, lambda: query(tmp_path, tables) == [(0, 0, 0)])

    served(tmp_path, use, keep_decisions=50)

    def leave_rows(database):  # as a crash in mid-sweep does
        DECISIONS.put(database, [(1, 1, 1, 0, None, 0, None, None, None)])
        DELETED_LEARNERS.put(database, [(1,)])

    with_store(tmp_path, lambda store: store.run(leave_rows))
    served(tmp_path, swept)


def test_a_large_learner_takes_smaller_batches(client, name):
    learner = client.create_learner(name, **EAGER | {"arms": 100_000})
    with pytest.raises(TooLarge, match="limit is 500 for this learner"):
        learner.decide_batch(501)
    with pytest.raises(TooLarge, match="limit is 500 for this learner"):
        learner.observe_batch([(1, 1, [1])] * 501)
    assert len(learner.decide_batch(3)) == learner.state().rounds
    client.delete_learner(name)


def test_a_learner_is_created_while_another_rule_compiles(tmp_path, monkeypatch):
    began, done = threading.Event(), threading.Event()

    async def use(client):
        await client.create_learner("first", **EAGER)
        monkeypatch.setattr(kinds, "warm", lambda *_: (began.set(), done.wait(60)))
        slow = asyncio.create_task(client.create_online_learner("slow", 2))
        await asyncio.to_thread(began.wait, 60)
        try:
            await client.create_learner("second", **EAGER, timeout=20)
        finally:
            done.set()
            await slow

    served(tmp_path, use)


def test_learners_that_memory_has_no_room_for_go_on_from_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MEMORY_BYTES", 1)
    monkeypatch.setattr(stored, "MAX_PENDING", 30)

    async def use(client):
        pairs = [
            (await client.create_learner(str(n), 5, [50], 100, 1, 1, n), bwk.Learner(5, [50], 100, 1, 1, n))
            for n in range(3)
        ]
        for _ in range(10):
            made = await asyncio.gather(*(kept.decide_batch(3) for kept, _ in pairs))
            assert made == [twin.decide_batch(3) for _, twin in pairs]
        with pytest.raises(TooLarge, match="pending, and the limit is 30"):
            await pairs[0][0].decide_batch(30)

    served(tmp_path, use)


def test_a_damaged_learner_fails_alone_and_can_be_deleted(tmp_path):
    async def create(client):
        for name in ("damaged", "whole"):
            await client.create_learner(name, **EAGER)

    async def use(client):
        with pytest.raises(HannanError, match="stored learner 'damaged' cannot be opened"):
            await client.learner("damaged")
        assert (await (await client.learner("whole")).decide()).id == 1
        await client.delete_learner("damaged")

    served(tmp_path, create)
    query(tmp_path, "UPDATE learner_memory SET memory = substr(memory, 1, 99) WHERE learner = 1")
    served(tmp_path, use)


@pytest.mark.slow
def test_the_example_sells_out_its_stock(server, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "pricing_service.py")["main"](server.address)
    assert "Sold 250 of 250 items" in capsys.readouterr().out


def test_a_batch_within_its_limit_fits_any_limit_on_a_message(tmp_path):
    async def use(client):
        learner = await client.create_online_learner("wide", 3000)
        outcomes = [(it, [0.5] * 3000) for it in await learner.decide_batch(100)]
        for _ in range(2):
            assert await learner.observe_batch(outcomes, request_id="it") == [bwk.Receipt(counted=True)] * 100
        assert (await learner.state()).rounds == 100

    served(tmp_path, use, max_message_bytes=2**21)


def test_metrics_show_what_a_learner_earns_refuses_and_lets_expire():
    with logged_server(insecure=True) as server, Client(server.address) as client:
        options = {"arms": 1, "budgets": [3], "horizon": 3, "max_consumption": [1], "policy": "primal-dual"}
        learner = client.create_learner("it", **options, expires_after=0.001)
        made = learner.decide_batch(5)
        time.sleep(0.002)
        learner.observe(made[0], 2.5, [1])
        metrics = server.metrics()
    assert [metrics[f"hannan_learner_{it}", ("it",)] for it in ("reward", "pulls_total", "expiries_total")] == [
        2.5,
        3,
        3,
    ]
    assert [metrics["hannan_learner_refusals_total", ("it", it)] for it in ("horizon_reached", "skip")] == [2, 0]
