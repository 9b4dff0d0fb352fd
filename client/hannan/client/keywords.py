"""The keyword options of the client's methods, for type checkers. The library's functions say what each means."""

import threading
from collections.abc import Sequence
from typing import TypedDict

from numpy.typing import ArrayLike

from hannan.model.bwk.instance import Instance
from hannan.model.ranking.options import Layout
from hannan.runtime.driver import OnProgress
from hannan.wire.credentials import File


class ConnectionKeywords(TypedDict, total=False):
    """What a client takes. Any of the TLS files implies `tls`.

    Attributes:
        token: a bearer token. Unless the server is on this machine, it needs TLS. One that this account's server
            on loopback has made for itself is found unasked.
        token_file: a file whose first line is that token.
        tls: encrypt, trusting the public authorities.
        tls_ca: trust this authority's PEM file instead.
        tls_cert: the client's own PEM certificate, for a server that requires one.
        tls_key: its key.
        retry_seconds: how long to keep trying a server that says it is busy; 60 by default.
    """

    token: str | None
    token_file: File | None
    tls: bool
    tls_ca: File | None
    tls_cert: File | None
    tls_key: File | None
    retry_seconds: float


class CallKeywords(TypedDict, total=False):
    """What every method takes. Past `timeout` seconds the server stops, and the call raises DeadlineExceeded."""

    progress: OnProgress | None
    cancel: threading.Event | None
    timeout: float | None


class VerifyKeywords(CallKeywords, total=False):
    tolerance: float | None


class SolveKeywords(CallKeywords, total=False):
    algorithm: str | Sequence[str] | None
    tolerance: float | None
    rounds: int | None
    time_limit: float | None
    seed: int
    check: bool


class GameKeywords(SolveKeywords, total=False):
    start: Sequence[ArrayLike] | None
    step: float | None
    history: bool


class TimedKeywords(CallKeywords, total=False):
    time_limit: float | None


class EquilibriaKeywords(TimedKeywords, total=False):
    check: bool


class LogitKeywords(TimedKeywords, total=False):
    tolerance: float | None


class BoundsKeywords(CallKeywords, total=False):
    epsilon: float
    tolerance: float | None
    time_limit: float | None
    check: bool


class SimulateKeywords(CallKeywords, total=False):
    epsilon: float
    delay: int
    reward_delay: int
    rated: float
    drift_to: Instance | None
    drift_start: float | None
    drift_end: float | None
    shuffle: bool
    sweep: bool | ArrayLike | None
    check: bool
    time_limit: float | None


class RankKeywords(CallKeywords, Layout, total=False):
    prior: str
    task_scale: str
    resamples: int
    confidence: float
    seed: int
    tolerance: float | None
    time_limit: float | None


class ChangeKeywords(TypedDict, total=False):
    """A `request_id` of your own makes the call safe to repeat even from another process; by default one is made."""

    request_id: str | None
    timeout: float | None
