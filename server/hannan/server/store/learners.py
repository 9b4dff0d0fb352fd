"""The learners' rows: each one's parts, its open decisions, and its log. Everything here is work for the store."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from hannan.errors import NotFound
from hannan.model.validate import MAX_COUNT
from hannan.server.store import Database, execute_rows

DROP_ROWS = 5000  # of a table in one go, so that other work does not wait long

_LOG = "decisions", "outcomes", "added_rewards"
_EVERY_NAME = b""
_ID_EPOCH = 1_700_000_000  # ids from the clock then have at most 15 digits, which a spreadsheet keeps, until 2055

Rows = Sequence[Sequence[Any]]


class Saved(NamedTuple):
    key: int
    kind: str
    settings: bytes
    accounts: str
    memory: bytes


def key_of(database: Database, name: str) -> int | None:
    row = database.execute("SELECT learner FROM learners WHERE name = ?", (name,)).fetchone()
    return row and int(row[0])


def count(database: Database) -> int:
    return int(database.execute("SELECT count(*) FROM learners").fetchone()[0])


def insert(
    database: Database, name: str, rule: str, now: float, due: float | None, resources: str, saved: Saved
) -> None:
    """It gets a new key, whatever `saved` has."""
    row = name, saved.kind, rule, now, due, saved.accounts
    database.execute("INSERT INTO learners (name, kind, rule, created, due, accounts) VALUES (?, ?, ?, ?, ?, ?)", row)
    key = key_of(database, name)
    database.execute("INSERT INTO learner_settings VALUES (?, ?, ?)", (key, resources, saved.settings))
    database.execute("INSERT INTO learner_memory VALUES (?, ?)", (key, saved.memory))


def load(database: Database, name: str) -> Saved:
    parts = "learners JOIN learner_settings USING (learner) JOIN learner_memory USING (learner)"
    query = f"SELECT learner, kind, settings, accounts, memory FROM {parts} WHERE learner = ?"
    return Saved(*database.execute(query, (_required(database, name),)).fetchone())


def entries(database: Database, key: int, lapsed: bool) -> list[bytes]:
    """The decisions that are pending, or those that have lapsed, in order."""
    query = "SELECT entry FROM dockets WHERE learner = ? AND lapsed = ? ORDER BY decision"
    return [entry for (entry,) in database.execute(query, (key, int(lapsed)))]


def reward_blocks(database: Database, key: int) -> list[bytes]:
    return [block for (block,) in database.execute("SELECT content FROM reward_blocks WHERE learner = ?", (key,))]


def used_ids(database: Database, name: str) -> int:
    """A learner of this name must give out only ids above this one."""
    query = "SELECT max(decision) FROM used_ids WHERE name_digest IN (?, ?)"
    return int(database.execute(query, (_digest(name), _EVERY_NAME)).fetchone()[0] or 0)


def skip_lost_ids(database: Database, now: float) -> None:
    """Call this on a backup as it is restored, before any server reads it.

    What came after the backup is unknown, names too. So every learner goes on from an id that the clock gives, in
    microseconds: no learner grants as many as a million decisions a second.
    """
    (greatest,) = database.execute("SELECT max(decision) FROM used_ids").fetchone()
    _use_ids(database, _EVERY_NAME, max(_id_at(now), (greatest or 0) + 10**10))  # in case the clock is behind


def update_settings(database: Database, key: int, settings: bytes) -> None:
    database.execute("UPDATE learner_settings SET settings = ? WHERE learner = ?", (settings, key))


def update_reward_blocks(database: Database, key: int, present: Rows, gone: Rows) -> None:
    """`present` has (key, block, content), and `gone` has (block,)."""
    replacing = "ON CONFLICT (learner, block) DO UPDATE SET content = excluded.content"
    execute_rows(database, f"INSERT INTO reward_blocks (learner, block, content) VALUES {{}} {replacing}", present)
    execute_rows(database, f"DELETE FROM reward_blocks WHERE learner = {key} AND block IN ({{}})", gone)


def update(database: Database, key: int, accounts: str, due: float | None, memory: bytes) -> None:
    database.execute("UPDATE learners SET accounts = ?, due = ? WHERE learner = ?", (accounts, due, key))
    # Of a value that keeps its length, SQLite writes only the pages that differ.
    database.execute("UPDATE learner_memory SET memory = ? WHERE learner = ?", (memory, key))


def update_entries(database: Database, key: int, present: Rows, gone: Rows) -> None:
    """`present` has (key, decision, lapsed, entry), and `gone` has (decision,)."""
    replacing = "ON CONFLICT (learner, decision) DO UPDATE SET lapsed = excluded.lapsed, entry = excluded.entry"
    execute_rows(database, f"INSERT INTO dockets VALUES {{}} {replacing}", present)
    execute_rows(database, f"DELETE FROM dockets WHERE learner = {key} AND decision IN ({{}})", gone)


def summaries(database: Database, after: str, most: int, prefixes: Sequence[str]) -> Rows:
    """Rows of (name, kind, rule, created, due, accounts, resources), by name."""
    wanted = " OR ".join(f"substr(name, 1, {len(prefix)}) = ?" for prefix in prefixes)
    following = (
        f"FROM learners JOIN learner_settings USING (learner) WHERE name > ? AND ({wanted}) ORDER BY name LIMIT ?"
    )
    query = f"SELECT name, kind, rule, created, due, accounts, resources {following}"
    return list(database.execute(query, (after, *prefixes, most)))


def delete(database: Database, name: str, now: float) -> None:
    """Its log may be long, and is left for `sweep`. Its row must be up to date, since its ids are never used again."""
    key = _required(database, name)
    (accounts,) = database.execute("SELECT accounts FROM learners WHERE learner = ?", (key,)).fetchone()
    try:
        granted = int(json.loads(accounts)["granted"])
    except (ValueError, TypeError, LookupError):  # a damaged learner can still be deleted
        granted = _id_at(now)
    if granted > used_ids(database, name):
        _use_ids(database, _digest(name), granted)
    for table in ("learners", "learner_settings", "learner_memory"):
        database.execute(f"DELETE FROM {table} WHERE learner = ?", (key,))
    database.execute("INSERT INTO deleted_learners VALUES (?)", (key,))


def append_log(database: Database, key: int, decisions: Rows, outcomes: Rows, rewards: Rows, oldest: int) -> None:
    """Add rows to the log, and drop those of decisions up to `oldest`. `rewards` has a decision at most once."""
    execute_rows(database, "INSERT INTO decisions VALUES {}", decisions)
    execute_rows(database, "INSERT INTO outcomes VALUES {}", outcomes)
    adding = "ON CONFLICT (learner, decision) DO UPDATE SET reward = added_rewards.reward + excluded.reward"
    execute_rows(database, f"INSERT INTO added_rewards VALUES {{}} {adding}", rewards)
    if oldest > 0:
        for table in _LOG:
            _drop(database, table, key, oldest, DROP_ROWS + len(decisions) + len(outcomes) + len(rewards))


def sweep(database: Database) -> bool:
    """Drop some of the rows that deleted learners have left. False once there are none."""
    if (row := database.execute("SELECT learner FROM deleted_learners").fetchone()) is None:
        return False
    dropped = sum(_drop(database, table, row[0], MAX_COUNT, DROP_ROWS) for table in (*_LOG, "dockets"))
    if not dropped + _drop(database, "reward_blocks", row[0], MAX_COUNT, DROP_ROWS // 10 + 1, "block"):
        database.execute("DELETE FROM deleted_learners WHERE learner = ?", row)
    return True


def read_log(database: Database, key: int, after: int, last: int, most: int) -> Rows:
    """Rows of (decision, round, arm, probability, decided, allowed, request_id, settled, value, consumption, added)."""
    query = (
        "SELECT decision, round, arm, probability, decided, allowed, request_id, settled, value, consumption, reward "
        "FROM decisions LEFT JOIN outcomes USING (learner, decision) LEFT JOIN added_rewards USING (learner, decision) "
        "WHERE learner = ? AND decision > ? AND decision <= ? ORDER BY decision LIMIT ?"
    )
    return list(database.execute(query, (key, after, last, most)))


def _digest(name: str) -> bytes:
    """So that a deleted learner's name is gone."""
    return hashlib.blake2b(name.encode(), digest_size=16).digest()


def _id_at(now: float) -> int:
    return max(int((now - _ID_EPOCH) * 1e6), 0)


def _use_ids(database: Database, digest: bytes, last: int) -> None:
    replacing = "ON CONFLICT (name_digest) DO UPDATE SET decision = excluded.decision"
    database.execute(f"INSERT INTO used_ids VALUES (?, ?) {replacing}", (digest, last))


def _required(database: Database, name: str) -> int:
    if (key := key_of(database, name)) is None:
        raise NotFound("name", f"there is no learner called {name[:128]!r}")
    return key


def _drop(database: Database, table: str, key: int, last: int, most: int, column: str = "decision") -> int:
    oldest = f"SELECT {column} FROM {table} WHERE learner = ? AND {column} <= ? ORDER BY {column} LIMIT ?"
    statement = f"DELETE FROM {table} WHERE learner = ? AND {column} IN ({oldest})"
    return int(database.execute(statement, (key, key, last, most)).rowcount)
