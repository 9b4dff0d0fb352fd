"""What an operator can set."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from hannan.core import validate
from hannan.core.threads import CORES
from hannan.errors import InvalidInput
from hannan.wire.address import DEFAULT_ADDRESS, Address


@dataclass(frozen=True)
class Settings:
    """How a server runs.

    Attributes:
        listen: a loopback HOST:PORT. Port 0 takes any free port.
        data: the folder of the store; by default, the platform's user-data folder.
        workers: how many computations run at once; the rest wait. With more than there are cores, a few long ones
            don't hold up the short ones.
        max_message_bytes: the largest single message to accept.
        max_data_bytes: the most that may follow one task in chunks.
        grace_seconds: how long running calls have to finish once the server is told to stop.
        keep_reply_bytes: how much of the latest replies to keep, for requests that are sent again.
        keep_decisions: how many of each learner's latest decisions to keep in its log.
    """

    listen: str = DEFAULT_ADDRESS
    data: str | Path | None = None
    workers: int = 4 * CORES
    max_message_bytes: int = 2**26
    max_data_bytes: int = 2**34
    grace_seconds: float = 2.0
    keep_reply_bytes: int = 2**30
    keep_decisions: int = 10_000_000

    def __post_init__(self) -> None:
        if not self.address.is_loopback:
            raise InvalidInput("listen", f"must be a loopback address, not {self.listen}: calls are not authenticated")
        validate.count(self.workers, "workers", least=1)
        validate.count(self.max_message_bytes, "max_message_bytes", least=2**21, most=2**31 - 1)
        validate.count(self.max_data_bytes, "max_data_bytes")
        validate.number(self.grace_seconds, "grace_seconds", least=0)
        validate.count(self.keep_reply_bytes, "keep_reply_bytes", least=2**20)
        validate.count(self.keep_decisions, "keep_decisions", least=1)
        if self.data == "":  # as an unset shell variable gives
            raise InvalidInput("data", "must name a folder")

    @property
    def folder(self) -> Path:
        if self.data is None:
            return platformdirs.user_data_path("hannan", appauthor=False)
        return Path(self.data).expanduser()

    @property
    def address(self) -> Address:
        address = Address.checked(self.listen, "listen")
        # gRPC would bind whichever of localhost's two addresses is free, and so share a port with another server.
        return address._replace(host="127.0.0.1") if address.host == "localhost" else address
