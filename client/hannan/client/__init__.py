"""The client library: Hannan's computations on a server, with the same options, results and errors."""

from hannan.client.asynchronous import AsyncClient
from hannan.client.blocking import Client

__all__ = ["AsyncClient", "Client"]
