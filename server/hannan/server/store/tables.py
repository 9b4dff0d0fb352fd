"""The tables, whose rows are written whole, each with a checksum that is checked whenever the row is read."""

import itertools
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any
from zlib import crc32

from hannan.server.store import Database, Row, damage

Mend = Callable[[Row], Row | None]  # gives what to take for a damaged row, or None to leave it out

_PARAMETERS = 960  # of one statement; older releases of SQLite take 999
_number = struct.Struct("<d").pack


def checksum(row: Iterable[Any]) -> int:
    """The same in every store, none of which keeps 1 apart from 1.0, or 0 from −0."""
    total = 0
    for value in row:
        if value is None:
            total += 1
        elif isinstance(value, str):
            total = crc32(value.encode(), total + 2)
        elif isinstance(value, bytes):
            total = crc32(value, total + 3)
        else:
            total = crc32(_number(value + 0.0), total + 4)
    return total | 2**33  # so that it has one width, and SQLite can overwrite a row in place


class Table:
    """`key` and `others` list the columns. A copy reads `page` rows at a time."""

    def __init__(self, name: str, key: str, others: str, page: int = 5000) -> None:
        self.name, self.key, self._page = name, key.split(), page
        self.columns = [*self.key, *others.split(), "checksum"]
        self._listed = ", ".join(self.columns)
        updates = ", ".join(f"{column} = excluded.{column}" for column in self.columns[len(self.key) :])
        self._replacing = f"ON CONFLICT ({', '.join(self.key)}) DO UPDATE SET {updates}"

    def put(self, database: Database, rows: Iterable[Sequence[Any]]) -> None:
        """Write rows, each in place of any with its key. `executemany` would give up the GIL at every row."""
        marks = f"({','.join('?' * len(self.columns))})"
        for some in _batches([(*row, checksum(row)) for row in rows], _PARAMETERS // len(self.columns)):
            values = f"({self._listed}) VALUES {','.join([marks] * len(some))}"
            database.execute(f"INSERT INTO {self.name} {values} {self._replacing}", [*itertools.chain(*some)])

    def select(self, database: Database, condition: str, *values: object, mend: Mend | None = None) -> list[Row]:
        """Raises StoreDamaged, unless it is told how to `mend` a row."""
        rows = []
        for stored in database.execute(f"SELECT {self._listed} FROM {self.name} WHERE {condition}", values):
            if checksum(row := stored[:-1]) == stored[-1]:
                rows.append(row)
            elif mend is None:
                where = ", ".join(f"{column} {value!r:.60}" for column, value in zip(self.key, row, strict=False))
                raise damage(f"the row of {self.name} with {where} does not match its checksum")
            elif (mended := mend(row)) is not None:
                rows.append(mended)
        return rows

    def select_among(
        self, database: Database, condition: str, choices: Sequence[object], mend: Mend | None = None
    ) -> list[Row]:
        """For a condition that ends in IN."""
        return [
            row
            for some in _batches(choices, _PARAMETERS)
            for row in self.select(database, f"{condition} ({','.join('?' * len(some))})", *some, mend=mend)
        ]

    def delete_among(self, database: Database, condition: str, choices: Sequence[object]) -> None:
        for some in _batches(choices, _PARAMETERS):
            database.execute(f"DELETE FROM {self.name} WHERE {condition} ({','.join('?' * len(some))})", some)

    def pages(self, database: Database, *prefix: object) -> Iterator[list[Row]]:
        """In order, the rows whose keys start so."""
        rest, after = self.key[len(prefix) :], list[Any]()
        fixed = " AND ".join([f"{column} = ?" for column in self.key[: len(prefix)]] or ["TRUE"])
        following = f" AND ({', '.join(rest)}) > ({','.join('?' * len(rest))})"
        while True:
            condition = f"{fixed}{following * bool(after)} ORDER BY {', '.join(self.key)} LIMIT {self._page}"
            yield (rows := self.select(database, condition, *prefix, *after))
            if len(rows) < self._page:
                return
            after = list(rows[-1][len(prefix) : len(self.key)])

    def count(self, database: Database) -> int:
        return int(database.execute(f"SELECT count(*) FROM {self.name}")[0][0])


COUNTERS = Table("counters", "name", "value")
REPLIES = Table("replies", "position", "request_id digest reply", page=100)
LEARNERS = Table("learners", "learner", "name kind rule created due accounts revision", page=100)
RESOURCES = Table("learner_resources", "learner", "names", page=100)
SETTINGS = Table("learner_settings", "learner", "settings", page=8)
MEMORY = Table("learner_memory", "learner", "memory", page=8)
PAGES = Table("memory_pages", "learner page", "content", page=500)
REQUESTS = Table("request_features", "learner decision", "content", page=100)
DOCKETS = Table("dockets", "learner decision", "lapsed entry")
REWARD_BLOCKS = Table("reward_blocks", "learner block", "content", page=500)
DECISIONS = Table("decisions", "learner decision", "round arm probability decided allowed request_id draw")
OUTCOMES = Table("outcomes", "learner decision", "settled value consumption")
ADDED_REWARDS = Table("added_rewards", "learner decision", "reward")
DELETED_LEARNERS = Table("deleted_learners", "learner", "")
USED_IDS = Table("used_ids", "name_digest", "decision")
JOBS = Table(
    "jobs",
    "number",
    "name request_id digest title kind has_tolerance state created started ended crashes error size untidy "
    "owner runner",
)
JOB_PARTS = Table("job_parts", "job role position", "content", page=16)

TABLES = [table for table in vars().values() if isinstance(table, Table)]

# Only a shared store has these, and a copy leaves them behind.
REVISIONS = Table("learner_revisions", "learner revision", "touched")
SERVERS = Table("servers", "name", "beat progress")


def next_number(database: Database, counter: str) -> int:
    """One that this counter has never given."""
    number = 1 + sum(value for _, value in COUNTERS.select(database, "name = ?", counter))
    COUNTERS.put(database, [(counter, number)])
    return int(number)


def require_no_lost_rows(database: Database) -> None:
    """No checksum shows a row that is gone. Its learner would be made anew, or its number be given to another."""
    orphans = "learner_settings AS it WHERE NOT EXISTS (SELECT 1 FROM learners WHERE learner = it.learner)"
    for (key,) in database.execute(f"SELECT learner FROM {orphans} LIMIT 1"):
        raise damage(f"learners has no row with learner {key}, which learner_settings has")
    counts = dict[str, int](COUNTERS.select(database, "TRUE"))
    for table in (LEARNERS, JOBS):
        if (database.execute(f"SELECT max({table.key[0]}) FROM {table.name}")[0][0] or 0) > counts.get(table.name, 0):
            raise damage(f"counters has lost its count of {table.name}")


def copy(source: Database, target: Database | None, poll: Callable[[], object] = lambda: None) -> None:
    """Check every row, and write it to `target`, which is empty, if there is one."""
    require_no_lost_rows(source)
    for table in TABLES:
        count = 0
        for rows in table.pages(source):
            poll()
            count += len(rows)
            if target is not None and rows:
                target.load(table.name, table.columns, [(*row, checksum(row)) for row in rows])
        # PostgreSQL would count by the index that was just read, and for a long log outlast the wait for an answer.
        if not source.is_shared and count != table.count(source):
            raise damage(f"the rows of {table.name} are out of order")


def _batches(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))
