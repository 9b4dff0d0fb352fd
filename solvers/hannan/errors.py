"""The errors that Hannan raises, the same in-process and through a client."""


class HannanError(Exception):
    """Base of every error that Hannan raises on purpose.

    Attributes:
        in_doubt: whether the call that failed may have changed something on the server all the same.
        request_id: the id under which to repeat such a call, if it needs one.
    """

    in_doubt = False
    request_id: str | None = None

    def __str__(self) -> str:
        how = f"repeat it with request_id={self.request_id!r}" if self.request_id else "repeat it"
        return super().__str__() + f". The call may have taken effect; {how}, and it counts only once" * self.in_doubt


class InvalidInput(HannanError, ValueError):
    """The input is wrong. `path` names the place, such as `costs[0][2]`, and `reason` the cause."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


class TooLarge(InvalidInput):
    """The input is past a stated limit, or the work would not fit in memory."""


class NotFound(InvalidInput):
    """The server keeps nothing of that name."""


class AlreadyExists(InvalidInput):
    """The server already keeps something of that name."""


class NotInstalled(HannanError, ImportError):
    """This install lacks what was asked for, as `hannan-client` lacks the solvers."""


class Cancelled(HannanError):
    """The caller cancelled the work."""


class DeadlineExceeded(HannanError, TimeoutError):
    """The call's deadline passed. A `time_limit`, in contrast, returns the best answer so far."""


class Unavailable(HannanError, ConnectionError):
    """The server could not be reached, or could not use its store. If that may pass, it gives `retry_after`."""

    def __init__(self, message: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Overloaded(Unavailable):
    """The server has no room for the call just now. It suggests another try after `retry_after` seconds."""

    retry_after: float

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        super().__init__(message, retry_after)


class Unauthenticated(HannanError):
    """The server wants a bearer token, and the call had none that it knows."""


class PermissionDenied(HannanError):
    """The server knows the call's token, whose scopes do not cover the call."""


class StoreDamaged(HannanError):
    """What a store holds is not what was written to it. The message names the part."""
