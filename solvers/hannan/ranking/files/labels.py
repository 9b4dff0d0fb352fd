"""What the labels of a wide table say: which name agents or tasks, and which stand over no results."""

import re

from hannan.errors import InvalidInput
from hannan.ranking.files.headings import key

# Patterns for the heading above a column of labels.
TASKS = "(task|game|env|environment|benchmark|dataset|level|problem|scenario|map|subject|eval)s?(name|id)?"
AGENTS = (
    "(agent|model|llm|player|team|policy|method|algorithm|algo|system|engine|participant)s?(name|id)?|names?|id|vs?"
)

_NUMBERING = re.compile("|no|nr|pos|position|place|index|id|unnamed0|rk|rank(ing)?")
_RANKS = {"rank", "ranking", "borda"}
_PRICES = {"price", "pricing", "cost"}
_SPREADS = {"std", "stdev", "stddev", "sd", "stderr", "se", "sem", "ci", "±", "variance", "deviation"}
# These stand after a task's name.
_ERRORS = {"err", "error", "var", "lower", "upper", "low", "high", "min", "max", "n", "count", "raw"}
_FACTS = re.compile(
    "(n|num|numberof|total|active|max|embedding|hub)?"
    "(n|count|votes|games|matches|battles|samples|tasks|runs|seeds|params|parameters|size|tokens|dimensions|likes"
    "|downloads)([bkm]|[gm]b|billions?|millions?)?|model(size|params).*|memoryusage.*|context(length|window|size)?"
    "|(avg|average|mean)?length|(release|submission)?(date|year)|(knowledge)?cutoff|zeroshot|hub|standarderror"
    "|(lower|upper)(bound)?|min|max|.*q(025|975)"
)
_SUMMARIES = {"average", "avg", "mean", "median", "overall", "total", "sum"}
_GENERIC = {"score", "scores", "task", "tasks", "tasktype", "type", "datasets", "all", "of", "win", "rate", "global"}
_GENERIC |= {"accuracy", "acc", "weighted", "macro", "micro", "normalized", "normalised", "grand"}
_FAULTS = "loss|errors?|err|latency|runtime|regret|cost|perplexity|ppl|wer|cer|fid|mae|mape|r?mse|nll"
_ENDING = r"(.* )?({})( (rate|m?s|secs?|seconds))?"  # "word error rate", but not "error detection"


def is_numbering(heading: str) -> bool:
    return bool(_NUMBERING.fullmatch(key(heading))) and (bool(key(heading)) or heading in ("", "#"))


def names_results(headings: list[str]) -> list[bool]:
    """Which of these head a task's scores, and not ranks, errors, facts about an agent or summaries of the rest."""
    words = [re.findall(r"[^\W_]+|±", heading.casefold()) for heading in headings]
    stems = {"".join(word for word in own if word not in _SUMMARIES) for own in words}

    def is_aside(heading: str, own: list[str]) -> bool:
        is_error = len(own) > 1 and own[-1] in _ERRORS and "".join(own[:-1]) in stems
        is_fact = (
            _FACTS.fullmatch(key(heading)) or heading.strip() == "+/-" or (len(own) > 1 and own[0] in ("n", "num"))
        )
        return bool(is_error or is_fact or is_numbering(heading) or (_RANKS | _SPREADS | _PRICES) & set(own))

    def is_summary(own: list[str]) -> bool:
        """Or a bare "error", which like a summary is a result only where there is no other."""
        is_plain = all(word in _SUMMARIES | _GENERIC or word.isdigit() for word in own)
        return (is_plain and bool(_SUMMARIES & set(own))) or own in (["error"], ["err"])

    results = [not is_aside(heading, own) for heading, own in zip(headings, words, strict=True)]
    parts = [is_result and not is_summary(own) for is_result, own in zip(results, words, strict=True)]
    return parts if any(parts) else results


def is_lower_better(label: str, otherwise: bool) -> bool:
    """What a task's or a measure's label says, by an arrow or by its last word. Raises where that can mean either."""
    said = label.casefold()
    if "↑" in said or "higher is better" in said:
        return False
    words = " ".join(re.findall(r"[^\W_]+", said))
    if otherwise or "↓" in said or "lower is better" in said:
        return True
    if words == "rank" or re.fullmatch(_ENDING.format(_FAULTS), words):
        return True
    if re.fullmatch(_ENDING.format("time|duration"), words):
        advice = "end its name with ↓ or ↑, or give `lower_is_better=True` if that holds for the whole table"
        raise InvalidInput("", f"does not say whether less or more {label[:60]!r} is better", advice)
    return False


def is_summary_row(name: str) -> bool:
    return key(name) in _SUMMARIES
