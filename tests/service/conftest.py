import asyncio
from types import SimpleNamespace

import grpc
import pytest

from hannan import batch, bwk, games, ranking
from hannan.client import AsyncClient, Client
from hannan.v1.solver_service_pb2_grpc import SolverServiceStub
from tests.service.servers import server_process


@pytest.fixture(scope="session")
def server():
    """With one worker, a computation that failed to stop would block every later call."""
    with server_process(workers=1, quick_workers=0, max_data_bytes=2**24) as process:
        yield process


@pytest.fixture
def client(server):
    with Client(server.address, timeout=120) as client:
        yield client


@pytest.fixture
def channel(server):
    """With gRPC's default limits, as another language's client has."""
    with grpc.insecure_channel(server.address) as channel:
        yield channel


@pytest.fixture
def stub(channel):
    return SolverServiceStub(channel)


@pytest.fixture
def awaited(server):
    """AsyncClient's methods, each run to its end."""

    async def call(name, *arguments, **options):
        async with AsyncClient(server.address, timeout=120) as client:
            return await getattr(client, name)(*arguments, **options)

    class Awaited:
        def __getattr__(self, name):
            return lambda *arguments, **options: asyncio.run(call(name, *arguments, **options))

    return Awaited()


@pytest.fixture
def library():
    def solve(problem, *arguments, **options):
        return (bwk if isinstance(problem, bwk.Instance) else games).solve(problem, *arguments, **options)

    return SimpleNamespace(
        solve=solve,
        solve_batch=batch.solve,
        verify=games.verify,
        bounds=games.bounds,
        equilibria=games.equilibria,
        logit=games.logit,
        undominated=games.undominated,
        simulate=bwk.simulate,
        rank=ranking.rank,
    )


@pytest.fixture(params=["library", "client", "awaited"])
def api(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["client", "awaited"])
def remote(request):
    return request.getfixturevalue(request.param)
