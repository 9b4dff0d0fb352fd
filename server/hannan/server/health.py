"""What the server tells a load balancer or a container's probe."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckResponse

from hannan.server.access import cannot_listen
from hannan.server.store.commits import Store
from hannan.wire import learners
from hannan.wire.address import Address
from hannan.wire.calls import JOB_SERVICE, OPERATIONS, SERVICE

_LOOK_SECONDS = 0.2


class Health(health.aio.HealthServicer):
    def __init__(self, store: Store, is_warm: bool) -> None:
        super().__init__()
        self.is_warm, self._store = is_warm, store
        self._told: dict[str, bool] = {}

    async def update(self) -> None:
        has_store = self._store.is_reachable
        verdicts = {
            health.OVERALL_HEALTH: self.is_warm and has_store,
            SERVICE.full_name: self.is_warm,
            JOB_SERVICE.full_name: has_store,
            OPERATIONS.full_name: has_store,
            learners.SERVICE.full_name: True,  # for liveness, and a restart would not bring a database back
        }
        changed, self._told = verdicts.items() - self._told.items(), verdicts
        for name, is_serving in changed:
            await self.set(name, HealthCheckResponse.SERVING if is_serving else HealthCheckResponse.NOT_SERVING)

    async def follow_store(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self.update()

    @contextlib.asynccontextmanager
    async def alone_at(self, address: Address) -> AsyncIterator[Address]:
        """Answer at a further address, in the clear, since a container's probe has no certificates."""
        server = grpc.aio.server(options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 2**10)])
        health_pb2_grpc.add_HealthServicer_to_server(self, server)
        try:
            address = address._replace(port=server.add_insecure_port(str(address)))
        except RuntimeError:
            raise cannot_listen(address) from None
        await server.start()
        try:
            yield address
        finally:
            await server.stop(0)
