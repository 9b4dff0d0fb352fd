"""The server's log: one JSON object a line, on standard error."""

import contextlib
import json
import logging
import os
import queue
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from enum import StrEnum
from logging.handlers import QueueHandler, QueueListener
from typing import Any

from hannan.formats.documents import given

MAX_WAITING_LINES = 10_000

log = logging.getLogger("hannan.server")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Level(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def note(level: int, event: str, **fields: object) -> None:
    """Log an event, with fields that get keys of their own."""
    if log.isEnabledFor(level):  # `log.log` would also search the stack, for every call served
        log.handle(log.makeRecord(log.name, level, "", 0, event, (), None, extra={"fields": fields}))


@contextlib.contextmanager
def json_logs(level: str) -> Iterator[None]:
    """Write the whole process's log. Libraries are heard from only when they warn."""
    root, handler = logging.getLogger(), _Queued(queue.Queue(MAX_WAITING_LINES))
    handler.setLevel(level.upper())
    log.setLevel(level.upper())
    root.addHandler(handler)
    logging.captureWarnings(True)
    (writer := _Writer(handler.queue)).start()
    try:
        yield
    finally:
        root.removeHandler(handler)
        (stopping := threading.Thread(target=writer.stop, daemon=True)).start()
        stopping.join(1)


class _Queued(QueueHandler):
    """A slow or full pipe costs lines, which it counts, and never holds up a call."""

    dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        line = {"level": record.levelname.lower(), "event": record.getMessage(), **getattr(record, "fields", {})}
        trace = record.exc_info and logging.Formatter().formatException(record.exc_info)
        line |= given(request_id=request_id.get(), traceback=trace, lines_dropped=self.dropped)
        try:
            self.queue.put_nowait((record.created, line))
            self.dropped = 0
        except queue.Full:
            self.dropped += 1


class _Writer(QueueListener):
    def handle(self, record: Any) -> None:
        created, line = record
        stamp = datetime.fromtimestamp(created, UTC).isoformat(timespec="milliseconds")
        data = f"{json.dumps({'time': stamp, **line}, default=str)}\n".encode()
        with contextlib.suppress(OSError):
            while data:  # not through sys.stderr, whose lock a blocked write would keep from the exit
                data = data[os.write(2, data) :]
