"""Putting the server together, and running it until it is told to stop."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from hannan.errors import Unavailable
from hannan.server.handlers import register
from hannan.server.settings import Settings
from hannan.server.solver_service import SolverService
from hannan.server.store import Store
from hannan.server.workers import Workers
from hannan.wire.address import Address
from hannan.wire.calls import SERVICE


def serve(settings: Settings | None = None) -> None:
    """Serve until SIGINT or SIGTERM. Prints `listening on HOST:PORT` once ready."""
    asyncio.run(_serve(settings or Settings()))


@contextlib.asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    """A server on the current event loop, for as long as the block lasts. Gives its HOST:PORT."""
    async with contextlib.aclosing(Store(settings.folder)) as store, _listening(settings, store) as address:
        yield address


@contextlib.asynccontextmanager
async def _listening(settings: Settings, store: Store) -> AsyncIterator[str]:
    server = grpc.aio.server(
        options=[
            ("grpc.so_reuseport", 0),  # or two servers would silently share a port
            ("grpc.max_receive_message_length", settings.max_message_bytes),
            ("grpc.http2.min_ping_interval_without_data_ms", 10_000),  # clients ping during a long, silent call
        ]
    )
    workers = Workers(settings.workers)
    services = {SERVICE: SolverService(settings, workers).methods}
    for service, methods in services.items():
        register(server, service, methods)
    names = [service.full_name for service in services]
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    address = _bind(server, settings.address)
    await server.start()
    try:
        for name in names:
            await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
        yield str(address)
    finally:
        await checks.enter_graceful_shutdown()
        await server.stop(settings.grace_seconds)
        await workers.close()


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(settings) as address:
        print(f"listening on {address}", flush=True)
        await stop.wait()


def _bind(server: grpc.aio.Server, address: Address) -> Address:
    try:
        return address._replace(port=server.add_insecure_port(str(address)))
    except RuntimeError:
        raise Unavailable(f"cannot listen on {address}: the port is in use, or is not open to this user") from None
