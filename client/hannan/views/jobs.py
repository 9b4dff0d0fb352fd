"""Where jobs stand."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from hannan.formats.documents import Document
from hannan.model.words import counted
from hannan.views.blocks import Block, Sentence, Table, Tone
from hannan.views.text import small

_TONES = {"succeeded": Tone.GOOD, "failed": Tone.BAD, "cancelled": Tone.DOUBT}
_TIMES = {"create_time": "Submitted", "start_time": "Started", "end_time": "Ended", "expire_time": "Kept until"}


def job_view(job: Any) -> Iterator[Block]:
    yield Sentence(f"{job.name}: {job.state}", _TONES.get(job.state, Tone.ANSWER))
    rows = [("Title", job.title), ("Progress", _progress(job))]
    rows += [(label, _local(time)) for field, label in _TIMES.items() if (time := getattr(job, field))]
    rows += [("Interrupted", counted(job.crashes, "time"))] * bool(job.crashes)
    yield Table("", ("", ""), "<<", [row for row in rows if row[1]])
    if job.state == "failed":
        yield Sentence(str(job.error), Tone.BAD)


def jobs_view(jobs: Sequence[Any]) -> Iterator[Block]:
    rows = [
        (
            job.name,
            Sentence(job.state, _TONES.get(job.state, Tone.PLAIN)),
            _local(job.create_time),
            job.title or job.kind,
        )
        for job in jobs
    ]
    yield Table("", ("Job", "State", "Submitted", "Title"), "<<<<", rows) if rows else Sentence("There are no jobs.")


def job_document(job: Any) -> Document:
    times = {field: time and time.isoformat() for field in _TIMES for time in [getattr(job, field)]}
    return {**vars(job), **times, "error": job.error and str(job.error)}


def _progress(job: Any) -> str:
    if (progress := job.progress) is None:
        return ""
    steps = f"{progress.done:,}" + (f" of {progress.total:,}" if progress.total else "")
    return f"{progress.stage}, {steps}" + ("" if progress.gap is None else f", gap {small(progress.gap)}")


def _local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"
