"""The client library: Hannan's computations on a server, with the same options, results and errors."""

from hannan.client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]
