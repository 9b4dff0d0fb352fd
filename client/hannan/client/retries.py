"""What a failed attempt at a call says, whether the server may have acted on it, and whether to try again."""

import re
import time
from enum import Enum, auto
from typing import Any, NamedTuple

from grpc import StatusCode

from hannan.client.channels import Endpoint
from hannan.errors import (
    Cancelled,
    DeadlineExceeded,
    HannanError,
    InvalidInput,
    Overloaded,
    Unauthenticated,
    Unavailable,
)
from hannan.wire.address import Address
from hannan.wire.errors import NO_EFFECT, from_status, server_error

FIRST_PATIENCE = 0.5  # before a server has ever been reached, the address is more likely wrong
SILENCE_SECONDS = 5.0  # after which a brief call tries another replica; it doubles each time

_UNSENT = re.compile(r"failed to connect to all addresses|errors resolving|DNS resolution failed")


class Fate(Enum):
    ANSWERED = auto()  # by Hannan's own code, or for good by gRPC or a proxy
    UNSENT = auto()  # no connection was made
    DROPPED = auto()  # gRPC cancels what it has not yet handed to a server that is stopping or swamped
    LOST = auto()  # the connection broke, or a proxy found no server
    LATE = auto()


class Failure(NamedTuple):
    error: HannanError
    fate: Fate

    @property
    def is_in_doubt(self) -> bool:
        """Whether the attempt may have taken effect. A fault or a cancellation can come at any point."""
        if self.fate is Fate.ANSWERED:
            return self.error.in_doubt or type(self.error) in (HannanError, Cancelled)
        return self.fate is not Fate.UNSENT

    @property
    def blames_server(self) -> bool:
        """Whether another replica might do better."""
        return self.fate is not Fate.ANSWERED or isinstance(self.error, Unavailable)


class Tries:
    """The attempts at one call so far, and whether to make another."""

    def __init__(
        self, timeout: float | None, patience: float, retry_seconds: float, replicas: int, is_brief: bool
    ) -> None:
        self._replicas, self._retry_seconds = replicas, retry_seconds
        self._end = time.monotonic() + timeout if timeout else None
        self._patience = patience
        self._silence = SILENCE_SECONDS if is_brief and self._replicas > 1 else None
        self._failing_since: dict[int, float] = {}
        self._count = 0
        self._is_in_doubt = self._was_refused = False

    def seconds(self) -> float | None:
        """The time for the next attempt."""
        left = self._end and self._end - time.monotonic()
        return min(left or self._silence, self._silence) if self._silence else left

    def pause_after(self, failure: Failure, endpoint: Endpoint, done: int, has_connected: bool) -> float | None:
        """The seconds before the next attempt, or None to give up."""
        (error, fate), now = failure, time.monotonic()
        waited = now - self._failing_since.setdefault(done, now)
        self._count += 1
        self._is_in_doubt |= failure.is_in_doubt
        was_refused, self._was_refused = self._was_refused, isinstance(error, Unauthenticated)
        pause, allowed = min(0.01 + waited / 8, 0.5), self._patience
        if self._was_refused:  # the server may have come up just after its token was looked for
            return 0.0 if endpoint.local_token() and not was_refused else None
        if isinstance(error, Overloaded):
            pause, allowed = float(error.retry_after), self._retry_seconds
        elif fate is Fate.DROPPED:
            allowed = allowed or self._retry_seconds
        elif fate is Fate.LATE and self._silence:
            self._silence *= 2
        elif fate is Fate.LATE or (fate is Fate.ANSWERED and getattr(error, "retry_after", None) is None):
            return None
        elif fate is Fate.UNSENT and self._count < self._replicas:
            pause, allowed = 0.0, waited
        elif not has_connected:
            allowed = min(allowed, FIRST_PATIENCE)
        return None if waited + pause > allowed or (self._end and now + 2 * pause >= self._end) else pause

    def worded(self, failure: Failure, change: str | None) -> Exception:
        """The last error, saying what is known of all the attempts. A repeated id is never refused as bad input."""
        error = failure.error
        error.in_doubt = False  # even if the server said so, of a commit that a mere read was part of
        if change is not None and self._is_in_doubt and not (change and isinstance(error, InvalidInput)):
            mark_in_doubt(error, change)
        elif failure.fate is Fate.LATE and not self._patience:
            error.advice = ("`time_limit=…` would return the best answer so far",)
        return error


def mark_in_doubt(error: HannanError, request_id: str) -> None:
    error.in_doubt, error.request_id = True, request_id or None
    error.args = tuple(text.replace(NO_EFFECT, "") for text in error.args)


def judge(failed: Any, address: Address) -> Failure:
    """A proxy's status comes with headers too, so only Hannan's own details show that the server spoke."""
    code, text, trailers = failed.code(), failed.details() or "", tuple(failed.trailing_metadata() or ())
    if (error := server_error(trailers)) is not None:
        return Failure(error, Fate.ANSWERED)
    if code is StatusCode.UNAVAILABLE and _UNSENT.match(text):
        return Failure(Unavailable(f"cannot reach a server at {address} ({_cause(text)})"), Fate.UNSENT)
    if code is StatusCode.UNAVAILABLE:
        return Failure(Unavailable(f"no answer came from the server at {address} ({_cause(text)})"), Fate.LOST)
    if code is StatusCode.CANCELLED and "closed" not in text:
        return Failure(Unavailable(f"the server at {address} dropped the call"), Fate.DROPPED)
    if code is StatusCode.DEADLINE_EXCEEDED:
        return Failure(DeadlineExceeded("the call timed out"), Fate.LATE)
    return Failure(from_status(code, text, trailers), Fate.ANSWERED)


def _cause(text: str) -> str:
    """gRPC's texts are long chains, whose last link is usually the cause, but for TLS may be "OK"."""
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return "its TLS certificate has expired, or is from an authority that this client does not trust"
    if re.search(r"Hostname Verification|not in peer certificate", text, re.IGNORECASE):
        return "its TLS certificate is for another name"
    if "WRONG_VERSION_NUMBER" in text:
        return "it does not use TLS"
    if re.search(r"SSL_ERROR|handshake failed", text, re.IGNORECASE):
        return "the TLS handshake failed"
    if _UNSENT.match(text) and re.search(r"Socket closed|reset by peer", text):
        return "it closed the connection, and may need TLS or a client certificate"
    return text.rpartition(": ")[2]
