"""The keyword options of the client's methods, for type checkers. The library's functions say what each means."""

import threading
from collections.abc import Sequence
from typing import TypedDict

from hannan.core.driver import OnProgress
from hannan.ranking.options import Layout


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


class BoundsKeywords(CallKeywords, total=False):
    epsilon: float
    tolerance: float | None
    time_limit: float | None
    check: bool


class SimulateKeywords(CallKeywords, total=False):
    epsilon: float


class RankKeywords(CallKeywords, Layout, total=False):
    task_scale: str
    resamples: int
    confidence: float
    seed: int
    tolerance: float | None
    time_limit: float | None
