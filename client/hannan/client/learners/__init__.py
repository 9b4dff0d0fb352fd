"""The clients' methods for live learners. The rest loads on first use, so that other clients start quickly."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hannan.client.connection import Connection
    from hannan.client.learners.handles import AsyncBwkHandle, AsyncOnlineHandle, BwkHandle, OnlineHandle
    from hannan.client.learners.link import AsyncLink, Link
    from hannan.formats.files import FilePath
    from hannan.wire.learners import LearnerSummary


class LearnerMethods:
    """Each takes `timeout`, and those that change something take `request_id`."""

    _connection: Connection

    def create_learner(self, name: str, *arguments: Any, **options: Any) -> BwkHandle:
        """A new `bwk.Learner` on the server, from the same arguments. Raises AlreadyExists if the name is taken."""
        return self._link.run(self._link.create("bwk", name, arguments, options))

    def create_online_learner(self, name: str, *arguments: Any, **options: Any) -> OnlineHandle:
        """Likewise, a new `online.Learner`."""
        return self._link.run(self._link.create("online", name, arguments, options))

    def learner(self, name: str, *, timeout: float | None = None) -> BwkHandle | OnlineHandle:
        """The learner of that name. Raises NotFound if there is none."""
        return self._link.run(self._link.find(name, timeout))

    def learners(self, *, timeout: float | None = None) -> list[LearnerSummary]:
        """All the server's learners, by name."""
        return self._link.run(self._link.summaries(timeout))

    def delete_learner(self, name: str, *, request_id: str | None = None, timeout: float | None = None) -> None:
        """Remove a learner and its log, for good."""
        self._link.run(self._link.delete(name, request_id, timeout))

    def backup(self, path: FilePath, *, timeout: float | None = None) -> None:
        """Save a copy of the server's whole store to a file here, whole or not at all."""
        self._link.run(self._link.backup(path, timeout))

    @functools.cached_property
    def _link(self) -> Link:
        from hannan.client.learners.handles import BwkHandle, OnlineHandle
        from hannan.client.learners.link import Link

        return Link(self._connection, {"bwk": BwkHandle, "online": OnlineHandle})


class AsyncLearnerMethods:
    """LearnerMethods, to await."""

    _connection: Connection

    async def create_learner(self, name: str, *arguments: Any, **options: Any) -> AsyncBwkHandle:
        return await self._link.run(self._link.create("bwk", name, arguments, options))

    async def create_online_learner(self, name: str, *arguments: Any, **options: Any) -> AsyncOnlineHandle:
        return await self._link.run(self._link.create("online", name, arguments, options))

    async def learner(self, name: str, *, timeout: float | None = None) -> AsyncBwkHandle | AsyncOnlineHandle:
        return await self._link.run(self._link.find(name, timeout))

    async def learners(self, *, timeout: float | None = None) -> list[LearnerSummary]:
        return await self._link.run(self._link.summaries(timeout))

    async def delete_learner(self, name: str, *, request_id: str | None = None, timeout: float | None = None) -> None:
        await self._link.run(self._link.delete(name, request_id, timeout))

    async def backup(self, path: FilePath, *, timeout: float | None = None) -> None:
        await self._link.run(self._link.backup(path, timeout))

    @functools.cached_property
    def _link(self) -> AsyncLink:
        from hannan.client.learners.handles import AsyncBwkHandle, AsyncOnlineHandle
        from hannan.client.learners.link import AsyncLink

        return AsyncLink(self._connection, {"bwk": AsyncBwkHandle, "online": AsyncOnlineHandle})
