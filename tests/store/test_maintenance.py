"""Damage, backups, and the commands that restore, copy and check a store, on either kind."""

import contextlib
import json
import shutil
import sqlite3

import pytest

from hannan.client import Client
from hannan.errors import InvalidInput, StoreDamaged
from hannan.server import Settings, maintenance
from hannan.server.store import places
from tests.cli.conftest import Hannan
from tests.live.test_service import served
from tests.service.samples import CHICKEN, FOREVER
from tests.service.servers import logged_server, server_process
from tests.store import sample
from tests.store.postgres import place_of, query
from tests.store.test_formats import holds

SHOP = {"arms": 1, "budgets": [1000], "horizon": 10**6, "max_consumption": [851], "policy": "primal-dual"}


def test_a_released_store_goes_to_the_other_kind_and_back_whole(tmp_path):
    (old := tmp_path / "old").mkdir()
    shutil.copy(sample.FORMATS / "1" / "hannan.db", old)
    expected, middle = json.loads((sample.FORMATS / "1" / "contents.json").read_text()), tmp_path / "middle"
    counts = {"learners": len(expected["learners"]), "jobs": 1, "replaced": None}
    assert Hannan().json("store", "copy", str(old), place_of(middle)) == counts
    assert (old / "hannan.db").read_bytes() == (sample.FORMATS / "1" / "hannan.db").read_bytes()
    assert "has a store already" in Hannan()("store", "copy", str(old), place_of(middle), code=2).stderr
    with server_process(data=str(middle), **sample.FOR_GOOD) as server, Client(server.address) as client:
        assert holds(sample.contents(client), expected)
        client.learner("ucb").top_up([1, 0.1], request_id="ucb-top-up")  # which it had already
        client.create_online_learner("new", 2).decide()
        expected = sample.contents(client)
        assert "stop" in Hannan()("store", "copy", place_of(middle), str(tmp_path / "early"), code=1).stderr
        assert "no damage" in Hannan()("store", "check", place_of(middle)).stdout
        server.terminate()
        server.wait()
    assert "is now in" in Hannan()("store", "copy", place_of(middle), str(old), "--replace").stdout
    with server_process(data=str(old), store=None, **sample.FOR_GOOD) as server, Client(server.address) as client:
        assert sample.contents(client) == expected
        assert client.learner("ucb").state().budgets.tolist() == [31, 2.6]


def test_after_a_restore_no_id_is_given_again_and_a_bad_backup_changes_nothing(tmp_path):
    data, backup, ids = tmp_path / "data", tmp_path / "monday.db", []

    async def before(client):
        await (await client.create_online_learner("kept", 2)).decide()
        await client.create_learner("s3cret", **SHOP | {"arms": ["s3cret arm"], "resources": ["s3cret stock"]})
        await client.delete_learner("s3cret")
        await client.backup(backup)
        await after(client)

    async def after(client):
        assert [(it.name, it.pending) for it in await client.learners()] == [("kept", 1)]
        for learner in (await client.learner("kept"), await client.create_online_learner("later", 2)):
            ids.extend((learner.name, it.id) for it in await learner.decide_batch(3))
        if len(ids) > 6:
            with pytest.raises(InvalidInput, match="lost when"):
                await (await client.learner("kept")).observe(ids[0][1], [0, 1])

    served(data, before)
    assert b"s3cret" not in backup.read_bytes()
    (tmp_path / "bad.db").write_bytes(backup.read_bytes().replace(b'"granted": 1', b'"granted": 7'))
    for line in (["restore", str(tmp_path / "bad.db"), place_of(data)], ["check", str(tmp_path / "bad.db")]):
        said = Hannan()("store", *line, code=1).stderr
        assert ("the backup is damaged" in said, "store restore" in said) == (True, False)
    assert Hannan().json("store", "check", place_of(data))["learners"] == 2
    for _ in range(2):
        assert "Restored 1 learner and 0 jobs" in Hannan()("store", "restore", str(backup), place_of(data)).stdout
        served(data, after)
    assert len(set(ids)) == len(ids) == 18


@pytest.mark.sqlite
def test_no_download_replaces_a_database_that_is_in_use(tmp_path):
    with server_process(data=str(tmp_path)) as server, Client(server.address) as client:
        learner = client.create_online_learner("it", 2)
        for download in (client.backup, learner.save, learner.export):
            pytest.raises(InvalidInput, download, tmp_path / "hannan.db").match("in use")


