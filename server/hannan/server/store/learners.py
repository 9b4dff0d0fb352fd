"""The learners' rows: each one's parts, its open decisions, and its log. Everything here is work for the store."""

import hashlib
import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from hannan.errors import NotFound
from hannan.model.validate import MAX_COUNT
from hannan.server.store import Database, Row, damage, tables
from hannan.server.store.tables import (
    ADDED_REWARDS,
    DECISIONS,
    DELETED_LEARNERS,
    DOCKETS,
    LEARNERS,
    MEMORY,
    OUTCOMES,
    PAGES,
    REQUESTS,
    RESOURCES,
    REVISIONS,
    REWARD_BLOCKS,
    SETTINGS,
    USED_IDS,
    Table,
)

DROP_ROWS = 5000  # of a table in one go, so that other work does not wait long
KEPT_REVISIONS = 2000  # a replica that is further behind reads the whole learner again

_LOG = DECISIONS, OUTCOMES, ADDED_REWARDS
_BULKY = REWARD_BLOCKS, PAGES, REQUESTS
_EVERY_NAME = b""
_ID_EPOCH = 1_700_000_000  # ids from the clock then have at most 15 digits, which a spreadsheet keeps, until 2055

Rows = Sequence[Sequence[Any]]


class Head(NamedTuple):
    """A learner's own row. Its `revision` rises with each commit that changes the learner."""

    key: int
    name: str
    kind: str
    rule: str
    created: float
    due: float | None
    accounts: str
    revision: int


def key_of(database: Database, name: str) -> int | None:
    return next((key for (key,) in database.execute("SELECT learner FROM learners WHERE name = ?", (name,))), None)


def insert(database: Database, head: Head, resources: str, settings: bytes) -> int:
    """It gets a new key, whatever `head` has, which is returned. Its memory is yet to be written."""
    update(database, head := head._replace(key=tables.next_number(database, "learners")))
    update_settings(database, head.key, settings)
    RESOURCES.put(database, [(head.key, resources)])
    return head.key


def head_of(database: Database, name: str) -> Head:
    for row in LEARNERS.select(database, "name = ?", name):
        return Head(*row)
    raise _missing(name)


def settings(database: Database, key: int) -> bytes:
    return bytes(_only(database, SETTINGS, key)[1])


def memory(database: Database, key: int) -> bytes:
    return bytes(_only(database, MEMORY, key)[1])


def pages(database: Database, key: int, among: Collection[int] | None) -> list[tuple[int, bytes]]:
    return [(number, content) for _, number, content in _some(database, PAGES, key, among)]


def requests(database: Database, key: int, after: int = 0) -> list[bytes]:
    """In order, the runs of features that have any decision after this one."""
    found = REQUESTS.select(database, "learner = ? AND decision > ? ORDER BY decision", key, after)
    return [content for _, _, content in found]


def entries(database: Database, key: int, among: Collection[int] | None = None) -> tuple[list[bytes], list[bytes]]:
    """The decisions that are pending, and those that have lapsed, in order."""
    found: tuple[list[bytes], list[bytes]] = [], []
    for _, _, lapsed, entry in _some(database, DOCKETS, key, among):
        found[lapsed].append(entry)
    return found


def reward_blocks(database: Database, key: int, among: Collection[int] | None = None) -> list[bytes]:
    return [block for _, _, block in _some(database, REWARD_BLOCKS, key, among)]


def rules(database: Database) -> list[Row]:
    """Each kind and rule that some learner has."""
    return database.execute("SELECT DISTINCT kind, rule FROM learners")


def used_ids(database: Database, name: str) -> int:
    """A learner of this name must give out only ids above this one."""
    rows = USED_IDS.select_among(database, "name_digest IN", [_digest(name), _EVERY_NAME])
    return max((last for _, last in rows), default=0)


def skip_lost_ids(database: Database, now: float) -> None:
    """Call this on a backup as it is restored, before any server reads it.

    What came after the backup is unknown, names too. So every learner goes on from an id that the clock gives, in
    microseconds: no learner grants as many as a million decisions a second.
    """
    ((greatest,),) = database.execute("SELECT max(decision) FROM used_ids")
    USED_IDS.put(database, [(_EVERY_NAME, max(_id_at(now), (greatest or 0) + 10**10))])  # in case the clock is behind


