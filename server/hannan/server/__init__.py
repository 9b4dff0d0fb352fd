"""The gRPC server."""

from hannan.server.serving import running, serve
from hannan.server.settings import Settings

__all__ = ["Settings", "running", "serve"]
