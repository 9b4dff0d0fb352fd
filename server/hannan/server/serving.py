"""Putting the server together, and running it until it is told to stop."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import AsyncIterator

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from hannan.server.access import Access
from hannan.server.handlers import Calls
from hannan.server.health import Health
from hannan.server.jobs.runner import Jobs
from hannan.server.jobs.services import job_services
from hannan.server.learners.service import LearnerService
from hannan.server.logs import json_logs, log, note
from hannan.server.settings import Settings
from hannan.server.solver_service import SolverService
from hannan.server.store import places, tables
from hannan.server.store.commits import Store
from hannan.server.store.replies import Replies
from hannan.server.tuning import tune_process
from hannan.server.warming import keep_kernels_in, warm_up
from hannan.server.workers import Workers
from hannan.wire.calls import SERVICE
from hannan.wire.learners import SERVICE as LEARNER_SERVICE

MAX_WAITING_CALLS = 20_000

_LAST_REPLIES_SECONDS = 1.0


def serve(settings: Settings | None = None) -> None:
    """Serve until SIGINT or SIGTERM, logging to standard error. Prints `listening on HOST:PORT` once it takes calls."""
    settings = settings or Settings()
    tune_process()
    keep_kernels_in(settings.folder / "kernels")
    with json_logs(settings.log_level):
        asyncio.run(_serve(settings))


@contextlib.asynccontextmanager
async def running(settings: Settings, hurry: asyncio.Event | None = None) -> AsyncIterator[str]:
    """A server on the current event loop, for as long as the block lasts. Gives its HOST:PORT.

    Calls that are running at the end have `grace_seconds` to finish, or until `hurry` is set.
    """
    access = Access(settings)
    async with (
        contextlib.aclosing(Store(places.serving(settings))) as store,
        _listening(settings, store, access, hurry or asyncio.Event()) as address,
    ):
        yield address


@contextlib.asynccontextmanager
async def _listening(settings: Settings, store: Store, access: Access, hurry: asyncio.Event) -> AsyncIterator[str]:
    await store.run(tables.require_no_lost_rows)
    calls = Calls(access)
    server = grpc.aio.server(
        interceptors=access.interceptors(calls),
        options=[
            ("grpc.so_reuseport", 0),  # or two servers would silently share a port
            ("grpc.max_receive_message_length", settings.max_message_bytes),
            ("grpc.http2.min_ping_interval_without_data_ms", 10_000),  # clients ping during a long, silent call
            ("grpc.keepalive_time_ms", 60_000),  # the work of a caller whose machine has vanished is stopped
            ("grpc.experimental.tcp_max_read_buffer_size", 2**17),  # which a connection keeps, even at rest
            # gRPC cancels calls that it cannot hand over at once, by default from the thousandth or after 30 s.
            ("grpc.server.max_pending_requests", MAX_WAITING_CALLS),
            ("grpc.server.max_pending_requests_hard_limit", MAX_WAITING_CALLS),
            ("grpc.server_max_unrequested_time_in_server", 600),
        ],
    )
    workers = Workers(settings)
    replies = Replies(store, settings.keep_reply_bytes)
    learners = LearnerService(store, replies, settings)
    services = {SERVICE: SolverService(settings, workers).methods, LEARNER_SERVICE: learners.methods}
    jobs = Jobs(settings, store, workers)
    services |= job_services(jobs)
    for service, methods in services.items():
        calls.register(server, service, methods)
    names = [service.full_name for service in services]
    checks = Health(store, is_warm=not settings.warm)
    await checks.update()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    if store.is_shared:
        await learners.warm_up()

    async with contextlib.AsyncExitStack() as stack:  # which unwinds from the last line up
        addresses = settings.addresses
        if "metrics" in addresses:
            from hannan.server.metrics import Metrics

            metrics = Metrics(calls, workers, jobs.census, learners.readings)
            addresses["metrics"] = stack.enter_context(metrics.served(addresses["metrics"], access))
        if "health" in addresses:
            addresses["health"] = await stack.enter_async_context(checks.alone_at(addresses["health"]))
        is_lasting, addresses["listen"] = addresses["listen"].port != 0, access.bind(server, addresses["listen"])
        listening = stack.enter_context(contextlib.ExitStack())
        listening.enter_context(access.own_token(addresses["listen"], is_lasting))
        if settings.token_file:
            stack.callback(asyncio.create_task(access.tokens.follow_file()).cancel)
        stack.push_async_callback(workers.close)
        await stack.enter_async_context(jobs.running())
        await stack.enter_async_context(learners.sweeping())
        await server.start()
        stack.push_async_callback(_drain, server, calls, settings.grace_seconds, hurry, listening)
        stack.push_async_callback(checks.enter_graceful_shutdown)
        if settings.warm:
            stack.callback(asyncio.create_task(_turn_healthy(checks)).cancel)
        if store.is_shared:
            stack.callback(asyncio.create_task(checks.follow_store()).cancel)
        shown = addresses | ({"token_file": access.token_path} if access.token_path else {})
        note(logging.INFO, "started", **{name: str(place) for name, place in shown.items()})
        if settings.insecure and settings.exposed:
            note(logging.WARNING, "insecure", reason="the rule for addresses beyond loopback is turned off")
        yield str(addresses["listen"])


async def _turn_healthy(checks: Health) -> None:
    try:
        await warm_up()
    except Exception:
        log.exception("warm-up failed, so health stays NOT_SERVING")
    else:
        checks.is_warm = True
        await checks.update()


async def _drain(
    server: grpc.aio.Server, calls: Calls, seconds: float, hurry: asyncio.Event, listening: contextlib.ExitStack
) -> None:
    """Refuse new calls, and let the rest finish. gRPC alone would also wait out streams that merely watch health."""
    note(logging.INFO, "draining", calls=calls.in_progress)
    stopping = asyncio.create_task(server.stop(seconds))
    await asyncio.wait([stopping], timeout=0.01)
    listening.close()  # the port is now free for anyone to take
    while calls.in_progress and not (stopping.done() or hurry.is_set()):
        await asyncio.wait([stopping], timeout=0.02)
    await server.stop(0 if hurry.is_set() else _LAST_REPLIES_SECONDS)
    await stopping


async def _serve(settings: Settings) -> None:
    stop, hurry = asyncio.Event(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # on Windows, Ctrl-C cancels this task instead
            asyncio.get_running_loop().add_signal_handler(number, lambda: (hurry if stop.is_set() else stop).set())
    if settings.token_file and hasattr(signal, "SIGHUP"):  # operators send it to have the file read, as it is anyway
        signal.signal(signal.SIGHUP, lambda *_: None)
    async with running(settings, hurry) as address:
        print(f"listening on {address}", flush=True)
        await stop.wait()
    note(logging.INFO, "stopped")
