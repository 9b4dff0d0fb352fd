"""The server's log: one JSON object a line, on standard error."""

import contextlib
import json
import logging
import os
import threading
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from enum import StrEnum

WRITE_SECONDS = 0.05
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
    root, handler = logging.getLogger(), _Writer()
    handler.setLevel(level.upper())
    log.setLevel(level.upper())
    root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        root.removeHandler(handler)
        handler.finish()


class _Writer(logging.Handler):
    """Writes from a thread, so that a slow or full pipe costs lines, which it counts, and never holds up a call."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: deque[tuple[float, dict[str, object]]] = deque()
        self._dropped = 0
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._write, name="hannan-log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._waiting) >= MAX_WAITING_LINES:
            self._dropped += 1
            return
        line = {"level": record.levelname.lower(), "event": record.getMessage(), **getattr(record, "fields", {})}
        if (current := request_id.get()) is not None:
            line["request_id"] = current
        if record.exc_info:
            line["traceback"] = logging.Formatter().formatException(record.exc_info)
        if self._dropped:
            line["lines_dropped"], self._dropped = self._dropped, 0
        self._waiting.append((record.created, line))

    def finish(self) -> None:
        self._finished.set()
        self._thread.join(1)

    def _write(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._finished.wait(WRITE_SECONDS)
            data = "".join(_json(*self._waiting.popleft()) for _ in range(len(self._waiting))).encode()
            with contextlib.suppress(OSError):
                while data:  # not through sys.stderr, whose lock a blocked write would keep from the exit
                    data = data[os.write(2, data) :]


def _json(created: float, line: dict[str, object]) -> str:
    time = datetime.fromtimestamp(created, UTC).isoformat(timespec="milliseconds")
    return json.dumps({"time": time, **line}, default=str) + "\n"
