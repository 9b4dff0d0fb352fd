"""The calls of LearnerService. A script yields each that it needs and is sent its reply, so it is written only once."""

import os
import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypedDict, TypeVar

from hannan.client.exchange import checked_timeout
from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.v1 import learner_service_pb2


class Call(NamedTuple):
    """The `sink` of a method that streams a file takes each piece."""

    method: str
    request: bytes
    timeout: float | None
    sink: Callable[[bytes], object] | None = None


Outcome = TypeVar("Outcome")
Script = Generator[Call, Any, Outcome]


class ChangeKeywords(TypedDict, total=False):
    """A `request_id` of your own makes the call safe to repeat even from another process; by default one is made."""

    request_id: str | None
    timeout: float | None


def read(method: str, timeout: float | None, **fields: Any) -> Call:
    try:
        request = getattr(learner_service_pb2, f"{method}Request")(**fields)
    except UnicodeEncodeError as error:
        raise InvalidInput("", f"the text {error.object[:60]!r} is not valid Unicode, and cannot be sent") from None
    return Call(method, request.SerializeToString(), checked_timeout(timeout))


def change(
    method: str, name: str, fields: dict[str, Any], /, request_id: str | None = None, timeout: float | None = None
) -> Call:
    # Each sorts after earlier ids, and after users' own, which spares the server a search.
    given = "" if request_id is None else validate.text(request_id, "request_id")
    return read(method, timeout, name=name, request_id=given or f"~{time.time_ns():x}{os.urandom(8).hex()}", **fields)


def download(method: str, sink: Callable[[bytes], object], timeout: float | None, **fields: Any) -> Call:
    return read(method, timeout, **fields)._replace(sink=sink)
