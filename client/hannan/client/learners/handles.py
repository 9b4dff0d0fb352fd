"""A learner on a server, with the methods of one in this process. Threads, or tasks, may share a handle."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec

from hannan.client.learners import scripts
from hannan.client.learners.calls import Outcome, Script
from hannan.client.learners.link import AsyncLink, Link

Arguments = ParamSpec("Arguments")


def _blocking(
    script: Callable[Concatenate[str, Arguments], Script[Outcome]],
) -> Callable[Concatenate[Handle, Arguments], Outcome]:
    @functools.wraps(script, assigned=("__doc__",))
    def method(self: Handle, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        return self._link.run(script(self.name, *arguments, **options))

    return method


def _awaited(
    script: Callable[Concatenate[str, Arguments], Script[Outcome]],
) -> Callable[Concatenate[AsyncHandle, Arguments], Coroutine[Any, Any, Outcome]]:
    @functools.wraps(script, assigned=("__doc__",))
    async def method(self: AsyncHandle, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        return await self._link.run(script(self.name, *arguments, **options))

    return method


@dataclass(frozen=True)
class Handle:
    _link: Link = field(repr=False)
    name: str

    cancel = _blocking(scripts.cancel)
    expire = _blocking(scripts.expire)
    snapshot = _blocking(scripts.snapshot)
    save = _blocking(scripts.save)
    export = _blocking(scripts.export)


class BwkHandle(Handle):
    """See `bwk.Learner`."""

    decide = _blocking(scripts.bwk_decide)
    decide_batch = _blocking(scripts.bwk_decide_batch)
    observe = _blocking(scripts.bwk_observe)
    observe_batch = _blocking(scripts.bwk_observe_batch)
    top_up = _blocking(scripts.top_up)
    extend = _blocking(scripts.extend)
    state = _blocking(scripts.bwk_state)


class OnlineHandle(Handle):
    """See `online.Learner`."""

    decide = _blocking(scripts.online_decide)
    decide_batch = _blocking(scripts.online_decide_batch)
    observe = _blocking(scripts.online_observe)
    observe_batch = _blocking(scripts.online_observe_batch)
    update = _blocking(scripts.update)
    state = _blocking(scripts.online_state)
    strategy = property(_blocking(scripts.strategy))


@dataclass(frozen=True)
class AsyncHandle:
    _link: AsyncLink = field(repr=False)
    name: str

    cancel = _awaited(scripts.cancel)
    expire = _awaited(scripts.expire)
    snapshot = _awaited(scripts.snapshot)
    save = _awaited(scripts.save)
    export = _awaited(scripts.export)


class AsyncBwkHandle(AsyncHandle):
    decide = _awaited(scripts.bwk_decide)
    decide_batch = _awaited(scripts.bwk_decide_batch)
    observe = _awaited(scripts.bwk_observe)
    observe_batch = _awaited(scripts.bwk_observe_batch)
    top_up = _awaited(scripts.top_up)
    extend = _awaited(scripts.extend)
    state = _awaited(scripts.bwk_state)


class AsyncOnlineHandle(AsyncHandle):
    decide = _awaited(scripts.online_decide)
    decide_batch = _awaited(scripts.online_decide_batch)
    observe = _awaited(scripts.online_observe)
    observe_batch = _awaited(scripts.online_observe_batch)
    update = _awaited(scripts.update)
    state = _awaited(scripts.online_state)
    strategy = property(_awaited(scripts.strategy))
