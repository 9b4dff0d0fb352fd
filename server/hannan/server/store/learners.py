"""The learners' rows: each one's parts, its open decisions, and its log. Everything here is work for the store."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hannan.errors import NotFound
from hannan.model.validate import MAX_COUNT
from hannan.server.store import Database, execute_rows

DROP_ROWS = 5000  # of a table in one go, so that other work does not wait long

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


def insert(database: Database, name: str, rule: str, now: float, resources: str, saved: Saved) -> None:
    """It gets a new key, whatever `saved` has."""
    row = name, saved.kind, rule, now, saved.accounts
    database.execute("INSERT INTO learners (name, kind, rule, created, accounts) VALUES (?, ?, ?, ?, ?)", row)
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


def delete(database: Database, name: str) -> None:
    """Its log may be long, and is left for `sweep`."""
    key = _required(database, name)
    for table in ("learners", "learner_settings", "learner_memory"):
        database.execute(f"DELETE FROM {table} WHERE learner = ?", (key,))
    database.execute("INSERT INTO deleted_learners VALUES (?)", (key,))


def append_log(database: Database, key: int, decisions: Rows, outcomes: Rows, oldest: int) -> None:
    """Add rows to the log, and drop those of decisions up to `oldest`."""
    execute_rows(database, "INSERT INTO decisions VALUES {}", decisions)
    execute_rows(database, "INSERT INTO outcomes VALUES {}", outcomes)
    if oldest > 0:
        for table in ("decisions", "outcomes"):
            _drop(database, table, key, oldest, DROP_ROWS + len(decisions) + len(outcomes))


def sweep(database: Database) -> bool:
    """Drop some of the rows that deleted learners have left. False once there are none."""
    if (row := database.execute("SELECT learner FROM deleted_learners").fetchone()) is None:
        return False
    if not sum(_drop(database, table, row[0], MAX_COUNT, DROP_ROWS) for table in ("decisions", "outcomes", "dockets")):
        database.execute("DELETE FROM deleted_learners WHERE learner = ?", row)
    return True


def read_log(database: Database, key: int, after: int, last: int, most: int) -> Rows:
    """Rows of (decision, round, arm, probability, decided, settled, value, consumption)."""
    query = (
        "SELECT decision, round, arm, probability, decided, settled, value, consumption "
        "FROM decisions LEFT JOIN outcomes USING (learner, decision) "
        "WHERE learner = ? AND decision > ? AND decision <= ? ORDER BY decision LIMIT ?"
    )
    return list(database.execute(query, (key, after, last, most)))


def _required(database: Database, name: str) -> int:
    if (key := key_of(database, name)) is None:
        raise NotFound("name", f"there is no learner called {name[:128]!r}")
    return key


def _drop(database: Database, table: str, key: int, last: int, most: int) -> int:
    oldest = f"SELECT decision FROM {table} WHERE learner = ? AND decision <= ? ORDER BY decision LIMIT ?"
    statement = f"DELETE FROM {table} WHERE learner = ? AND decision IN ({oldest})"
    return int(database.execute(statement, (key, key, last, most)).rowcount)
