"""The servers that share a store, each of which shows that it lives by a count that rises. No clock is compared."""

from hannan.server.store import Database
from hannan.server.store.tables import SERVERS

BEAT_SECONDS = 0.5


def beat(database: Database, name: str, count: int, progress: str) -> None:
    SERVERS.put(database, [(name, count, progress)])


def beats(database: Database) -> dict[str, tuple[int, str]]:
    """Each server's count, and its jobs' progress as JSON."""
    return {name: (count, progress) for name, count, progress in SERVERS.select(database, "TRUE", mend=lambda _: None)}


def leave(database: Database, name: str) -> None:
    database.execute("DELETE FROM servers WHERE name = ?", (name,))
