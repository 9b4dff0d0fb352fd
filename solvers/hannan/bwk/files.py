"""Instances as JSON files: a list of arms with their outcomes, or means alone."""

from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import (
    Document,
    child,
    entries,
    fields,
    format_json,
    mapping,
    numbers,
    parse_json,
    plain,
    suggestion,
)
from hannan.formats.files import FilePath, Source, load, save
from hannan.model import validate
from hannan.model.arrays import Floats, frozen
from hannan.model.bwk.instance import (
    PROBABILITY_SLACK,
    Declared,
    Instance,
    Outcomes,
    from_means,
    from_outcomes,
    require_instance,
)
from hannan.model.words import counted
from hannan.runtime.memory import require_memory

_DECLARATIONS = ("max_reward", "max_consumption", "all_or_nothing")


def read(path: FilePath | Source) -> Instance:
    """The instance in a JSON file, where "-" is standard input."""
    with load(path).located() as source:
        return from_document(parse_json(source))


def write(instance: Instance, path: FilePath) -> None:
    """Save an instance as JSON that `read` gives back, where "-" is standard output."""
    save(path, format_json(to_document(require_instance(instance))))


def is_instance(value: object) -> bool:
    """Whether a parsed JSON file is meant as an instance, rather than a game."""
    return isinstance(value, dict) and not value.keys().isdisjoint(("horizon", "budgets", "arms", "consumption"))


def from_document(value: object) -> Instance:
    """The instance in a parsed JSON file."""
    document = fields(value, "", ["horizon"], ["title", "budgets", "resources", "arms", "rewards", "consumption"])
    budgets, resources = _budgets(document)
    common = {"horizon": document["horizon"], "title": document.get("title", ""), "resources": resources}
    if "rewards" in document:
        if len(budgets) and "consumption" not in document:
            raise InvalidInput("consumption", "is missing")
        means = numbers(document["rewards"], "rewards"), numbers(document.get("consumption", []), "consumption")
        return from_means(*means, budgets, arms=document.get("arms"), **common)
    if "consumption" in document:
        raise InvalidInput("rewards", "is missing")
    if "arms" not in document:
        raise InvalidInput("", "needs arms with their outcomes, or mean rewards and consumption")
    return _from_arms(document["arms"], budgets, _Columns(len(budgets), resources), common)


def _budgets(document: Document) -> tuple[Floats, tuple[str, ...] | None]:
    value = document.get("budgets", [])
    if not isinstance(value, dict):
        budgets, names = numbers(value, "budgets", 1), document.get("resources")
        return budgets, None if names is None else validate.names(names, len(budgets), "resources", "budget")
    if "resources" in document:
        raise InvalidInput("resources", "is not needed, since the budgets have names")
    amounts = [validate.number(v, child("budgets", k), least=0) for k, v in mapping(value, "budgets").items()]
    return np.array(amounts), tuple(value)


class _Columns:
    """Reads an amount of each resource: a list in the budgets' order, or an object that names those it uses."""

    def __init__(self, count: int, names: tuple[str, ...] | None) -> None:
        self._count = count
        self._index = {name: i for i, name in enumerate(names or ())}

    def fill(self, row: Floats, value: object, path: str) -> None:
        if isinstance(value, list):
            if len(value) != self._count:
                raise InvalidInput(path, f"has {counted(len(value), 'entry')} for {counted(self._count, 'budget')}")
            row[:] = [validate.number(amount, place, least=0) for place, amount in entries(value, path)]
            return
        for name, amount in mapping(value, path).items():
            if len(self._index) < self._count:
                raise InvalidInput(path, "must be a list, since the budgets have no distinct names")
            if name not in self._index:
                hint = suggestion(name, self._index) if self._index else "there are none"
                raise InvalidInput(child(path, name), f"is not one of the budgets; {hint}")
            row[self._index[name]] = validate.number(amount, child(path, name), least=0)


