"""Making either kind of learner within a server's limits, and compiling its kernels. Each loads on first use."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from hannan import bwk, online
from hannan.errors import TooLarge
from hannan.model.bwk.features import Features
from hannan.model.words import counted
from hannan.wire.forms import Fields

if TYPE_CHECKING:
    from hannan.live.learner import Clock, LiveLearner

# A commit looks through the whole of a learner's memory, while other learners wait.
MAX_CELLS = 1_000_000
MAX_MOMENTS = 2**21  # arms times the square of their regressions' size, each of which takes 64 bytes
MAX_RESOURCES = 1_000
MAX_NAME_CHARACTERS = 2**22  # of all its arms and resources together

_WITH_FEATURES = " with features"  # ends a rule that has kernels of its own


def learner_class(kind: str) -> type[LiveLearner[Any]]:
    return bwk.Learner if kind == "bwk" else online.Learner


def build(kind: str, options: Fields, clock: Clock) -> LiveLearner[Any]:
    """The sizes are judged before anything is allocated."""
    path = "arms" if kind == "bwk" else "actions"
    arms, names = options[path], options.get("resources", ())
    count, names = (len(arms), [*arms, *names]) if isinstance(arms, Collection) else (arms, names)
    features = Features.checked(options.get("features")).count
    require_size(count, len(options.get("budgets", ())), names, path, features)
    return learner_class(kind)(**options, clock=clock)


def require_size(count: int, resources: int, names: Iterable[str], path: str, features: int = 0) -> None:
    if features and count > (most := MAX_MOMENTS // ((features + 32) * (features + 32 + 4 * resources))):
        raise TooLarge(
            path, f"is {count:,}, and a server's learner with these features and budgets takes at most {most:,}"
        )
    if resources > MAX_RESOURCES:
        raise TooLarge("budgets", f"has {resources:,} entries, and a server's learner takes at most {MAX_RESOURCES:,}")
    if count * (resources + 1) > MAX_CELLS:
        most = MAX_CELLS // (resources + 1)
        raise TooLarge(
            path, f"is {count:,}, and a server's learner with {counted(resources, 'budget')} takes at most {most:,}"
        )
    if sum(map(len, names)) > MAX_NAME_CHARACTERS:
        raise TooLarge(path, f"the names take more than the limit of {MAX_NAME_CHARACTERS:,} characters in all")


def rule_of(learner: Any) -> str:
    if learner.KIND == "bwk" and learner.options.features.count:
        return f"{learner.options.policy}{_WITH_FEATURES}"
    return str(learner.options.policy if learner.KIND == "bwk" else learner.options.algorithm)


def warm(kind: str, rule: str) -> None:
    """Play a toy learner through every kernel that this policy or algorithm uses."""
    if kind == "online":
        player = online.Learner(2, rule)
        player.observe_batch([(player.decide(), 0 if rule == online.Algorithm.EXP3 else [0, 0])])
        return
    learner = bwk.Learner(1, [], policy=rule.removesuffix(_WITH_FEATURES), features=int(rule.endswith(_WITH_FEATURES)))
    learner.decide()  # which compiles the steps of an outcome and a reward too
