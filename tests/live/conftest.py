import asyncio
import inspect
import itertools
import threading

import pytest

from hannan import bwk, online
from hannan.client import AsyncClient, Client
from tests.service.servers import server_process

_NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def server():
    with server_process(insecure=True) as process:
        yield process


@pytest.fixture
def client(server):
    with Client(server.address, timeout=120) as client:
        yield client


@pytest.fixture
def name():
    return f"learner-{next(_NUMBERS)}"


class Awaited:
    """An asyncio client or handle, with each method run to its end on `loop`."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def __getattr__(self, name):
        def finished(coroutine):
            result = asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
            return Awaited(result, self._loop) if hasattr(result, "decide") else result

        member = getattr(self._target, name)
        if inspect.iscoroutine(member):
            return finished(member)
        return lambda *arguments, **options: finished(member(*arguments, **options))


@pytest.fixture
def awaited(server):
    async def connect():
        return AsyncClient(server.address, timeout=120)

    loop = asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever)).start()
    client = Awaited(asyncio.run_coroutine_threadsafe(connect(), loop).result(), loop)
    yield client
    client.close()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(params=["client", "awaited"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["library", "client", "awaited"])
def new(request):
    """Makes a learner of a class, in this process or on the server."""
    if request.param == "library":
        return lambda kind, *arguments, **options: kind(*arguments, **options)
    client = request.getfixturevalue(request.param)
    makers = {bwk.Learner: client.create_learner, online.Learner: client.create_online_learner}
    return lambda kind, *arguments, **options: makers[kind](f"learner-{next(_NUMBERS)}", *arguments, **options)