def test_a_changed_row_is_named_and_costs_nothing_else(tmp_path):
    async def fill(client):
        for name in ("digit", "log", "whole"):
            learner = await client.create_learner(name, **SHOP)
            await learner.observe(await learner.decide(), 1, [851], request_id=name)
        return [(await client.jobs.wait(await client.jobs.submit("solve", CHICKEN))).name for _ in range(3)]

    row, part, whole = served(tmp_path, fill)
    query(tmp_path, "UPDATE learners SET accounts = replace(accounts, '851', '151') WHERE name = 'digit'")
    query(tmp_path, "UPDATE outcomes SET value = 2 WHERE learner = 2")
    query(tmp_path, "UPDATE replies SET reply = substr(reply, 2) WHERE request_id = 'log'")
    query(tmp_path, "UPDATE jobs SET crashes = 2 WHERE number = 1")
    query(tmp_path, "UPDATE job_parts SET content = substr(content, 2) WHERE job = 2")
    assert "does not match its checksum" in Hannan()("store", "check", place_of(tmp_path), code=1).stderr
    with logged_server(data=str(tmp_path), insecure=True) as server, Client(server.address) as client:
        for call, cause in (
            (lambda: client.learner("digit"), "'digit' cannot be opened"),
            (client.learners, "'digit'"),
            (lambda: client.learner("log").export(tmp_path / "log.csv"), "outcomes with learner 2, decision 1"),
            (lambda: client.learner("log").observe(1, 1, [851], request_id="log"), "request id 'log'"),
            (lambda: client.jobs.collect(row), row),
            (lambda: client.jobs.collect(part), "job_parts with job 2"),
        ):
            with pytest.raises(StoreDamaged, match=cause):
                call()
        metrics = server.metrics()
        assert (metrics["hannan_learner_damaged", ("digit",)], metrics["hannan_learner_spent", ("log", "1")]) == (
            1,
            851,
        )
        assert client.jobs.collect(whole).status == "converged"
        client.delete_learner("digit")
        assert [it.spent[0] for it in client.learners()] == [851, 851]


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        ("learners WHERE name = 'ucb'", "learners has no row with learner"),
        ("counters WHERE name = 'learners'", "count of learners"),
        ("counters WHERE name = 'jobs'", "count of jobs"),
    ],
)
def test_a_lost_row_is_not_taken_for_one_that_never_was(tmp_path, loss, cause):
    maintenance.restore(str(sample.FORMATS / "1" / "hannan.db"), place_of(tmp_path))
    query(tmp_path, f"DELETE FROM {loss}")
    assert cause in Hannan()("store", "check", place_of(tmp_path), code=1).stderr
    with pytest.raises(StoreDamaged, match=cause):
        served(tmp_path, lambda client: client.learners())


@pytest.mark.parametrize("table", ["learner_memory", "learner_resources", "job_parts"])
def test_a_backup_that_has_lost_rows_is_not_restored(tmp_path, table):
    maintenance.restore(str(sample.FORMATS / "1" / "hannan.db"), str(tmp_path / "lossy"))
    with contextlib.closing(sqlite3.connect(backup := tmp_path / "lossy" / "hannan.db", isolation_level=None)) as lossy:
        lossy.execute(f"DELETE FROM {table}")
    pytest.raises(StoreDamaged, maintenance.check, str(backup)).match(table)
    pytest.raises(StoreDamaged, maintenance.restore, str(backup), place_of(tmp_path)).match(table)


@pytest.mark.parametrize("role", ["task", "answer"])
def test_a_job_that_has_lost_a_part_says_so(tmp_path, role):
    async def submit(client):
        job = await client.jobs.submit("solve", CHICKEN, **FOREVER if role == "task" else {})
        return job if role == "task" else await client.jobs.wait(job)

    job = served(tmp_path, submit)
    query(tmp_path, f"DELETE FROM job_parts WHERE role = '{role}'")
    with pytest.raises(StoreDamaged, match=job.name):
        served(tmp_path, lambda client: client.jobs.collect(job))


@pytest.mark.parametrize(
    "address", ["postgresql://u:s3cret@127.0.0.1:1/d", "postgresql:/u:s3cret@127.0.0.1:1/d", "port=1 dbname=s3cret"]
)
def test_an_address_is_not_taken_for_a_data_folder(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput, match="goes in store=…") as caught:
        Settings(data=address)
    assert "s3cret" not in str(caught.value)
    if "://" not in address:
        pytest.raises(InvalidInput, maintenance.restore, str(sample.FORMATS / "1" / "hannan.db"), address)


@pytest.mark.parametrize(
    "address",
    [
        "postgres:/u:s3cret@h://",
        "postgresql://u:s3cret@x@127.0.0.1:1/d",
        "postgresql://u:s3cret%@127.0.0.1:1/d",
        "postgresql://127.0.0.1:s3cret/d",
    ],
)
def test_a_bad_address_is_refused_without_its_password(address, tmp_path):
    with pytest.raises(InvalidInput, match="postgresql://") as caught:
        places.serving(Settings(data=tmp_path, store=address))
    assert "s3cret" not in str(caught.value) + Hannan()("store", "check", address, code=2).stderr
