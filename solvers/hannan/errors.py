"""The errors that Hannan raises, the same in-process and through a client."""


class HannanError(Exception):
    """Base of every error that Hannan raises on purpose."""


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
    """The server could not be reached, or could not use its store."""


class Overloaded(Unavailable):
    """The server has no room for the call just now. It suggests another try after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unauthenticated(HannanError):
    """The server wants a bearer token, and the call had none that it knows."""
