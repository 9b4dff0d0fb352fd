"""What an operator can set. A setting is declared once, for its default, its check, its flag and its variable."""

import dataclasses
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.runtime.machine import machine_memory
from hannan.runtime.threads import CORES
from hannan.server.logs import Level
from hannan.wire.address import DEFAULT_ADDRESS, Address
from hannan.wire.credentials import File, checked_token

Value = TypeVar("Value")


class Kind(StrEnum):
    """Each value is what stands for the setting's own in `--help`."""

    COUNT = "N"
    BYTES = "SIZE"
    SECONDS = "S"
    ADDRESS = "HOST:PORT"
    FILE = "FILE"
    FOLDER = "DIR"
    TEXT = "TEXT"
    SWITCH = "SWITCH"
    URL = "URL"  # may hold a password
    TOKEN = "TOKEN"  # has no flag, which `ps` would show


def setting(default: Value, help: str, kind: Kind, **bounds: Any) -> Value:
    """A field of Settings. `bounds` go to the check of a number, and a default of None makes it optional."""
    metadata = {"help": help, "kind": kind, "bounds": bounds}
    return dataclasses.field(default=default, repr=kind not in (Kind.TOKEN, Kind.URL), metadata=metadata)


def variable(field: "dataclasses.Field[Any]") -> str:
    return f"HANNAN_{field.name.upper()}"


def is_postgres(place: str) -> bool:
    return place.startswith(("postgresql://", "postgres://"))


def is_like_address(place: str) -> bool:
    """Even a mistyped one, or libpq's other form, of which no folder must be made."""
    return bool(re.search(r"://|^postgres(ql)?:|(^|\s)(host|dbname|user|password)\s*=", place))


def checked(field: "dataclasses.Field[Any]", value: object) -> object:
    if value is None and field.default is None:
        return None
    name, bounds = field.name, field.metadata["bounds"]
    match field.metadata["kind"]:
        case Kind.COUNT | Kind.BYTES:
            return validate.count(value, name, **bounds)
        case Kind.SECONDS:
            return validate.number(value, name, **bounds)
        case Kind.ADDRESS:
            return str(Address.checked(value, name))
        case Kind.TEXT:
            return validate.text(value, name)
        case Kind.URL if not (isinstance(value, str) and is_postgres(value)):
            raise InvalidInput(name, "must start with postgresql://", "for SQLite, name a folder with `data=…` instead")
        case Kind.TOKEN:
            return checked_token(value, name)
        case Kind.SWITCH if not isinstance(value, bool):
            raise InvalidInput(name, "must be True or False")
        # An unset shell variable gives "".
        case Kind.FILE | Kind.FOLDER as kind if not (value and isinstance(value, str | os.PathLike)):
            raise InvalidInput(name, f"must name a {kind.name.lower()}")
        case Kind.FOLDER if is_like_address(str(value)):  # each replica would make an empty store of its own
            raise InvalidInput(name, "must name a folder", "a PostgreSQL address goes in `store=…`")
    return value


