"""One call's messages, out and back, with no input or output: the blocking and the asyncio client only carry them."""

import dataclasses
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from hannan.errors import Cancelled, HannanError
from hannan.model import validate
from hannan.runtime.driver import OnProgress, Progress
from hannan.v1.solver_service_pb2 import ComputeRequest, ComputeResponse
from hannan.wire.calls import Call
from hannan.wire.encoding import encode
from hannan.wire.forms import Fields
from hannan.wire.results import decode_result
from hannan.wire.tensors import Packer, Unpacker

Outcome = TypeVar("Outcome")

# A unary call is quicker than a stream. With arrays this small, an answer in proportion fits a unary reply.
UNARY_BYTES = 2**16
LONGEST_TIMEOUT = 1e8  # gRPC's clock overflows on vast timeouts, and the call then expires at once


@dataclasses.dataclass
class Exchange(Generic[Outcome]):
    """The requests of one call, and what has come back so far.

    Attributes:
        tasks: the fields of each request. Only a batch has more than one.
        is_proportionate: whether a small request is sure to have a small answer.
        combine: makes the outcome from the tasks' results.
    """

    call: Call
    tasks: Sequence[Fields]
    is_proportionate: bool = False
    combine: Callable[[list[Any]], Outcome] = lambda results: results[0]
    progress: OnProgress | None = None
    cancel: threading.Event | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        self.timeout = checked_timeout(self.timeout)
        self.sent = time.monotonic()  # when `timeout` began
        self.results: list[Any] = []
        self._first_refusals: dict[int, float] = {}  # by the number of results at the time
        self._answer: tuple[Any, Unpacker] | None = None
        self._failure: Exception | None = None

    def unary_request(self) -> bytes | None:
        """The request for the unary method, or None where the call needs the stream."""
        if self.is_proportionate and self.progress is None and self.cancel is None:
            packer = Packer(packed=True, inline_bytes=UNARY_BYTES)
            request = encode(self.tasks[0], self.call.request_type, packer).SerializeToString()
            if not packer.data_size and len(request) <= 2 * UNARY_BYTES:
                return request
        return None

    def unary_outcome(self, response: bytes) -> Outcome:
        return self.combine([self.call.result(self.call.response_type.FromString(response), Unpacker())])

    def requests(self) -> Iterator[bytes]:
        """The stream's messages for the tasks still unanswered, each encoded when gRPC asks for it."""
        try:
            for fields in self.tasks[len(self.results) :]:
                packer = Packer(packed=True)
                head = encode({"task": {self.call.field: fields}}, ComputeRequest, packer)
                head.data_size = packer.data_size
                yield head.SerializeToString()
                for chunk in packer.chunks():
                    yield ComputeRequest(chunk=chunk).SerializeToString()
        except Exception as error:  # gRPC would log it and raise its own
            self._failure = error

    def receive(self, data: bytes) -> None:
        """Take in the stream's next message."""
        response = ComputeResponse.FromString(data)
        if response.HasField("progress"):
            if self.progress is not None:
                self.progress(decode_result(response.progress, Progress, Unpacker()))
        elif response.HasField("answer"):
            self._answer = getattr(response.answer, self.call.field), Unpacker(response.data_size)
        elif self._answer is not None:
            self._answer[1].add(response.chunk)
        if self._answer is not None and not self._answer[1].missing:
            self.results.append(self.call.result(*self._answer))
            self._answer = None

    def outcome(self) -> Outcome:
        """What the stream came to, once it has ended without an error."""
        if self._failure is not None:
            raise self._failure
        if len(self.results) != len(self.tasks):
            raise HannanError("the server ended the call before it had answered")
        return self.combine(self.results)

    def rewind(self, resumption: float) -> float:
        """Get ready to send again at that time. Returns how long the present task will then have been kept out."""
        self._answer = None
        return resumption - self._first_refusals.setdefault(len(self.results), time.monotonic())

    def stop_if_cancelled(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled("the computation was cancelled") from None


def checked_timeout(timeout: object) -> float | None:
    return None if timeout is None else min(validate.number(timeout, "timeout", positive=True), LONGEST_TIMEOUT)
