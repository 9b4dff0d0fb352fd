"""A batch: a line for each file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from hannan.model.checks import Verdict
from hannan.model.games.results import Result
from hannan.model.games.traffic import Assignment
from hannan.model.words import counted
from hannan.runtime.driver import Status
from hannan.views.blocks import Block, Sentence, Table, Tone
from hannan.views.games import unit_name
from hannan.views.text import amount, small

_ERROR, _DISAGREED = "error", "cross-check disagreed"
_TONES = {Status.CONVERGED.value: Tone.GOOD, _ERROR: Tone.BAD, _DISAGREED: Tone.BAD}
_MOST_VALUES = 4


def batch_view(files: Sequence[str], outcomes: Sequence[Any], most: int | None = None) -> Iterator[Block]:
    """An outcome is a result, or the text of an error. Of more than `most`, those that went wrong are kept first."""
    statuses = [_status(outcome) for outcome in outcomes]
    counts = Counter(statuses).most_common()
    tally = ", ".join(counted(n, status) if status == _ERROR else f"{n:,} {status}" for status, n in counts)
    yield Sentence(f"{counted(len(files), 'problem')}{tally and ': '}{tally}.", Tone.ANSWER)
    shown = sorted(sorted(range(len(files)), key=lambda k: statuses[k] == Status.CONVERGED)[:most])
    rows = [
        (files[k], Sentence(statuses[k], _TONES.get(statuses[k], Tone.DOUBT)), *_figures(outcomes[k])) for k in shown
    ]
    yield Table("", ("Problem", "Status", "Gap", "Answer"), "<<><", rows, len(files) - len(rows))
    for file, outcome in ((files[k], outcomes[k]) for k in shown):
        if isinstance(outcome, str):
            yield Sentence(outcome if outcome.startswith(file) else f"{file}: {outcome}", Tone.BAD)


def _status(outcome: Any) -> str:
    if isinstance(outcome, str):
        return _ERROR
    if any(check.verdict is Verdict.DISAGREED for check in outcome.checks):
        return _DISAGREED
    return str(outcome.status).replace("_", " ")


def _figures(outcome: Any) -> tuple[str, str]:
    if isinstance(outcome, str):
        return "", ""
    if isinstance(outcome, Assignment):
        return small(outcome.gap), f"total cost {amount(outcome.total)}"
    if not isinstance(outcome, Result):
        return small(outcome.upper - outcome.lower), f"OPT_LP {amount(outcome.lower)}"
    unit = unit_name(outcome.outline)
    if len(outcome.values) > _MOST_VALUES:
        return small(outcome.gap), f"total {unit} {amount(outcome.values.sum())}"
    return small(outcome.gap), f"{unit}s {', '.join(map(amount, outcome.values))}"
