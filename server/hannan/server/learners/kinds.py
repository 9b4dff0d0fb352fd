"""Making either kind of learner within a server's limits, and compiling its kernels. Each loads on first use."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from hannan import bwk, online
from hannan.errors import TooLarge
from hannan.wire.forms import Fields

if TYPE_CHECKING:
    from hannan.live.learner import LiveLearner

# A commit copies the whole of a learner's memory, while other learners wait.
MAX_CELLS = 1_000_000
MAX_RESOURCES = 1_000
MAX_NAME_CHARACTERS = 2**22  # of all its arms and resources together


def learner_class(kind: str) -> type[LiveLearner[Any]]:
    return bwk.Learner if kind == "bwk" else online.Learner


def build(kind: str, options: Fields) -> LiveLearner[Any]:
    """The sizes are judged before anything is allocated."""
    path = "arms" if kind == "bwk" else "actions"
    arms, resources = options[path], len(options.get("budgets", ()))
    names = [*arms, *options.get("resources", ())] if isinstance(arms, Collection) else options.get("resources", ())
    count = len(arms) if isinstance(arms, Collection) else arms
    if resources > MAX_RESOURCES:
        raise TooLarge("budgets", f"has {resources:,} entries, and a server's learner takes {MAX_RESOURCES:,}")
    if count * (resources + 1) > MAX_CELLS:
        most = MAX_CELLS // (resources + 1)
        raise TooLarge(path, f"is {count:,}, and a server's learner with {resources:,} budgets takes {most:,}")
    if sum(map(len, names)) > MAX_NAME_CHARACTERS:
        raise TooLarge(path, f"the names take more than the limit of {MAX_NAME_CHARACTERS:,} characters in all")
    return learner_class(kind)(**options)


def rule_of(learner: Any) -> str:
    return str(learner.options.policy if learner.KIND == "bwk" else learner.options.algorithm)


def warm(kind: str, rule: str) -> None:
    """Play a toy learner through every kernel that this policy or algorithm uses."""
    if kind == "online":
        player = online.Learner(2, rule)
        player.observe_batch([(player.decide(), 0 if rule == online.Algorithm.EXP3 else [0, 0])])
        return
    learner = bwk.Learner(1, [1], 1000, policy=rule)
    while (decision := learner.decide()).reason in (None, bwk.Reason.SKIP):
        if decision.arm is not None:
            learner.observe(decision, 1, [1])
