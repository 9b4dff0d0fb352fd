"""Prometheus metrics, over HTTP under the same TLS and tokens as the calls."""

import asyncio
import contextlib
import functools
import http.client
import io
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from http import HTTPStatus
from types import SimpleNamespace
from typing import Any

import psutil
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from hannan.errors import HannanError
from hannan.server.access import Access, cannot_listen
from hannan.server.handlers import Calls
from hannan.server.workers import Workers
from hannan.wire.address import Address

BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
SCRAPE_SECONDS = 10


class Metrics:
    def __init__(
        self,
        calls: Calls,
        workers: Workers,
        jobs: Callable[[], Awaitable[dict[str, int]]],
        learners: Callable[[], Awaitable[Sequence[Any]]],
    ) -> None:
        self._calls, self._workers, self._jobs, self._learners = calls, workers, jobs, learners
        self._registry = registry = CollectorRegistry()
        counts = Counter("hannan_calls", "Calls that have ended.", ["method", "code", "reason"], registry=registry)
        times = Histogram("hannan_call_seconds", "Time to answer.", ["method"], registry=registry, buckets=BUCKETS)
        self._count, self._times = functools.cache(counts.labels), functools.cache(times.labels)
        calls.observe = self._observe

    def _observe(self, method: str, code: str, reason: str, seconds: float) -> None:
        self._count(method, code, reason).inc()
        self._times(method).observe(seconds)

    @contextlib.asynccontextmanager
    async def served(self, address: Address, access: Access) -> AsyncIterator[Address]:
        context = access.tls.server_context if access.tls.cert else None
        try:
            server = await asyncio.start_server(
                functools.partial(self._answer, access), address.host.strip("[]"), address.port, ssl=context
            )
        except OSError:
            raise cannot_listen(address) from None
        with contextlib.closing(server):
            yield address._replace(port=server.sockets[0].getsockname()[1])

    async def _answer(self, access: Access, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One request a connection. prometheus_client's own server checks no token, and waits on a silent peer."""
        broken = (OSError, EOFError, asyncio.LimitOverrunError, http.client.HTTPException)
        with contextlib.closing(writer), contextlib.suppress(*broken):
            async with asyncio.timeout(SCRAPE_SECONDS):
                request, _, headers = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
                if not access.admits(http.client.parse_headers(io.BytesIO(headers))["Authorization"]):
                    writer.write(_response(HTTPStatus.UNAUTHORIZED, header="WWW-Authenticate: Bearer"))
                elif request.startswith((b"GET /metrics ", b"GET /metrics?")):
                    writer.write(_response(HTTPStatus.OK, await self._text()))
                else:
                    writer.write(_response(HTTPStatus.NOT_FOUND, b"The metrics are at /metrics.\n"))
                await writer.drain()

    async def _text(self) -> bytes:
        gauges = list(self._load())
        with contextlib.suppress(HannanError):  # the rest matter all the more when the store fails
            gauges.append(_gauge("jobs", "Jobs that are kept.", ["state"], (await self._jobs()).items()))
            gauges += _learner_gauges(await self._learners())
        snapshot: Any = SimpleNamespace(collect=lambda: [*self._registry.collect(), *gauges])
        return await asyncio.to_thread(generate_latest, snapshot)

    def _load(self) -> Iterable[GaugeMetricFamily]:
        lanes, budget = self._workers.lanes, self._workers.budget
        yield GaugeMetricFamily("hannan_calls_in_progress", "Calls that have not ended.", self._calls.in_progress)
        yield GaugeMetricFamily("hannan_queue_depth", "Computations waiting for a worker.", len(lanes.waiting))
        yield _gauge("workers_busy", "Computations running.", ["lane"], lanes.running.items())
        yield GaugeMetricFamily("hannan_memory_budget_bytes", "The memory that calls may hold.", budget.total)
        yield GaugeMetricFamily("hannan_memory_held_bytes", "The memory that calls hold.", budget.held)
        yield GaugeMetricFamily("process_resident_memory_bytes", "Memory in use.", psutil.Process().memory_info().rss)


def _learner_gauges(learners: Sequence[Any]) -> Iterable[GaugeMetricFamily]:
    pending = ((learner.name, learner.pending) for learner in learners)
    yield _gauge("learner_pending", "Decisions that await their outcome.", ["learner"], pending)
    for name, field in (("budget", "budgets"), ("spent", "spent"), ("reserved", "reserved")):
        rows = (
            (learner.name, resource, amount)
            for learner in learners
            for resource, amount in zip(learner.resources, getattr(learner, field), strict=True)
        )
        yield _gauge(f"learner_{name}", f"A learner's {name} amount of a resource.", ["learner", "resource"], rows)


def _gauge(name: str, help: str, labels: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"hannan_{name}", help, labels=labels)
    for *values, amount in rows:
        gauge.add_metric([str(value) for value in values], amount)
    return gauge


def _response(
    status: HTTPStatus, body: bytes = b"", header: str = f"Content-Type: {CONTENT_TYPE_PLAIN_0_0_4}"
) -> bytes:
    head = f"HTTP/1.1 {status.value} {status.phrase}\r\n{header}\r\nContent-Length: {len(body)}\r\nConnection: close"
    return f"{head}\r\n\r\n".encode() + body
