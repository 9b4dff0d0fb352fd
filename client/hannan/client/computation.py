"""Sending a computation to SolverService, and taking in its progress and its answers."""

import dataclasses
import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic

from hannan.client.connection import LONGEST_TIMEOUT, Connection, Outcome, Script
from hannan.errors import HannanError
from hannan.runtime.driver import OnProgress, Progress
from hannan.v1.solver_service_pb2 import ComputeRequest
from hannan.wire.calls import SERVICE, STREAMING_METHOD, Call
from hannan.wire.encoding import encode
from hannan.wire.forms import Fields
from hannan.wire.results import decode_result
from hannan.wire.tensors import Packer, Unpacker

# A unary call is quicker than a stream. With arrays this small, an answer in proportion fits a unary reply.
UNARY_BYTES = 2**16


@dataclasses.dataclass
class Computation(Generic[Outcome]):
    """The requests of one call, and the `results` that have come back so far.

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
    results: list[Any] = dataclasses.field(default_factory=list)

    def script(self, connection: Connection) -> Script[Outcome]:
        if self.is_proportionate and self.progress is None and self.cancel is None:
            packer = Packer(packed=True, inline_bytes=UNARY_BYTES)
            request = encode(self.tasks[0], self.call.request_type, packer).SerializeToString()
            if not packer.data_size and len(request) <= 2 * UNARY_BYTES:
                reply = yield from connection.call(SERVICE.methods_by_name[self.call.method], request, self.timeout)
                return self.combine([self.call.result(reply, Unpacker())])
        attempt = functools.partial(self._stream, connection)
        yield from connection.retried(attempt, self.timeout, cancel=self.cancel, done=self.results.__len__)
        return self.combine(self.results)

    def _stream(self, connection: Connection, timeout: float | None) -> Script[None]:
        """Send the tasks that are still unanswered, each encoded when gRPC asks for it."""
        answer, unpacker, failure = None, Unpacker(), None

        def requests() -> Iterator[bytes]:
            nonlocal failure
            try:
                for fields in self.tasks[len(self.results) :]:
                    yield from in_chunks({"task": {self.call.field: fields}}, ComputeRequest)
            except Exception as error:  # gRPC would log it and raise its own
                failure = error

        def receive(response: Any) -> None:
            nonlocal answer, unpacker
            if response.HasField("progress") and self.progress is not None:
                self.progress(decode_result(response.progress, Progress, Unpacker()))
            if response.HasField("answer"):
                answer, unpacker = getattr(response.answer, self.call.field), Unpacker(response.data_size)
            unpacker.add(response.chunk)
            if answer is not None and not unpacker.missing:
                self.results.append(self.call.result(answer, unpacker))
                answer = None

        # A server takes endless work only from a caller with a deadline, so one who can cancel gives a distant one.
        timeout = LONGEST_TIMEOUT if timeout is None and self.cancel is not None else timeout
        yield from connection.stream(
            SERVICE.methods_by_name[STREAMING_METHOD], requests(), receive, timeout, self.cancel
        )
        if len(self.results) != len(self.tasks):
            raise failure or HannanError("the server ended the call before it had answered")


def in_chunks(fields: Fields, kind: Any) -> Iterator[bytes]:
    """A streamed request with these fields, and then those that carry its large arrays."""
    packer = Packer(packed=True)
    head = encode(fields, kind, packer)
    head.data_size = packer.data_size
    chunks = (kind(chunk=chunk).SerializeToString() for chunk in packer.chunks())
    return itertools.chain([head.SerializeToString()], chunks)
