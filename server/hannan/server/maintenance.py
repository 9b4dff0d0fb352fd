"""What an operator does to a whole store, with no server: copying it, restoring it and checking it."""

import contextlib
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hannan.errors import FileName, InvalidInput, StoreDamaged
from hannan.model.validate import MAX_COUNT
from hannan.server.learners.stored import StoredLearner
from hannan.server.settings import is_postgres
from hannan.server.store import Database, damage, in_backup, jobs, learners, places, tables


class Contents(NamedTuple):
    """`replaced` says where the store that was there before has gone."""

    learners: int
    jobs: int
    replaced: str | None = None


def copy(source: str, target: str, may_replace: bool = False) -> Contents:
    """Each is a data folder or a PostgreSQL address, and no server may be using either. The source is not changed."""
    if _is_file(source):
        raise InvalidInput(
            FileName(source), "is a file; name its data folder or, for a backup, use `hannan store restore`"
        )
    return _transfer(source, target, may_replace, is_backup=False)


def restore(backup: str, target: str) -> Contents:
    """Put a backup in the place of a store, which is set aside. No decision id is ever given out again."""
    return _transfer(backup, target, may_replace=True, is_backup=True)


def check(place: str) -> Contents:
    """Read every row and open every learner, while servers go on. Raises StoreDamaged at the first fault."""
    with _reading(place, alone=False) as database:
        tables.copy(database, None)
        _require_whole(database)
        return _contents(database)


def _transfer(source: str, target: str, may_replace: bool, is_backup: bool) -> Contents:
    set_aside: list[str] = []
    with _reading(source, alone=True) as old, places.replacing(target, may_replace, set_aside) as new:
        tables.copy(old, new)
        if is_backup:
            _require_whole(old)
            learners.skip_lost_ids(new, time.time())
        contents = _contents(new)
    return contents._replace(replaced=next(iter(set_aside), None))


@contextlib.contextmanager
def _reading(place: str, alone: bool) -> Iterator[Database]:
    try:
        with places.reading(place, alone) as database:
            yield database
    except StoreDamaged as error:
        raise (in_backup(error) if _is_file(place) else error) from None


def _is_file(place: str) -> bool:
    return not is_postgres(place) and Path(place).expanduser().is_file()


def _require_whole(database: Database) -> None:
    """Every learner and every job must have all of its rows, which no checksum shows."""
    for row in chain.from_iterable(tables.LEARNERS.pages(database)):
        StoredLearner.load(database, head := learners.Head(*row), time.time)
        if not tables.RESOURCES.select(database, "learner = ?", head.key):
            raise damage(f"learner_resources has no row with learner {head.key}")
    for record in jobs.page(database, MAX_COUNT, MAX_COUNT, done=None, owner=None):
        jobs.sizes(database, record.name)


def _contents(database: Database) -> Contents:
    return Contents(tables.LEARNERS.count(database), sum(jobs.census(database).values()))
