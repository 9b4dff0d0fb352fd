"""What every kind of store promises."""

import asyncio
import contextlib
import threading

import pytest
from google.protobuf.wrappers_pb2 import Int64Value

from hannan.errors import InvalidInput, Unavailable
from hannan.server import Settings
from hannan.server.store import failure, places
from hannan.server.store.commits import Store
from hannan.server.store.replies import Replies
from hannan.server.store.tables import COUNTERS, DECISIONS, MEMORY
from tests.store.postgres import store_for


def with_store(folder, use):
    async def main():
        async with contextlib.aclosing(Store(places.serving(Settings(data=folder, store=store_for(folder))))) as store:
            return await use(store)

    return asyncio.run(main())


def add(key, content=b""):
    return lambda database: MEMORY.put(database, [(key, content)]) or 1


def notes(store):
    return store.run(lambda database: [key for key, _ in MEMORY.select(database, "TRUE ORDER BY learner")])


async def as_one_group(store, *works):
    held = threading.Event()
    futures = [store.run(lambda _: held.wait()), *(it if asyncio.isfuture(it) else store.run(it) for it in works)]
    held.set()
    return (await asyncio.gather(*futures, return_exceptions=True))[1:]


@pytest.fixture(autouse=True)
def _groups_stay_open(monkeypatch):
    monkeypatch.setattr("hannan.server.store.commits.GROUP_SECONDS", 60)


@pytest.mark.postgres
def test_a_store_that_takes_no_writes_is_not_back_until_it_does(tmp_path):
    async def use(store):
        with pytest.raises(Unavailable, match="read-only"):
            await store.run(lambda database: (database.execute("SET TRANSACTION READ ONLY"), add(1)(database)))
        assert (await notes(store), store.is_reachable) == ([], False)
        assert (await store.run(add(1)), store.is_reachable) == (1, True)

    with_store(tmp_path, use)


def test_waiting_work_shares_a_commit(tmp_path):
    async def use(store):
        commits, commit = [], store._database.commit
        store._database.commit = lambda: commits.append(commit())
        assert await as_one_group(store, *map(add, range(50))) == [1] * 50
        assert len(commits) == 1

    with_store(tmp_path, use)
    assert with_store(tmp_path, notes) == list(range(50))


@pytest.mark.parametrize("error", [InvalidInput("x", "is bad"), ZeroDivisionError()])
def test_work_that_raises_loses_its_own_changes_and_no_others(tmp_path, error):
    def fail(database):
        add(3)(database)
        raise error

    assert with_store(tmp_path, lambda store: as_one_group(store, add(1), fail, add(2))) == [1, error, 1]
    assert with_store(tmp_path, notes) == [1, 2]


def test_work_whose_commit_may_have_happened_is_not_run_again(tmp_path):
    async def use(store):
        runs, database = [], store._database
        commit = database.commit
        database.commit = lambda: (commit(), 1 / 0)
        database.explain = lambda _, was_committing: failure("no word", was_committing)
        errors = await as_one_group(store, add(1), runs.append)
        assert [(type(it), it.in_doubt, "no effect" in str(it)) for it in errors] == [(Unavailable, True, False)] * 2
        assert len(runs) == 1

    with_store(tmp_path, use)
    assert with_store(tmp_path, notes) == [1]


def test_rows_come_back_as_they_were_written_and_texts_in_the_order_of_their_bytes(tmp_path):
    texts = ["", "\0", "\0a", "\1", "\1\1", "\2", "?", "B", "a", "a%s", "é", "😀"]
    chances = [None, 0, -0.0, 1, 0.1, 5e-324, 1.7e308, float("inf")]
    rows = [(1, n, 2**53, 0, chances[n % 8], 1.8e9 + n / 7, None, texts[n % 12], None) for n in range(5100)]

    def work(database):
        DECISIONS.put(database, rows)
        COUNTERS.put(database, [(text, 1) for text in reversed(texts)])
        assert [row for page in DECISIONS.pages(database, 1) for row in page] == rows
        assert sorted(DECISIONS.select_among(database, "learner = 1 AND decision IN", range(2000))) == rows[:2000]
        assert [name for page in COUNTERS.pages(database) for name, _ in page] == texts

    with_store(tmp_path, lambda store: store.run(work))


def test_a_reply_is_repeated_until_the_limit_drops_it(tmp_path):
    async def use(store):
        replies = Replies(store, most_bytes=5000)

        def ask(request_id, content, reply):
            return replies.once(request_id, Int64Value(value=content), lambda _: reply)

        first, again, other = await as_one_group(store, ask("a", 1, b"1"), ask("a", 1, b"2"), ask("a", 2, b"3"))
        assert (first, again, await ask("a", 1, b"4")) == (b"1", b"1", b"1")
        assert "other content" in str(other)
        for number in range(10):
            await ask(str(number), 1, bytes(1000))
        assert await ask("9", 1, b"5") == bytes(1000)
        assert await ask("a", 1, b"6") == b"6"

    with_store(tmp_path, use)


def test_a_backup_is_a_store_as_of_its_start(tmp_path):
    async def use(store):
        await store.run(add(1, bytes(3 * 2**20)))
        with (tmp_path / "copy.db").open("wb") as file:
            async for chunk in store.backup():
                file.write(chunk)
                await store.run(add(2))

    with_store(tmp_path / "data", use)
    with places.reading(str(tmp_path / "copy.db"), alone=True) as copy:
        assert MEMORY.select(copy, "TRUE") == [(1, bytes(3 * 2**20))]
    assert not list((tmp_path / "data").glob("*/*"))
