"""Prometheus metrics, over HTTP under the same TLS and tokens as the calls."""

import asyncio
import contextlib
import functools
import socket
import socketserver
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import Any, cast

import psutil
from prometheus_client import CollectorRegistry, Counter, Histogram, MetricsHandler
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from hannan.errors import HannanError
from hannan.runtime.processes import resident_bytes
from hannan.server.access import Access, cannot_listen
from hannan.server.callers import Caller, Scope, caller
from hannan.server.handlers import Calls
from hannan.server.learners.cache import Reading
from hannan.server.learners.stored import tally_of
from hannan.server.workers import Workers
from hannan.wire.address import Address
from hannan.wire.learners import REASONS, resource_labels

BUCKETS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
SCRAPE_SECONDS = 10


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: tuple[str, int], handler: Any) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A peer that hangs up or fails its handshake is not worth a traceback."""


class Metrics:
    def __init__(
        self,
        calls: Calls,
        workers: Workers,
        jobs: Callable[[], Awaitable[dict[str, int]]],
        learners: Callable[[Sequence[str]], Awaitable[Sequence[Reading]]],
    ) -> None:
        self._calls, self._workers, self._jobs, self._learners = calls, workers, jobs, learners
        self._registry = registry = CollectorRegistry()
        counts = Counter("hannan_calls", "Calls that have ended.", ["method", "code", "reason"], registry=registry)
        times = Histogram("hannan_call_seconds", "Time to answer.", ["method"], registry=registry, buckets=BUCKETS)
        self._count, self._times = functools.cache(counts.labels), functools.cache(times.labels)
        calls.observe, self._loop = self._observe, asyncio.get_running_loop()
        registry.register(self)

    def _observe(self, method: str, code: str, reason: str, seconds: float) -> None:
        self._count(method, code, reason).inc()
        self._times(method).observe(seconds)

    @contextlib.contextmanager
    def served(self, address: Address, access: Access) -> Iterator[Address]:
        """prometheus_client's own server checks no token, and waits on a silent peer."""

        class Handler(MetricsHandler):
            registry, timeout = self._registry, SCRAPE_SECONDS

            def do_GET(self) -> None:
                if (who := access.identify(self.headers["Authorization"])) is None:
                    self.send_response(HTTPStatus.UNAUTHORIZED)
                    self.send_header("WWW-Authenticate", "Bearer")
                    self.end_headers()
                elif self.path.partition("?")[0] == "/metrics":
                    caller.set(who)  # each request has a thread of its own
                    super().do_GET()
                else:
                    self.send_error(HTTPStatus.NOT_FOUND, explain="The metrics are at /metrics")

        try:
            server = _Server((address.host.strip("[]"), address.port), Handler)
        except OSError:
            raise cannot_listen(address) from None
        if access.tls.cert:
            server.socket = access.tls.server_context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.1,), name="hannan-metrics", daemon=True).start()
        with server, contextlib.ExitStack() as stack:
            stack.callback(server.shutdown)
            yield address._replace(port=server.server_address[1])

    def collect(self) -> list[Metric]:
        return asyncio.run_coroutine_threadsafe(self._gauges(caller.get()), self._loop).result()

    async def _gauges(self, who: Caller) -> list[Metric]:
        """A learner is shown only to those who may use it, or may read all metrics."""
        gauges = list(self._load())
        prefixes = ("",) if who.has(Scope.METRICS) else who.learner_prefixes
        try:
            async with asyncio.timeout(SCRAPE_SECONDS / 2):
                gauges.append(_gauge("jobs", "Jobs that are kept.", ["state"], (await self._jobs()).items()))
            gauges += _learner_metrics(await self._learners(prefixes)) if prefixes else []
            is_up = True
        except (HannanError, TimeoutError):  # the rest matter all the more
            is_up = False
        return [*gauges, GaugeMetricFamily("hannan_store_up", "Whether the store answered.", is_up)]

    def _load(self) -> Iterable[Metric]:
        lanes, budget = self._workers.lanes, self._workers.budget
        yield GaugeMetricFamily("hannan_calls_in_progress", "Calls that have not ended.", self._calls.in_progress)
        yield GaugeMetricFamily("hannan_queue_depth", "Computations waiting for a worker.", len(lanes.waiting))
        yield _gauge("workers_busy", "Computations running.", ["lane"], lanes.running.items())
        yield GaugeMetricFamily("hannan_memory_budget_bytes", "The memory that calls may hold.", budget.total)
        yield GaugeMetricFamily("hannan_memory_held_bytes", "The memory that calls hold.", budget.held)
        yield GaugeMetricFamily("hannan_memory_workers_bytes", "The memory of worker processes.", resident_bytes())
        yield GaugeMetricFamily("process_resident_memory_bytes", "Memory in use.", psutil.Process().memory_info().rss)


def _learner_metrics(readings: Sequence[Reading]) -> Iterable[Metric]:
    """These are the store's, so every replica reports the same."""
    damaged = [(name, 1) for name, summary, _ in readings if summary is None]
    yield _gauge("learner_damaged", "A learner whose rows are damaged.", ["learner"], damaged)
    whole = [(summary, accounts, tally_of(accounts)) for _, summary, accounts in readings if summary is not None]
    rows: Iterable[tuple[Any, ...]] = ((it.name, it.pending) for it, _, _ in whole)
    yield _gauge("learner_pending", "Decisions that await their outcome.", ["learner"], rows)
    rows = ((it.name, float(accounts["reward"])) for it, accounts, _ in whole if "reward" in accounts)
    yield _gauge("learner_reward", "What a learner has earned.", ["learner"], rows)
    for name, field in (("budget", "budgets"), ("spent", "spent"), ("reserved", "reserved")):
        rows = (
            (it.name, resource, amount)
            for it, _, _ in whole
            for resource, amount in zip(resource_labels(it.resources, len(it.budgets)), getattr(it, field), strict=True)
        )
        yield _gauge(f"learner_{name}", f"A learner's {name} amount of a resource.", ["learner", "resource"], rows)
    rows = ((it.name, tally["pulls"]) for it, _, tally in whole)
    yield _counter("learner_pulls", "Decisions that had an arm or an action.", ["learner"], rows)
    rows = ((it.name, why, tally[str(n)]) for it, _, tally in whole if it.kind == "bwk" for n, why in REASONS.items())
    yield _counter("learner_refusals", "Decisions that had no arm.", ["learner", "reason"], rows)
    rows = ((it.name, accounts["expired"] + tally["late"]) for it, accounts, tally in whole)
    yield _counter("learner_expiries", "Decisions that expired, even if reported later.", ["learner"], rows)


def _family(kind: Any, name: str, help: str, labels: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> Metric:
    family = kind(f"hannan_{name}", help, labels=labels)
    for *values, amount in rows:
        family.add_metric([str(value) for value in values], amount)
    return cast(Metric, family)


_gauge, _counter = (functools.partial(_family, kind) for kind in (GaugeMetricFamily, CounterMetricFamily))
