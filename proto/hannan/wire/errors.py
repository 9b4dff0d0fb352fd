"""Hannan's errors as gRPC statuses, and back. The details follow Google's error model: ErrorInfo and its kin."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from grpc import StatusCode

from hannan.errors import (
    AlreadyExists,
    Cancelled,
    DeadlineExceeded,
    HannanError,
    InvalidInput,
    NotFound,
    Overloaded,
    PermissionDenied,
    StoreDamaged,
    TooLarge,
    Unauthenticated,
    Unavailable,
    ending,
)

DOMAIN = "hannan"
DETAILS_KEY = "grpc-status-details-bin"
PUSHBACK_KEY = "grpc-retry-pushback-ms"
# Past 8 KB of trailers gRPC may replace the status with its own. These limits keep well clear, escapes included.
MAX_PATH_BYTES = 200
MAX_MESSAGE_BYTES = 700
MAX_ADVICE_BYTES = 300
NO_EFFECT = ", and the call had no effect"  # which a client takes back if an earlier attempt may have had one

_IN_DOUBT = ". The call may have taken effect; send it again with the same request_id, and it counts only once"

Trailers = Iterable[tuple[str, str | bytes]]

# A subclass comes before its base. A status without details becomes the first error that has its code.
_KINDS: dict[str, tuple[type[HannanError], StatusCode]] = {
    "TOO_LARGE": (TooLarge, StatusCode.RESOURCE_EXHAUSTED),
    "NOT_FOUND": (NotFound, StatusCode.NOT_FOUND),
    "ALREADY_EXISTS": (AlreadyExists, StatusCode.ALREADY_EXISTS),
    "INVALID_INPUT": (InvalidInput, StatusCode.INVALID_ARGUMENT),
    "CANCELLED": (Cancelled, StatusCode.CANCELLED),
    "DEADLINE_EXCEEDED": (DeadlineExceeded, StatusCode.DEADLINE_EXCEEDED),
    "OVERLOADED": (Overloaded, StatusCode.RESOURCE_EXHAUSTED),
    "UNAUTHENTICATED": (Unauthenticated, StatusCode.UNAUTHENTICATED),
    "PERMISSION_DENIED": (PermissionDenied, StatusCode.PERMISSION_DENIED),
    "STORE_DAMAGED": (StoreDamaged, StatusCode.DATA_LOSS),
    "UNAVAILABLE": (Unavailable, StatusCode.UNAVAILABLE),
    "INTERNAL": (HannanError, StatusCode.INTERNAL),
}


def error_fields(error: HannanError) -> dict[str, Any]:
    """The fields of the Error message.

    Only whole pieces of advice go in `advice`, since a mark that was cut would be none. The message always ends with
    as much of the first as fits.
    """
    reason = next(reason for reason, (kind, _) in _KINDS.items() if isinstance(error, kind))
    path = _cut(error.path, MAX_PATH_BYTES) if isinstance(error, InvalidInput) else ""
    advice, end = error.advice, _cut(ending(error.advice), MAX_ADVICE_BYTES)
    while len(json.dumps(advice)) > MAX_ADVICE_BYTES:
        advice = advice[:-1]
    message = _cut(error.cause, MAX_MESSAGE_BYTES - len(end.encode())) + end
    return {"reason": reason, "path": path, "message": message, "advice": advice}


def from_fields(reason: str, path: str, message: str, advice: Sequence[str] = ()) -> HannanError:
    kind, _ = _KINDS.get(reason, _KINDS["INTERNAL"])
    cause = message.removesuffix(ending(advice))
    error = kind(path, cause) if issubclass(kind, InvalidInput) else kind(cause)
    error.advice = tuple(advice)
    return error


def from_message(error: Any) -> HannanError:
    return from_fields(error.reason, error.path, error.message, error.advice)


def to_status(error: HannanError) -> tuple[StatusCode, str, Trailers]:
    """The code, text and trailers that a failed call ends with."""
    from google.rpc import error_details_pb2, status_pb2  # only failures pay for the import

    fields = error_fields(error)
    _, code = _KINDS[fields["reason"]]
    text = str(from_fields(**fields)) + _IN_DOUBT * error.in_doubt
    fields |= {"advice": json.dumps(advice)} if (advice := fields.pop("advice")) else {}
    fields |= {"in_doubt": "true"} if error.in_doubt else {}
    status = status_pb2.Status(code=code.value[0], message=text)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=fields.pop("reason"), domain=DOMAIN, metadata=fields))
    if isinstance(error, InvalidInput):
        violation = {"field": fields["path"], "description": fields["message"]}
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
    pushback = -1 if isinstance(error, TooLarge) else None  # tells gRPC's own retry policies not to try again
    if isinstance(error, Unavailable) and error.retry_after is not None:
        pushback, retry = round(1000 * error.retry_after), error_details_pb2.RetryInfo()
        retry.retry_delay.FromMilliseconds(pushback)
        status.details.add().Pack(retry)
    hint = () if pushback is None else ((PUSHBACK_KEY, str(pushback)),)
    return code, text, ((DETAILS_KEY, status.SerializeToString()), *hint)


def server_error(trailers: Trailers) -> HannanError | None:
    """The error that the server raised, if the status is its own."""
    from google.rpc import error_details_pb2, status_pb2

    info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
    details = status_pb2.Status.FromString(dict(trailers).get(DETAILS_KEY, b"")).details
    if not any(detail.Unpack(info) and info.domain == DOMAIN for detail in details):
        return None
    advice = json.loads(info.metadata.get("advice", "[]"))
    error = from_fields(info.reason, info.metadata["path"], info.metadata["message"], advice)
    error.in_doubt = "in_doubt" in info.metadata
    if isinstance(error, Unavailable) and any(detail.Unpack(retry) for detail in details):
        error.retry_after = retry.retry_delay.ToMilliseconds() / 1000
    return error


def from_status(code: StatusCode, text: str, trailers: Trailers) -> HannanError:
    """The error that the server raised, or else the nearest to what gRPC itself reports."""
    reason = next((reason for reason, (_, own) in _KINDS.items() if own is code), None)
    return server_error(trailers) or (from_fields(reason, "", text) if reason else HannanError(f"{code.name}: {text}"))


def _cut(text: str, limit: int) -> str:
    encoded = text.encode(errors="replace")
    return encoded[:limit].decode(errors="ignore") + ("…" if len(encoded) > limit else "")
