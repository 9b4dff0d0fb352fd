"""Addresses of the form HOST:PORT."""

import ipaddress
from typing import NamedTuple

from hannan.errors import InvalidInput
from hannan.model import validate

DEFAULT_ADDRESS = "127.0.0.1:50051"


class Address(NamedTuple):
    """An IPv6 host keeps its brackets."""

    host: str
    port: int

    @classmethod
    def checked(cls, value: object, path: str) -> "Address":
        text = validate.text(value, path).strip()
        host, _, port = text.rpartition(":")
        is_host = bool(host) and "/" not in host and (":" not in host or (host[0], host[-1]) == ("[", "]"))
        if not (is_host and port.isdecimal() and len(port) <= 5 and int(port) < 2**16):
            raise InvalidInput(path, f"must be HOST:PORT, such as {DEFAULT_ADDRESS}, not {text[:60]!r}")
        return cls(host.lower(), int(port))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
