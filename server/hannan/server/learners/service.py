"""LearnerService: each request becomes one piece of the store's work, which makes its reply."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import functools
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from hannan.errors import HannanError, InvalidInput
from hannan.model import validate
from hannan.server.callers import caller
from hannan.server.handlers import Context, Method, parse
from hannan.server.learners import kinds, log
from hannan.server.learners.cache import LearnerCache, Reading
from hannan.server.learners.changes import CHANGES
from hannan.server.learners.stored import StoredLearner
from hannan.server.settings import Settings
from hannan.server.store import Database
from hannan.server.store import learners as rows
from hannan.server.store.commits import Store
from hannan.server.store.replies import Replies
from hannan.server.transfers import write_in_time
from hannan.v1 import learner_service_pb2 as pb
from hannan.wire.arguments import refuse_unknown_fields
from hannan.wire.learners import decode_options, encode_learner
from hannan.wire.tensors import CHUNK_BYTES

if TYPE_CHECKING:
    from hannan.live.learner import Clock

M = TypeVar("M", bound=Message)

MAX_PAGE = 1000
SWEEP_SECONDS = 60


class _Cold(HannanError):
    """The kernels of this kind and rule must be compiled first, and not on the store's thread."""


class LearnerService:
    def __init__(self, store: Store, replies: Replies, settings: Settings, clock: Clock = time.time) -> None:
        self._settings = settings
        self._clock = clock
        self._store = store
        self._replies = replies
        self._cache = LearnerCache(store, settings.keep_decisions, clock)
        self._warm: set[tuple[str, str]] = set()
        self._warming = asyncio.Lock()
        self._deleted = asyncio.Event()

    @property
    def methods(self) -> dict[str, Method]:
        changes = {
            name: functools.partial(self._change, getattr(pb, f"{name}Request"), change)
            for name, change in CHANGES.items()
        }
        return changes | {
            "CreateLearner": self._create,
            "GetLearner": self._get,
            "ListLearners": self._list,
            "DeleteLearner": self._delete,
            "ListDecisions": self._list_decisions,
            "Snapshot": self._snapshot,
            "Backup": self._backup,
        }

    @contextlib.asynccontextmanager
    async def sweeping(self) -> AsyncIterator[None]:
        """While the block lasts, erase what deleted learners have left, in this run or an earlier one."""
        task = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def readings(self, prefixes: Sequence[str]) -> list[Reading]:
        """Of every learner whose name starts with one of these."""
        readings: list[Reading] = []
        while page := await self._store.run(
            functools.partial(
                self._cache.readings, size=100, after=readings[-1].name if readings else "", prefixes=prefixes
            )
        ):
            readings += page
        return readings

    async def warm_up(self) -> None:
        """Load the kernels of the stored learners, so that no call that another replica could have taken waits."""
        for kind, rule in await self._store.run(rows.rules):
            with contextlib.suppress(InvalidInput):  # the row is damaged
                await self._warm_up(kind, rule)

    async def _change(
        self, kind: type[Message], change: Callable[[StoredLearner, Any], Message], data: bytes, _: Context
    ) -> bytes:
        request: Any = _parse(kind, data)

        def perform(database: Database) -> Message:
            stored = self._cache.find(database, request.name)
            if (stored.kind, stored.rule) not in self._warm:
                raise _Cold(stored.kind, stored.rule)
            return change(stored, request)

        while True:
            try:
                return await self._once(request, perform)
            except _Cold as cold:
                await self._warm_up(*cold.args)

    async def _create(self, data: bytes, _: Context) -> bytes:
        request = _parse(pb.CreateLearnerRequest, data)
        learner: Any = await asyncio.to_thread(lambda: kinds.build(*decode_options(request), self._clock))
        await self._warm_up(learner.KIND, kinds.rule_of(learner))

        def perform(database: Database) -> Message:
            self._cache.create(database, request.name, learner)
            return Empty()  # a recorded reply would keep the learner's names after its deletion

        await self._once(request, perform)
        return encode_learner(request.name, learner.state()).SerializeToString()

    async def _get(self, data: bytes, _: Context) -> bytes:
        name = _parse(pb.GetLearnerRequest, data).name
        state = await self._store.run(lambda database: self._cache.find(database, name).learner.state())
        return encode_learner(name, state).SerializeToString()

    async def _list(self, data: bytes, _: Context) -> bytes:
        request = _parse(pb.ListLearnersRequest, data)
        size = _page_size(request.page_size, default=100)
        prefixes = caller.get().learner_prefixes
        page = await self._store.run(lambda database: self._cache.page(database, size, request.page_token, prefixes))
        return page.SerializeToString()

    async def _delete(self, data: bytes, _: Context) -> bytes:
        request = _parse(pb.DeleteLearnerRequest, data)

        def perform(database: Database) -> Message:
            self._cache.delete(database, request.name)
            return Empty()

        try:
            return await self._once(request, perform)
        finally:
            self._deleted.set()  # even if the caller has gone

    async def _sweep(self) -> None:
        while True:
            self._deleted.clear()
            with contextlib.suppress(HannanError):
                while await self._store.run(rows.sweep):
                    pass
            with contextlib.suppress(TimeoutError):  # a failure, or a replica that has died, may have left some
                await asyncio.wait_for(self._deleted.wait(), SWEEP_SECONDS)

    async def _list_decisions(self, data: bytes, _: Context) -> bytes:
        request = _parse(pb.ListDecisionsRequest, data)
        size = _page_size(request.page_size, default=MAX_PAGE)

        def read(database: Database) -> Message:
            stored = self._cache.find(database, request.name)
            position = log.position(request.page_token, stored.key, stored.learner.decisions.granted)
            stored.learner.expire()
            self._cache.flush(database)
            return log.page(database, stored.key, stored.learner, size, *position)

        return (await self._store.run(read)).SerializeToString()

    async def _snapshot(self, data: bytes, context: Context) -> None:
        name = _parse(pb.SnapshotRequest, data).name
        snapshot = await self._store.run(lambda database: self._cache.find(database, name).learner.snapshot())
        for start in range(0, len(snapshot), CHUNK_BYTES):
            await self._send(context, snapshot[start : start + CHUNK_BYTES])

    async def _backup(self, data: bytes, context: Context) -> None:
        _parse(pb.BackupRequest, data)
        async with contextlib.aclosing(self._store.backup()) as chunks:
            async for chunk in chunks:
                await self._send(context, chunk)

    async def _send(self, context: Context, chunk: bytes) -> None:
        await write_in_time(context, self._settings, pb.FileChunk(data=chunk).SerializeToString())

    def _once(self, request: Any, perform: Callable[[Database], Message]) -> asyncio.Future[bytes]:
        content = _with_sorted_features(request)
        return self._replies.once(request.request_id, content, lambda database: perform(database).SerializeToString())

    async def _warm_up(self, kind: str, rule: str) -> None:
        if (kind, rule) in self._warm:  # or it would wait while another rule compiles
            return
        async with self._warming:
            if (kind, rule) not in self._warm:
                await asyncio.to_thread(kinds.warm, kind, rule)
                self._warm.add((kind, rule))


def _parse(kind: type[M], data: bytes) -> M:
    refuse_unknown_fields(request := parse(kind, data))
    if (name := getattr(request, "name", None)) is not None:
        caller.get().require_learner(name)
    return request


def _with_sorted_features(request: Any) -> Message:
    """A mapping's order is no part of a request's content: in many languages it differs when the request is retried."""

    def named(message: Any) -> list[Any]:
        given: Any = getattr(message, "features", ())
        listed: Any = [given] if isinstance(given, Message) else given
        return [it for it in listed if it.values and it.values[0].name]

    if request.request_id and named(request):
        for features in named(request := copy.deepcopy(request)):
            features.values.sort(key=lambda it: it.name)
    return request  # type: ignore[no-any-return]


def _page_size(asked: int, default: int) -> int:
    return min(validate.count(asked, "page_size") or default, MAX_PAGE)
