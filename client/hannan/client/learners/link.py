"""Running scripts on a connection. A call that goes unanswered is sent again, byte for byte, so it counts once."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass

from hannan.client.connection import Connection, is_lost
from hannan.client.learners.calls import Call, Outcome, Script, change, download, read
from hannan.errors import DeadlineExceeded, HannanError, InvalidInput
from hannan.formats.files import FilePath, saving
from hannan.model import validate
from hannan.model.bwk.learner import LearnerOptions as BwkOptions
from hannan.model.online.options import LearnerOptions as OnlineOptions
from hannan.wire.learners import SERVICE, LearnerSummary, decode_summary, encode_options

PATIENCE = 30.0  # seconds of retries, which outlast a restart; a call's timeout takes their place
FIRST_PATIENCE = 0.5  # before a server has ever answered, the address is more likely wrong


class _Link:
    """Also the scripts that concern no one handle. `handles` makes one of each kind, from the link and a name."""

    def __init__(self, connection: Connection, handles: Mapping[str, Callable[[Any, str], Any]]) -> None:
        self._connection = connection
        self._handles = handles
        self._has_answered = False
        self._methods = {
            method.name: (
                connection.channel.unary_stream if method.server_streaming else connection.channel.unary_unary
            )(
                f"/{SERVICE.full_name}/{method.name}",
                response_deserializer=GetMessageClass(method.output_type).FromString,
            )
            for method in SERVICE.methods
        }

    def create(self, kind: str, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Script[Any]:
        own = {key: options.pop(key) for key in ("request_id", "timeout") if key in options}
        checked = (BwkOptions if kind == "bwk" else OnlineOptions).checked(*arguments, **options)
        yield change("CreateLearner", validate.text(name, "name"), encode_options(checked), **own)
        return self._handles[kind](self, name)

    def find(self, name: str, timeout: float | None) -> Script[Any]:
        learner = yield read("GetLearner", timeout, name=validate.text(name, "name"))
        return self._handles[learner.WhichOneof("state")](self, name)

    def summaries(self, timeout: float | None) -> Script[list[LearnerSummary]]:
        summaries: list[LearnerSummary] = []
        token = None
        while token != "":
            page = yield read("ListLearners", timeout, page_token=token)
            summaries += map(decode_summary, page.learners)
            token = page.next_page_token
        return summaries

    def delete(self, name: str, request_id: str | None, timeout: float | None) -> Script[None]:
        yield change("DeleteLearner", validate.text(name, "name"), {}, request_id, timeout)

    def backup(self, path: FilePath, timeout: float | None) -> Script[None]:
        if Path(f"{Path(path).resolve()}-wal").exists():  # replacing it would lose what its server has written
            raise InvalidInput(os.fspath(path), "is a database that is in use; save the backup under another name")
        with saving(path) as file:
            yield download("Backup", file.write, timeout)

    def _start(self, call: Call, began: float) -> Any:
        timeout = call.timeout or self._connection.timeout
        return self._methods[call.method](call.request, timeout=timeout and began + timeout - time.monotonic())

    def _pause(self, call: Call, began: float, failure: Any) -> float:
        """How long to wait before the next attempt. Raises Hannan's error if there is to be none."""
        waited = time.monotonic() - began
        pause = min(0.01 + waited / 8, 0.5)
        patience = call.timeout or self._connection.timeout or PATIENCE
        if not self._has_answered:
            patience = min(patience, FIRST_PATIENCE)
        if is_lost(failure) and call.sink is None and waited + 2 * pause < patience:
            return pause
        error: HannanError = self._connection.error(failure)
        if isinstance(error, DeadlineExceeded):
            error = DeadlineExceeded("the call timed out; a change that it asked for may still have been made")
        raise error from None


class Link(_Link):
    def run(self, script: Script[Outcome]) -> Outcome:
        try:
            call = next(script)
            while True:
                try:
                    reply = self._send(call)
                except BaseException as error:
                    call = script.throw(error)
                else:
                    call = script.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def _send(self, call: Call) -> Any:
        began = time.monotonic()
        while True:
            try:
                reply = self._start(call, began)
                if call.sink is not None:
                    try:
                        for chunk in reply:
                            call.sink(chunk.data)
                    finally:
                        reply.cancel()
                self._has_answered = True
                return reply
            except grpc.RpcError as failure:
                time.sleep(self._pause(call, began, failure))


class AsyncLink(_Link):
    async def run(self, script: Script[Outcome]) -> Outcome:
        try:
            call = next(script)
            while True:
                try:
                    reply = await self._send(call)
                except BaseException as error:
                    call = script.throw(error)
                else:
                    call = script.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    async def _send(self, call: Call) -> Any:
        began = time.monotonic()
        while True:
            try:
                reply = self._start(call, began)
                if call.sink is None:
                    reply = await reply
                else:
                    try:
                        async for chunk in reply:
                            call.sink(chunk.data)
                    finally:
                        reply.cancel()
                self._has_answered = True
                return reply
            except grpc.RpcError as failure:
                await asyncio.sleep(self._pause(call, began, failure))
