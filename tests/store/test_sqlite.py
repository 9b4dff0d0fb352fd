"""What only a data folder has: its lock, its files' modes, and the ways in which they are damaged."""

import contextlib
import random
import shutil
import sqlite3
import stat

import pytest

from hannan.errors import InvalidInput, StoreDamaged, Unavailable
from hannan.server import maintenance
from hannan.server.store import tables
from hannan.server.store.sqlite import schema
from hannan.server.store.sqlite.folder import DATABASE, Folder, reading
from tests.store.postgres import query
from tests.store.sample import FORMATS
from tests.store.test_store import add, as_one_group, notes, with_store

pytestmark = pytest.mark.sqlite

SAMPLE = FORMATS / str(len(schema.STEPS)) / DATABASE


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if "-shm" not in path.name}


@pytest.fixture
def crashed(tmp_path):
    """A folder as a kill leaves it, with its latest commits in the log."""

    async def use(store):
        for key in range(5):
            await store.run(add(key))
        return shutil.copytree(tmp_path / "live", tmp_path / "crashed")

    return with_store(tmp_path / "live", use)


def test_commits_are_synced_and_files_are_private(tmp_path):
    async def use(store):
        await store.run(add(99))
        assert await store.run(lambda database: database.execute("PRAGMA synchronous")) == [(2,)]
        assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}

    (folder := tmp_path / "released").mkdir()
    shutil.copyfile(FORMATS / "1" / DATABASE, folder / DATABASE)
    with_store(folder, use)
    with_store(folder := tmp_path / "new", use)


def test_a_full_database_fails_only_what_does_not_fit(tmp_path):
    async def use(store):
        await store.run(lambda database: database.execute("PRAGMA max_page_count = 100"))
        small, large, read = await as_one_group(store, add(1), add(2, bytes(10**6)), lambda _: "read")
        assert (small, type(large), read) == (1, Unavailable, "read")
        assert "no effect: database or disk is full" in str(large)
        return await notes(store)

    assert with_store(tmp_path, use) == [1]


def test_a_commit_that_was_written_but_not_synced_is_in_doubt(tmp_path):
    (error := sqlite3.OperationalError("disk I/O error")).sqlite_errorcode = sqlite3.SQLITE_IOERR_FSYNC
    with contextlib.closing(Folder(tmp_path)) as database:
        assert "may have taken effect" in str(database.explain(error, was_committing=True))
        assert "no effect" in str(database.explain(error, was_committing=False))


def test_a_folder_serves_one_store_at_a_time(tmp_path):
    async def use(store):
        with pytest.raises(Unavailable, match="another server is using"):
            Folder(tmp_path)
        return await store.run(add(1))

    assert with_store(tmp_path, use) == with_store(tmp_path, use) == 1
    with pytest.raises(InvalidInput, match="must be a folder"):
        Folder(tmp_path / DATABASE)


@pytest.mark.parametrize(
    ("pragma", "cause"), [("user_version = 99", "format 99, from a later"), ("application_id = 7", "another program")]
)
def test_a_newer_or_foreign_database_is_refused_untouched(tmp_path, pragma, cause):
    with_store(tmp_path, notes)
    query(tmp_path, f"PRAGMA {pragma}")
    before = files(tmp_path)
    with pytest.raises(Unavailable, match=cause):
        with_store(tmp_path, notes)
    assert files(tmp_path) == before


def test_an_upgrade_happens_whole_or_not_at_all(tmp_path, monkeypatch):
    with_store(tmp_path, notes)
    steps, step = schema.STEPS, "CREATE TABLE later (it);"
    monkeypatch.setattr(schema, "STEPS", (*steps, step, "NOT SQL;"))
    pytest.raises(Unavailable, Folder, tmp_path)
    monkeypatch.setattr(schema, "STEPS", (*steps, step))
    assert with_store(tmp_path, notes) == with_store(tmp_path, notes) == query(tmp_path, "SELECT * FROM later") == []


def test_an_upgrade_erases_the_names_that_replies_kept(tmp_path):
    shutil.copy(FORMATS / "1" / DATABASE, tmp_path)
    named = "SELECT count(*), sum(instr(reply, CAST('postage' AS BLOB)) > 0), sum(length(reply) > 0) FROM replies"
    ((count, names, replies),) = query(tmp_path, named)
    Folder(tmp_path).close()
    assert query(tmp_path, named) == [(count, 0, replies - len(query(tmp_path, "SELECT name FROM learners")))]
    assert names


@pytest.mark.parametrize(
    ("name", "harm", "cause"),
    [
        (DATABASE, lambda data: b"", "is empty"),
        (DATABASE, lambda data: None, "is missing"),
        (DATABASE, lambda data: b"a shopping list " * 100, "not a database"),
        (DATABASE, lambda data: data[:5000], "cannot be read"),
        (DATABASE, lambda data: SAMPLE.read_bytes(), "belongs to the database that it replaced"),
        (f"{DATABASE}-wal", lambda data: None, "lacks its latest 5 commits"),
        (f"{DATABASE}-wal", lambda data: data[:-9] + b"different", "lacks its latest 1 commits"),
    ],
)
def test_a_harmed_folder_is_named_and_left_as_it_is_until_it_is_restored(crashed, name, harm, cause):
    harmed = harm((crashed / name).read_bytes())
    (crashed / name).unlink() if harmed is None else (crashed / name).write_bytes(harmed)
    before = files(crashed)
    with pytest.raises(StoreDamaged, match=cause):
        Folder(crashed)
    assert files(crashed) == before
    restored = maintenance.restore(str(SAMPLE), str(crashed))
    assert files(crashed / restored.replaced) == {name: data for name, data in before.items() if "lock" not in name}
    Folder(crashed).close()
    assert maintenance.check(str(crashed))[:2] == restored[:2]


def test_no_changed_byte_is_read_as_other_data(tmp_path):
    def rows(path):
        with reading(path, alone=False) as database:
            tables.copy(database, None)
            return [row for table in tables.TABLES for page in table.pages(database) for row in page]

    data, whole, draws, noticed = SAMPLE.read_bytes(), rows(SAMPLE), random.Random(0), 0
    for place in draws.sample([place for place, byte in enumerate(data) if byte], 150):
        (tmp_path / DATABASE).write_bytes(
            data[:place] + bytes([data[place] ^ 1 << draws.randrange(8)]) + data[place + 1 :]
        )
        try:
            assert rows(tmp_path / DATABASE) == whole, place
        except StoreDamaged:
            noticed += 1
    assert noticed > 100
