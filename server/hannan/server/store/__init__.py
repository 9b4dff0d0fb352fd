"""What a server keeps across restarts: one SQLite database in its data folder."""

from hannan.server.store.commits import Cache, Database, Store, execute_rows

__all__ = ["Cache", "Database", "Store", "execute_rows"]
