"""The errors that Hannan raises, the same in-process and through a client.

An error's cause may quote the user's text, and is never rewritten. Only its advice names options, each in backquotes
as in `time_limit=…` or `sheet='2031'`, so that Python can show the keyword and the command its flag.
"""

import re
from collections.abc import Collection, Sequence
from typing import Self

# A value is a literal, so the user's text in it, put there by !r, cannot end the mark.
MARK = re.compile(r"""`(?P<name>\w+)(?:=(?P<value>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.…]+))?`""")


class HannanError(Exception):
    """Base of every error that Hannan raises on purpose.

    Attributes:
        advice: ways to mend it, with their options marked. The message ends with the first, and an interface that
            lacks one of its options shows the next.
        in_doubt: whether the call that failed may have changed something on the server all the same.
        request_id: the id under which to repeat such a call, if it needs one.
    """

    in_doubt = False
    request_id: str | None = None

    def __init__(self, *args: object, advice: Sequence[str] = ()) -> None:
        super().__init__(*args)
        self.advice = tuple(advice)

    def __str__(self) -> str:
        how = f"repeat it with request_id={self.request_id!r}" if self.request_id else "repeat it"
        doubt = f". The call may have taken effect; {how}, and it counts only once" * self.in_doubt
        return self.cause + ending(self.advice) + doubt

    @property
    def cause(self) -> str:
        """The message without its place and its advice."""
        return str(self.args[-1]) if self.args else ""


class InvalidInput(HannanError, ValueError):
    """The input is wrong. `path` names the place, such as `costs[0][2]`, and `reason` the cause, with any advice."""

    def __init__(self, path: str, reason: str, *advice: str) -> None:
        super().__init__(path, reason, advice=advice)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason

    @property
    def reason(self) -> str:
        return self.cause + ending(self.advice)

    def at(self, path: str, lacking: Collection[str] = ()) -> Self:
        """The same error at another place, without any advice that needs an option which the caller is `lacking`."""
        possible = (each for each in self.advice if not any(mark["name"] in lacking for mark in MARK.finditer(each)))
        return type(self)(path, self.cause, *possible)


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


class FileName(str):
    """The `path` of an error that is a file's name, and so no keyword, whatever it looks like."""


def ending(advice: Sequence[str]) -> str:
    """What advice adds to a message in Python."""
    return "; " + MARK.sub(lambda mark: mark[0][1:-1], advice[0]) if advice else ""