def _from_arms(value: object, budgets: Floats, columns: _Columns, common: Document) -> Instance:
    arms = {path: fields(arm, path, ["outcomes"], ["name", *_DECLARATIONS]) for path, arm in entries(value, "arms")}
    lists = [entries(arm["outcomes"], child(path, "outcomes")) for path, arm in arms.items()]
    starts = np.cumsum([0, *map(len, lists)])
    require_memory(24 * (int(starts[-1]) + len(arms)) * len(budgets), "arms", "the table of outcomes")
    probability, reward, consumption = np.zeros(starts[-1]), np.zeros(starts[-1]), np.zeros((starts[-1], len(budgets)))
    for arm, outcomes, start in zip(arms, lists, starts.tolist(), strict=False):
        for row, (path, item) in enumerate(outcomes, start):
            outcome = fields(item, path, ["probability"], ["reward", "consumption"])
            probability[row] = validate.number(outcome["probability"], f"{path}.probability", least=0)
            reward[row] = validate.number(outcome.get("reward", 0), f"{path}.reward")
            columns.fill(consumption[row], outcome.get("consumption", {}), f"{path}.consumption")
        if (total := probability[start : start + len(outcomes)].sum()) > 1 + PROBABILITY_SLACK:
            raise InvalidInput(f"{arm}.outcomes", f"the probabilities add up to {total:.10g}, which is more than 1")

    if any("name" in arm for arm in arms.values()):
        common["arms"] = [validate.names([arm.get("name", "")], 1, f"{p}.name", "")[0] for p, arm in arms.items()]
    common |= {"probability": frozen(probability), "reward": frozen(reward), "consumption": frozen(consumption)}
    common["starts"] = starts
    instance = from_outcomes(budgets=budgets, **common)
    if instance.declared is None or not any(key in arm for arm in arms.values() for key in _DECLARATIONS):
        return instance
    return from_outcomes(budgets=budgets, **common, **_declarations(arms, instance.declared, columns))


def _declarations(arms: dict[str, Document], implied: Declared, columns: _Columns) -> dict[str, Any]:
    """What the arms declare, on top of what their outcomes imply."""
    reward, consumption, flags = (np.array(getattr(implied, key)) for key in _DECLARATIONS)
    for a, (path, arm) in enumerate(arms.items()):
        reward[a] = validate.number(arm.get("max_reward", reward[a]), f"{path}.max_reward", least=reward[a])
        columns.fill(consumption[a], arm.get("max_consumption", {}), f"{path}.max_consumption")
        if (consumption[a] < implied.max_consumption[a]).any():
            raise InvalidInput(f"{path}.max_consumption", "is less than one of that arm's outcomes consumes")
        holds = bool(flags[a] and reward[a] == implied.max_reward[a])
        holds = holds and (consumption[a] == implied.max_consumption[a]).all().item()
        claim = arm.get("all_or_nothing", holds)
        if not isinstance(claim, bool):
            raise InvalidInput(f"{path}.all_or_nothing", "must be true or false")
        flags[a] = claim
    return dict(zip(_DECLARATIONS, (reward, consumption, flags), strict=True))


def to_document(instance: Instance) -> Document:
    """The instance as a document for `format_json`."""
    if instance.rows is not None:
        raise InvalidInput("instance", "is a table of rows, which has no JSON form")
    names = instance.resources
    by_name = names if names and len(set(names)) == len(names) else None
    document: Document = {"title": instance.title} if instance.title else {}
    document["horizon"] = instance.horizon
    document["budgets"] = dict(zip(by_name, plain(instance.budgets), strict=True)) if by_name else instance.budgets
    if names and not by_name:
        document["resources"] = names
    if instance.outcomes is not None and instance.declared is not None:
        return document | {"arms": _arms(instance, instance.outcomes, instance.declared, by_name)}
    if instance.arms:
        document["arms"] = instance.arms
    return document | {"rewards": instance.rewards, "consumption": instance.consumption}


def _arms(instance: Instance, table: Outcomes, told: Declared, names: tuple[str, ...] | None) -> list[Document]:
    def amounts(row: list[float]) -> object:
        return {name: amount for name, amount in zip(names, row, strict=True) if amount} if names else row

    outcomes = [
        {"probability": probability, "reward": reward, "consumption": amounts(row)}
        for probability, reward, row in zip(
            *map(plain, (table.probability, table.reward, table.consumption)), strict=True
        )
    ]
    implied = table.declared()
    arms = []
    for a in range(len(instance.rewards)):
        arm: Document = {"name": instance.arms[a]} if instance.arms else {}
        if told.max_reward[a] != implied.max_reward[a]:
            arm["max_reward"] = plain(told.max_reward[a])
        if (told.max_consumption[a] != implied.max_consumption[a]).any():
            arm["max_consumption"] = amounts(plain(told.max_consumption[a]))
        if told.all_or_nothing[a] != (implied.all_or_nothing[a] and arm.keys() <= {"name"}):
            arm["all_or_nothing"] = bool(told.all_or_nothing[a])
        arms.append(arm | {"outcomes": outcomes[table.starts[a] : table.starts[a + 1]]})
    return arms