@dataclass(frozen=True)
class Settings:
    """How a server runs. `hannan serve` has a flag and an environment variable for each field."""

    listen: str = setting(DEFAULT_ADDRESS, "Where to listen. Port 0 takes any free one.", Kind.ADDRESS)
    data: File | None = setting(None, "Where learners and jobs are kept, if not in the user-data folder.", Kind.FOLDER)
    store: str | None = setting(None, "Keep learners and jobs in this PostgreSQL database, for replicas.", Kind.URL)

    tls_cert: File | None = setting(None, "Encrypt calls, with this PEM certificate chain.", Kind.FILE)
    tls_key: File | None = setting(None, "The certificate's PEM key.", Kind.FILE)
    tls_client_ca: File | None = setting(None, "Require client certificates from this authority.", Kind.FILE)
    token_file: File | None = setting(None, "Require a bearer token from this file, which may change.", Kind.FILE)
    token: str | None = setting(None, "Require this bearer token.", Kind.TOKEN)
    insecure: bool = setting(False, "Need neither TLS nor authentication, on any address.", Kind.SWITCH)

    workers: int = setting(max(4, 2 * CORES), "Computations that run at once.", Kind.COUNT, least=1)
    quick_workers: int = setting(CORES, "More workers, kept for small and short computations.", Kind.COUNT)
    max_queue: int = setting(256, "Computations that may wait for a worker.", Kind.COUNT)
    memory_budget: int = setting(
        machine_memory().total // 2, "The memory that calls may hold between them.", Kind.BYTES, least=2**24
    )
    max_message_bytes: int = setting(2**26, "The largest single message.", Kind.BYTES, least=2**21, most=2**31 - 1)
    max_data_bytes: int = setting(2**34, "The most array data that one request may stream in chunks.", Kind.BYTES)
    max_call_seconds: float = setting(3600, "The longest that a call may compute.", Kind.SECONDS, positive=True)
    stall_seconds: float = setting(30, "How long a transfer may stand still.", Kind.SECONDS, positive=True)
    min_upload_rate: int = setting(2**17, "The slowest upload to wait for, in bytes a second.", Kind.BYTES, least=1)

    keep_reply_bytes: int = setting(
        2**30, "The room for saved replies, which make retries safe.", Kind.BYTES, least=2**20
    )
    keep_decisions: int = setting(10_000_000, "Decisions kept in each learner's log.", Kind.COUNT, least=1)

    job_workers: int = setting(2, "Jobs that run at once, each on one of the workers.", Kind.COUNT, least=1)
    max_jobs: int = setting(10_000, "Jobs kept, whether waiting, running or ended.", Kind.COUNT)
    max_job_bytes: int = setting(2**35, "The disk that jobs' inputs and answers may take.", Kind.BYTES)
    keep_job_seconds: float = setting(7 * 86400, "How long a job is kept once it has ended.", Kind.SECONDS, least=1)
    takeover_seconds: float = setting(
        10, "How long until a silent replica's jobs are taken over.", Kind.SECONDS, least=2
    )
    scheduler: str | None = setting(None, "Send batches, simulations and bootstraps to this Dask scheduler.", Kind.TEXT)

    metrics: str | None = setting(None, "Serve Prometheus metrics here, at /metrics.", Kind.ADDRESS)
    health: str | None = setting(None, "Answer health checks here too, with no TLS and no token.", Kind.ADDRESS)
    log_level: str = setting("info", "Log every call (info), refusals (warning) or only faults (error).", Kind.TEXT)
    warm: bool = setting(True, "Compile the solvers before the health check says SERVING.", Kind.SWITCH)
    grace_seconds: float = setting(20, "How long running calls have to finish on SIGTERM.", Kind.SECONDS, least=0)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, checked(field, getattr(self, field.name)))
        object.__setattr__(self, "log_level", validate.choice(self.log_level, Level, "log_level").value)
        object.__setattr__(self, "scheduler", validate.scheduler(self.scheduler))
        if self.tls_client_ca and not self.tls_cert:
            raise InvalidInput(
                "tls_client_ca", "works only on a server that has a certificate", "give `tls_cert` and `tls_key` too"
            )
        lacks = [] if self.tls_cert else ["encryption (`tls_cert` and `tls_key`)"]
        if not (self.token or self.token_file or self.tls_client_ca):
            lacks.append("authentication (`token_file` or `tls_client_ca`)")
        if lacks and (exposed := self.exposed) and not self.insecure:
            raise InvalidInput(
                exposed,
                f"{getattr(self, exposed)} is not a loopback address",
                f"it needs {' and '.join(lacks)} or, if something else guards it, `insecure=True`",
            )

    @property
    def folder(self) -> Path:
        if self.data is None:
            return platformdirs.user_data_path("hannan", appauthor=False)
        return Path(self.data).expanduser()

    @property
    def addresses(self) -> dict[str, Address]:
        """Each that the server listens on, by the name of its setting."""
        given = {"listen": self.listen, "metrics": self.metrics, "health": self.health}
        return {name: _to_bind(Address.checked(text, name)) for name, text in given.items() if text is not None}

    @property
    def exposed(self) -> str | None:
        """The name of an address that other machines can reach, if one tells more than the server's health."""
        return next((name for name, it in self.addresses.items() if name != "health" and not it.is_loopback), None)


def _to_bind(address: Address) -> Address:
    # gRPC would bind whichever of localhost's two addresses is free, and so share a port with another server.
    return address._replace(host="127.0.0.1") if address.host == "localhost" else address
