import asyncio
import contextlib
import sqlite3
import threading

import pytest
from google.protobuf.wrappers_pb2 import Int64Value

from hannan.errors import InvalidInput, Unavailable
from hannan.server.store import execute_rows
from hannan.server.store.replies import Replies
from hannan.server.store.sqlite import schema
from hannan.server.store.sqlite.commits import SqliteStore
from hannan.server.store.sqlite.folder import DATABASE


def with_store(folder, use):
    async def main():
        async with contextlib.aclosing(SqliteStore(folder)) as store:
            await store.run(lambda database: database.execute("CREATE TABLE IF NOT EXISTS notes (note)") and None)
            return await use(store)

    return asyncio.run(main())


def add(note):
    return lambda database: database.execute("INSERT INTO notes VALUES (?)", (note,)).rowcount


def notes(store):
    return store.run(lambda database: [note for (note,) in database.execute("SELECT note FROM notes")])


async def as_one_group(store, *works):
    held = threading.Event()
    futures = [store.run(lambda _: held.wait()), *map(store.run, works)]
    held.set()
    return (await asyncio.gather(*futures, return_exceptions=True))[1:]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_waiting_work_shares_a_synced_commit(tmp_path, monkeypatch):
    monkeypatch.setattr("hannan.server.store.sqlite.commits.GROUP_SECONDS", 60)

    async def use(store):
        statements = []
        assert await store.run(lambda database: database.execute("PRAGMA synchronous").fetchone()) == (2,)
        await store.run(lambda database: database.set_trace_callback(statements.append))
        statements.clear()
        assert await as_one_group(store, *map(add, range(50))) == [1] * 50
        assert statements.count("COMMIT") == 1

    with_store(tmp_path, use)
    assert with_store(tmp_path, notes) == list(range(50))


@pytest.mark.parametrize("error", [InvalidInput("x", "is bad"), ZeroDivisionError()])
def test_work_that_raises_loses_its_own_changes_and_no_others(tmp_path, error):
    def fail(database):
        add("lost")(database)
        raise error

    assert with_store(tmp_path, lambda store: as_one_group(store, add(1), fail, add(2))) == [1, error, 1]
    assert with_store(tmp_path, notes) == [1, 2]


def test_a_full_database_fails_only_what_does_not_fit(tmp_path):
    async def use(store):
        await store.run(lambda database: database.execute("PRAGMA max_page_count = 100").fetchone())
        small, large, read = await as_one_group(store, add(1), add(bytes(10**6)), lambda _: "read")
        assert (small, type(large), read) == (1, Unavailable, "read")
        assert "full" in str(large)
        return await notes(store)

    assert with_store(tmp_path, use) == [1]


@pytest.mark.parametrize("count", [0, 1, 7, 1300])
def test_many_rows_go_in_once_each(tmp_path, count):
    async def use(store):
        await store.run(lambda db: execute_rows(db, "INSERT INTO notes VALUES {}", [(n,) for n in range(count)]))
        return await notes(store)

    assert with_store(tmp_path, use) == list(range(count))


def test_a_reply_is_repeated_until_the_limit_drops_it(tmp_path):
    async def use(store):
        replies = Replies(store, most_bytes=5000)

        def ask(request_id, content, reply):
            return lambda database: replies.once(database, request_id, Int64Value(value=content), lambda: reply)

        first, again, other = await as_one_group(store, ask("a", 1, b"1"), ask("a", 1, b"2"), ask("a", 2, b"3"))
        assert (first, again, await store.run(ask("a", 1, b"4"))) == (b"1", b"1", b"1")
        assert "other content" in str(other)
        for number in range(10):
            await store.run(ask(str(number), 1, bytes(1000)))
        assert await store.run(ask("9", 1, b"5")) == bytes(1000)
        assert await store.run(ask("a", 1, b"6")) == b"6"

    with_store(tmp_path, use)


def test_a_folder_serves_one_store_at_a_time(tmp_path):
    async def use(store):
        with pytest.raises(Unavailable, match="another server is using"):
            SqliteStore(tmp_path)
        return await store.run(add(1))

    assert with_store(tmp_path, use) == with_store(tmp_path, use) == 1


@pytest.mark.parametrize(
    ("pragma", "cause"), [("user_version = 99", "format 99, from a later"), ("application_id = 7", "another program")]
)
def test_a_newer_or_foreign_database_is_refused_untouched(tmp_path, pragma, cause):
    with_store(tmp_path, notes)
    with contextlib.closing(sqlite3.connect(tmp_path / DATABASE)) as database:
        database.execute(f"PRAGMA {pragma}")
    before = files(tmp_path)
    with pytest.raises(Unavailable, match=cause):
        with_store(tmp_path, notes)
    assert files(tmp_path) == before


def test_what_is_no_store_is_refused_by_name(tmp_path):
    (tmp_path / DATABASE).write_text("a shopping list " * 100)
    with pytest.raises(Unavailable, match="not a database"):
        with_store(tmp_path, notes)
    with pytest.raises(InvalidInput, match="must be a folder"):
        with_store(tmp_path / DATABASE, notes)


def test_an_upgrade_happens_whole_or_not_at_all(tmp_path, monkeypatch):
    with_store(tmp_path, lambda store: store.run(add(1)))
    steps = schema.STEPS
    monkeypatch.setattr(schema, "STEPS", (*steps, "UPDATE notes SET note = note + 1;", "NOT SQL;"))
    with pytest.raises(Unavailable):
        with_store(tmp_path, notes)
    monkeypatch.setattr(schema, "STEPS", (*steps, "UPDATE notes SET note = note + 1;"))
    assert with_store(tmp_path, notes) == with_store(tmp_path, notes) == [2]


def test_a_backup_is_a_store_as_of_its_start(tmp_path):
    async def use(store):
        await store.run(add(bytes(3 * 2**20)))
        (tmp_path / "copy").mkdir()
        with (tmp_path / "copy" / DATABASE).open("wb") as file:
            async for chunk in store.backup():
                file.write(chunk)
                await store.run(add("later"))

    with_store(tmp_path / "data", use)
    assert with_store(tmp_path / "copy", notes) == [bytes(3 * 2**20)]
    assert not list((tmp_path / "data").rglob(f"*/**/{DATABASE}"))
