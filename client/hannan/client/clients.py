"""The blocking client and the asyncio client. Jobs and learners load on first use, so that a client starts quickly."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

from hannan import bwk, games
from hannan.client import methods
from hannan.client.computation import Computation
from hannan.client.connection import (
    Arguments,
    Awaited,
    Blocking,
    Connected,
    Kind,
    Outcome,
    Script,
    Scripted,
    scripted,
    with_coroutines,
)
from hannan.wire.address import DEFAULT_ADDRESS

if TYPE_CHECKING:
    from hannan.client.jobs import Jobs
    from hannan.client.keywords import ConnectionKeywords
    from hannan.client.learners import BwkHandle, Learners, OnlineHandle
    from hannan.formats.files import FilePath
    from hannan.wire.learners import LearnerSummary

_Later = Coroutine[Any, Any, Outcome]


def _computing(prepare: Callable[Arguments, Computation[Outcome]]) -> Scripted[Arguments, Outcome]:
    @functools.wraps(prepare, assigned=("__name__", "__doc__"))
    def script(self: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Script[Outcome]:
        return (yield from prepare(*arguments, **options).script(self._connection))

    return scripted(script)


class _Methods(Connected[Kind]):
    """Those for learners take `timeout` and, if they change something, `request_id`."""

    solve_batch = _computing(methods.solve_batch)
    verify = _computing(methods.verify)
    equilibria = _computing(methods.equilibria)
    logit = _computing(methods.logit)
    undominated = _computing(methods.undominated)
    simulate = _computing(methods.simulate)
    evaluate = _computing(methods.evaluate)
    rank = _computing(methods.rank)

    @property
    def jobs(self) -> Jobs[Kind]:
        """Computations that the server keeps, to be collected later."""
        from hannan.client.jobs import Jobs

        return Jobs(self._connection)

    @scripted
    def create_learner(self, name: str, *arguments: Any, **options: Any) -> Script[BwkHandle[Kind]]:
        """A new `bwk.Learner` on the server, from the same arguments. Raises AlreadyExists if the name is taken."""
        return self._learners.create("bwk", name, *arguments, **options)

    @scripted
    def create_online_learner(self, name: str, *arguments: Any, **options: Any) -> Script[OnlineHandle[Kind]]:
        """Likewise, a new `online.Learner`."""
        return self._learners.create("online", name, *arguments, **options)

    @scripted
    def learner(self, name: str, *, timeout: float | None = None) -> Script[BwkHandle[Kind] | OnlineHandle[Kind]]:
        """The learner of that name. Raises NotFound if there is none."""
        return self._learners.find(name, timeout)

    @scripted
    def learners(self, *, timeout: float | None = None) -> Script[list[LearnerSummary]]:
        """All the server's learners, by name."""
        return self._learners.summaries(timeout)

    @scripted
    def delete_learner(self, name: str, *, request_id: str | None = None, timeout: float | None = None) -> Script[None]:
        """Remove a learner and its log, for good."""
        yield from self._learners.change("DeleteLearner", name, {}, request_id, timeout)

    @scripted
    def backup(self, path: FilePath, *, timeout: float | None = None) -> Script[None]:
        """Save a copy of the server's whole store to a file here, whole or not at all."""
        return self._learners.backup(path, timeout)

    @property
    def _learners(self) -> Learners[Kind]:
        from hannan.client.learners import Learners

        return Learners(self._connection)


class Client(_Methods[Blocking]):
    """The library's computations on the server at `address`, or on replicas whose addresses it lists with commas.

    Threads may share one. `timeout` is the default for each call, in seconds. ConnectionKeywords
    describes the other options.
    """

    solve = cast("methods.Solve[games.Result, games.Assignment, bwk.Result]", _computing(methods.solve))
    bounds = cast("methods.Bound[games.Bounds, games.NetworkBounds]", _computing(methods.bounds))

    def __init__(
        self, address: str = DEFAULT_ADDRESS, *, timeout: float | None = None, **options: Unpack[ConnectionKeywords]
    ) -> None:
        super().__init__(Blocking(address, timeout, **options))

    def close(self) -> None:
        """Close the connection, cancelling any calls in progress."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@with_coroutines
class AsyncClient(_Methods[Awaited]):
    """Like Client, with methods to await. Make it inside its event loop. Cancelling a task cancels its call."""

    solve = cast(
        "methods.Solve[_Later[games.Result], _Later[games.Assignment], _Later[bwk.Result]]", _computing(methods.solve)
    )
    bounds = cast("methods.Bound[_Later[games.Bounds], _Later[games.NetworkBounds]]", _computing(methods.bounds))

    def __init__(
        self, address: str = DEFAULT_ADDRESS, *, timeout: float | None = None, **options: Unpack[ConnectionKeywords]
    ) -> None:
        super().__init__(Awaited(address, timeout, **options))

    async def close(self) -> None:
        """Close the connection, cancelling any calls in progress."""
        await self._connection.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
