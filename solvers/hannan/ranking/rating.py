"""`rank`: turn results into a zero-sum game, solve it, and rate every agent against its equilibrium."""

import os
import threading
from typing import Unpack

from hannan.core.driver import OnProgress
from hannan.ranking.model import Results
from hannan.ranking.options import DEFAULT_RESAMPLES, Layout
from hannan.ranking.results import Ranking


def rank(
    results: Results | str | os.PathLike[str],
    *,
    task_scale: str = "range",
    resamples: int = DEFAULT_RESAMPLES,
    confidence: float = 0.95,
    seed: int = 0,
    tolerance: float | None = None,
    time_limit: float | None = None,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
    **layout: Unpack[Layout],
) -> Ranking:
    """Rate agents against the maximum-entropy Nash equilibrium of their results.

    Args:
        results: results, or the path of a file, which `read` is given with `layout`.
        task_scale: "range" scales each task from its worst agent (0) to its best (1); "none" leaves scores as they are.
        resamples: how many times to resample a match log, for intervals at level `confidence`; 0 for none.
        seed: fixes the resamples.
        tolerance: the largest gap to accept. By default it is a millionth of the ordinary difference between results.
        time_limit: after this many seconds, return the best answer and the resamples so far.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    raise NotImplementedError("ranking")