def update(database: Database, head: Head) -> None:
    LEARNERS.put(database, [head])


def update_memory(database: Database, key: int, memory: bytes, changed: Sequence[tuple[int, bytes]]) -> None:
    MEMORY.put(database, [(key, memory)])  # if it keeps its length, SQLite writes only the pages that differ
    PAGES.put(database, [(key, *page) for page in changed])


def delete_pages(database: Database, key: int) -> None:
    database.execute("DELETE FROM memory_pages WHERE learner = ?", (key,))


def append_requests(database: Database, key: int, runs: Sequence[tuple[int, int, bytes]], oldest: int) -> None:
    """Each of `runs` has its first decision, its last and its content, and replaces the runs within it."""
    if runs[0][1] > runs[0][0]:
        database.execute("DELETE FROM request_features WHERE learner = ? AND decision >= ?", (key, runs[0][0]))
        _drop(database, REQUESTS, key, oldest - 1, DROP_ROWS // 10 + len(runs))
    REQUESTS.put(database, [(key, last, content) for _, last, content in runs])


def update_settings(database: Database, key: int, options: bytes) -> None:
    SETTINGS.put(database, [(key, options)])


def update_reward_blocks(database: Database, key: int, present: Rows, gone: Sequence[int]) -> None:
    """`present` has (key, block, content)."""
    REWARD_BLOCKS.put(database, present)
    REWARD_BLOCKS.delete_among(database, f"learner = {key} AND block IN", gone)


def update_entries(database: Database, key: int, present: Rows, gone: Sequence[int]) -> None:
    """`present` has (key, decision, lapsed, entry)."""
    DOCKETS.put(database, present)
    DOCKETS.delete_among(database, f"learner = {key} AND decision IN", gone)


def note_revision(database: Database, head: Head, *touched: Collection[int]) -> None:
    """Tell the other replicas which entries, blocks and pages this revision has touched."""
    REVISIONS.put(database, [(head.key, head.revision, json.dumps(list(map(list, touched))))])
    if head.revision % 100 == 0:
        _drop(database, REVISIONS, head.key, head.revision - KEPT_REVISIONS, DROP_ROWS)


def touched_since(database: Database, head: Head, revision: int) -> list[set[int]] | None:
    """The entries, blocks and pages that later revisions have touched, or None unless each of them has said."""
    if not 0 < head.revision - revision <= KEPT_REVISIONS:
        return None
    rows = REVISIONS.select(database, "learner = ? AND revision > ?", head.key, revision, mend=lambda _: None)
    if len(rows) != head.revision - revision:
        return None
    return [set().union(*kind) for kind in zip(*(json.loads(touched) for _, _, touched in rows), strict=True)]


def heads(database: Database, after: str, most: int, prefixes: Sequence[str]) -> list[tuple[Head, str] | str]:
    """By name, each learner's row and its resources' names as JSON; or, if those are damaged, only its name."""
    wanted = " OR ".join(f"substr(name, 1, {len(prefix)}) = ?" for prefix in prefixes)
    condition = f"name > ? AND ({wanted}) ORDER BY name LIMIT ?"
    rows = LEARNERS.select(database, condition, after, *prefixes, most, mend=lambda row: (None, str(row[1])))
    keys = [row[0] for row in rows if row[0] is not None]
    resources = {row[0]: row[1] for row in RESOURCES.select_among(database, "learner IN", keys, mend=lambda _: None)}
    return [(Head(*row), resources[row[0]]) if row[0] in resources else row[1] for row in rows]


def delete(database: Database, name: str, now: float) -> None:
    """Its log may be long, and is left for `sweep`. Its row must be up to date, since its ids are never used again."""
    if (key := key_of(database, name)) is None:
        raise _missing(name)
    whole = LEARNERS.select(database, "learner = ?", key, mend=lambda _: None)  # a damaged one can still be deleted
    granted = json.loads(Head(*whole[0]).accounts)["granted"] if whole else _id_at(now)
    if granted > used_ids(database, name):
        USED_IDS.put(database, [(_digest(name), granted)])
    for table in (LEARNERS, RESOURCES, SETTINGS, MEMORY, *[REVISIONS] * database.is_shared):
        database.execute(f"DELETE FROM {table.name} WHERE learner = ?", (key,))
    DELETED_LEARNERS.put(database, [(key,)])


def append_log(
    database: Database, key: int, decisions: Rows, outcomes: Rows, rewards: dict[int, float], oldest: int
) -> None:
    """Add rows and `rewards` to the log, and drop the rows of decisions up to `oldest`."""
    DECISIONS.put(database, decisions)
    OUTCOMES.put(database, outcomes)
    earlier = {number: total for _, number, total in _some(database, ADDED_REWARDS, key, rewards)}
    ADDED_REWARDS.put(database, [(key, number, earlier.get(number, 0.0) + more) for number, more in rewards.items()])
    if oldest > 0:
        _drop(database, DECISIONS, key, oldest, DROP_ROWS + len(decisions))
        first = "SELECT min(decision) FROM decisions WHERE learner = ?"
        for table in (OUTCOMES, ADDED_REWARDS):  # no further, or a decision that is left would seem to have expired
            database.execute(f"DELETE FROM {table.name} WHERE learner = ? AND decision < ({first})", (key, key))


def sweep(database: Database) -> bool:
    """Drop some of the rows that deleted learners have left. False once there are none."""
    for (key,) in DELETED_LEARNERS.select(database, "TRUE LIMIT 1"):
        changes = database.changes
        for table in (*_LOG, DOCKETS, *_BULKY):
            _drop(database, table, key, MAX_COUNT, DROP_ROWS // 10 + 1 if table in _BULKY else DROP_ROWS)
        if database.changes == changes:
            database.execute("DELETE FROM deleted_learners WHERE learner = ?", (key,))
        return True
    return False


def read_log(database: Database, key: int, after: int, last: int, most: int) -> Rows:
    """Each decision's own columns after `learner`, and then settled, value, consumption and the added reward."""
    span = "learner = ? AND decision > ? AND decision <= ?"
    if not (made := DECISIONS.select(database, f"{span} ORDER BY decision LIMIT ?", key, after, last, most)):
        return []
    outcomes, added = (
        {row[1]: row[2:] for row in table.select(database, span, key, made[0][1] - 1, made[-1][1])}
        for table in (OUTCOMES, ADDED_REWARDS)
    )
    return [(*row[1:], *outcomes.get(row[1], (None,) * 3), *added.get(row[1], (None,))) for row in made]


def _only(database: Database, table: Table, key: int) -> Row:
    for row in table.select(database, "learner = ?", key):
        return row
    raise damage(f"{table.name} has no row with learner {key}")


def _some(database: Database, table: Table, key: int, among: Collection[int] | None) -> list[Row]:
    """In order, the learner's rows of these numbers, or all."""
    if among is None:
        return [row for rows in table.pages(database, key) for row in rows]
    return sorted(table.select_among(database, f"learner = {key} AND {table.key[1]} IN", list(among)))


def _digest(name: str) -> bytes:
    """So that a deleted learner's name is gone."""
    return hashlib.blake2b(name.encode(), digest_size=16).digest()


def _id_at(now: float) -> int:
    return max(int((now - _ID_EPOCH) * 1e6), 0)


def _missing(name: str) -> NotFound:
    return NotFound("name", f"there is no learner called {name[:128]!r}")


def _drop(database: Database, table: Table, key: int, last: int, most: int) -> None:
    name, column = table.name, table.key[1]
    oldest = f"SELECT {column} FROM {name} WHERE learner = ? AND {column} <= ? ORDER BY {column} LIMIT ?"
    end = f"SELECT max({column}) FROM ({oldest}) AS oldest"
    database.execute(f"DELETE FROM {name} WHERE learner = ? AND {column} <= ({end})", (key, key, last, most))
