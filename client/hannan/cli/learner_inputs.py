"""What `hannan learner` reads: a new learner's options, amounts of resources, and tables of outcomes."""

import contextlib
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from hannan.cli import options
from hannan.cli.builders import Commas
from hannan.cli.run import Run
from hannan.errors import FileName, InvalidInput
from hannan.formats.documents import suggestion
from hannan.formats.files import format_of, load
from hannan.model.arrays import Floats
from hannan.model.bwk.arms import ArmNames, index_or_name
from hannan.model.bwk.features import Value, holds_categories
from hannan.model.bwk.instance import non_negative
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.options import DEFAULT_POLICY, Policy
from hannan.model.online.options import Algorithm
from hannan.model.online.results import State
from hannan.model.words import counted, listed
from hannan.wire.learners import resource_labels

if TYPE_CHECKING:
    from hannan.formats.tables import Sheet

_NUMBERS = Commas(click.FLOAT)
_ONLINE = ("algorithm", "cost_range")
_BUDGETED = ("policy", "epsilon", "explore", "period", "ends_at", "timezone", "plan", "features")
_DECLARED = ("arms", "budgets", "max_reward", "max_consumption", "all_or_nothing")

creation_options = options.together(
    click.option("--from", "file", type=options.INPUT, help="Take the arms, budgets and horizon from a BwK instance."),
    click.option("--arms", metavar="N|NAME,…", help="How many arms there are, or their names."),
    click.option(
        "--budget", "budgets", multiple=True, metavar="[NAME=]X", help="A resource's budget. Repeat it for each."
    ),
    click.option("--horizon", type=options.Count(), help="The number of rounds."),
    click.option(
        "--period",
        metavar="S|hour|day|week|month",
        help="Renew the budgets this often, and pace spending by the clock.",
    ),
    click.option("--ends-at", metavar="TIME", help="Spend the budgets by this time, as in 2031-05-31T18:00."),
    click.option(
        "--timezone", metavar="NAME", help="For --period and --ends-at, as in Europe/Paris. The default is UTC."
    ),
    click.option(
        "--plan", type=_NUMBERS, help="How to spread spending: a weight for each equal part of the period or horizon."
    ),
    click.option(
        "--max-reward", type=_NUMBERS, help="The most that a pull can earn, if known: one number, or one for each arm."
    ),
    click.option(
        "--max-consumption",
        type=_NUMBERS,
        multiple=True,
        help="The most that a pull can use of each resource. Give it once, or repeat it for each arm.",
    ),
    click.option(
        "--all-or-nothing", is_flag=True, help="A pull yields those maxima or nothing, as a posted price does."
    ),
    click.option("--policy", type=options.one_of(Policy), help=f"The default is {DEFAULT_POLICY}."),
    click.option("--epsilon", type=float, metavar="X", help="The share of each budget that ucb holds back."),
    click.option(
        "--explore", type=float, metavar="X", help="The share of rounds in which the arm is drawn uniformly at random."
    ),
    click.option("--features", metavar="N|NAME,…", help="How many features a request has, or their names."),
    click.option("--actions", type=options.Count(), help="Make a learner with no budget, of this many actions."),
    click.option(
        "--algorithm", type=options.one_of(Algorithm), help="With --actions: the update rule. The default is hedge."
    ),
    click.option(
        "--cost-range",
        type=_NUMBERS,
        metavar="LOW,HIGH",
        help="With --actions: the range of costs. The default is 0,1.",
    ),
    click.option(
        "--expires-after",
        metavar="S|never",
        help="How long a decision awaits its outcome and rewards; a day by default.",
    ),
    options.seed,
)


def creation_arguments(typed: dict[str, Any]) -> dict[str, Any]:
    """The arguments of the learner's constructor."""
    given = {name: value for name, value in options.given(typed).items() if value != ()}
    if (expiry := given.get("expires_after")) is not None:
        given["expires_after"] = None if expiry.lower() == "never" else _number(expiry, "expires_after")
    if "actions" in given:
        _refuse(
            given, ("file", *_DECLARED, *_BUDGETED), "is for a learner with budgets, and --actions makes one with none"
        )
        return given
    _refuse(given, _ONLINE, "is for a learner with no budget, which --actions makes")
    for name in given.keys() & {"period", "ends_at"}:
        with contextlib.suppress(ValueError):  # or else it is a word or a date
            given[name] = float(given[name])
    if "features" in given:
        names = [name.strip() for name in given["features"].split(",")]
        given["features"] = int(names[0]) if len(names) == 1 and names[0].isdecimal() else names
    if "file" in given:
        _refuse(given, _DECLARED, "cannot be given with --from, since the file has it")
        timed = {"horizon": None} if given.keys() & {"period", "ends_at"} else {}
        return _instance_arguments(given.pop("file")) | timed | given
    if "arms" not in given:
        raise InvalidInput("arms", "is missing; a learner needs --arms, or --from, or --actions")
    arms = [name.strip() for name in given["arms"].split(",")]
    given["arms"] = arms if len(arms) > 1 or not arms[0][:1].isdigit() else options.Count().convert(arms[0], None, None)
    given["resources"], given["budgets"] = named_amounts(given.get("budgets", ()), "budgets")
    for name in given.keys() & {"max_reward", "max_consumption"}:
        while not isinstance(given[name], float) and len(given[name]) == 1:  # one value stands for all
            given[name] = given[name][0]
    return given


def arm_named(text: str, state: LearnerState) -> int | str:
    return index_or_name(text, state.arms)


def features_given(texts: Sequence[str]) -> list[Value] | dict[str, Value]:
    """Each of `texts` is NAME=VALUE, or several of those or of values in order, with commas between them."""
    from hannan.formats.tables import is_number

    def value(text: str, name: str = "") -> Value:
        if not holds_categories(name):
            with contextlib.suppress(ValueError):
                return float(text)
            if is_number(text):  # such as 1,200 or 5%, which is no category
                raise InvalidInput("features", f"must write {text[:40]!r} as a plain number, as in 1200.5")
        return text.strip() or None

    if not any("=" in text for text in texts):
        return [value(word) for text in texts for word in text.split(",")]
    texts = [pair for text in texts for pair in re.split(r",(?=\s*[\w-]+=)", text)]
    pairs = {name.strip(): word for name, is_named, word in (text.partition("=") for text in texts) if is_named}
    if len(pairs) < len(texts):
        raise InvalidInput("features", "give every value a distinct name, as in topic=law, or give no names")
    return {name: value(word, name) for name, word in pairs.items()}


def amounts_given(texts: Sequence[str], state: LearnerState, path: str, default: float | None = None) -> list[float]:
    """An amount for each resource. Where only some are named, the rest have the `default`, if there is one."""
    names, amounts = named_amounts(texts, path)
    non_negative(amounts, path)  # while they are in the order in which they were typed
    if names is None:
        return amounts
    known = resource_labels(state.resources, len(state.budgets))
    added = {} if default is None else dict.fromkeys(known, default)
    for name, amount in zip(names, amounts, strict=True):
        if name not in known:
            raise InvalidInput(path, f"there is no resource {name!r}; {suggestion(name, known)}")
        added[name] = amount
    if missing := [repr(name) for name in known if name not in added]:
        raise InvalidInput(path, f"has no amount for {listed(missing)}; give one for every resource")
    return [added[name] for name in known]


def read_outcomes(path: str, state: LearnerState | State) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Each row's place in the file, and its item for `observe_batch`. A row with no outcome yet is left out."""
    from hannan.formats.tables import is_missing, read_sheet

    if isinstance(state, LearnerState):
        names = ["reward", *_used(state)]
    elif state.algorithm is Algorithm.EXP3:
        names = ["cost"]
    else:
        names = [f"cost_{action}" for action in range(len(state.strategy))]
    with load(path).located() as source:
        sheet = read_sheet(source)
        is_unrated = names[0] == "reward" and 1 < len(names) == sheet.width and not sheet.columns_named("reward")
        names = names[is_unrated:]
        ids, *columns = map(sheet.column, ["id", *names])
        # In an export, an expired decision has a charge but no reward.
        rows = [i for i in range(1, sheet.height) if not is_missing(sheet.rows[i][columns[0]])]
        numbers = sheet.numbers(rows, [ids, *columns]).tolist()
    if blank := sorted(set(range(1, sheet.height)) - set(rows)):
        click.echo(f"Left out {counted(len(blank), 'row')} with no {names[0]}, from {sheet.place(blank[0])}.", err=True)
    if is_unrated:
        return list(map(sheet.place, rows)), [(number, None, used) for number, *used in numbers]
    if isinstance(state, LearnerState):
        return list(map(sheet.place, rows)), [(number, reward, used) for number, reward, *used in numbers]
    return list(map(sheet.place, rows)), [(number, it[0] if names == ["cost"] else it) for number, *it in numbers]


def in_table(error: InvalidInput, state: LearnerState | State) -> InvalidInput:
    """The error for one row of outcomes or rewards, at its column."""
    if isinstance(state, LearnerState):
        columns = {f"consumption[{i}]": name for i, name in enumerate(_used(state))}
    else:
        columns = {f"costs[{action}]": f"cost_{action}" for action in range(len(state.strategy))}
    column = (columns | {"decision": "id", "amount": "reward"}).get(error.path, error.path)
    return error.at(column, lacking=["expires_after"])


def read_rewards(path: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Each row's place in the file, and its item for `add_reward_batch`."""
    from hannan.formats.tables import read_sheet

    with load(path).located() as source:
        sheet = read_sheet(source)
        rows = range(1, sheet.height)
        # An export's request ids are those of the decisions, and its rewards have been counted.
        if sheet.columns_named("decided_at"):
            raise InvalidInput("", "is a learner's log, whose rewards have been added already")
        numbers = sheet.numbers(rows, [sheet.column("id"), sheet.column("reward")]).tolist()
        column = sheet.column("request_id") if sheet.columns_named("request_id") else None
    ids = [None if column is None else sheet.rows[i][column] for i in rows]
    return list(map(sheet.place, rows)), [(*pair, own) for pair, own in zip(numbers, ids, strict=True)]


def read_past(path: str, state: LearnerState) -> tuple[list[int], list[float | None], Floats, list[Any] | None]:
    """The arguments of `learn_from`. Of an export, only the decisions that were observed count."""
    from hannan.formats.tables import read_sheet

    lookup = ArmNames(len(state.pulls), state.arms)
    with load(path).located() as source:
        sheet = read_sheet(source)
        is_log = all(map(sheet.columns_named, ("status", "decided_at")))
        rows: Sequence[int] = range(1, sheet.height)
        if is_log:
            status = sheet.column("status")
            rows = [i for i in rows if sheet.rows[i][status].casefold() == "observed"]
        is_named = sheet.columns_named("arm_name") and state.arms is not None
        arm, *columns = map(sheet.column, ["arm_name" if is_named else "arm", "reward", *_used(state)])
        arms = [lookup.index(arm_named(sheet.rows[i][arm], state), sheet.place(i, arm)) for i in rows]
        numbers = sheet.numbers(rows, columns, missing=True).reshape(len(rows), len(columns))
        for row, column in np.argwhere(~(numbers[:, 1:] >= 0))[:1].tolist():
            raise InvalidInput(sheet.place(rows[row], columns[column + 1]), "must be an amount of at least 0")
        features = _past_features(sheet, rows, state, is_log)
    return arms, [None if math.isnan(it) else it for it in numbers[:, 0].tolist()], numbers[:, 1:], features


def _past_features(sheet: "Sheet", rows: Sequence[int], state: LearnerState, is_log: bool) -> list[Any] | None:
    """From the columns feature_NAME, as in an export, or NAME. None if the table has none of them."""
    from hannan.bwk.row_files import SLIPS, feature_numbers
    from hannan.formats.tables import Coded

    names, prefixed = state.feature_names or [str(j + 1) for j in range(state.features)], sheet.columns_under("feature")
    if is_naming := not state.feature_names and len(prefixed) == state.features and {*prefixed.values()} != {*names}:
        names = list(prefixed.values())  # as the first mapping would
    headings = [f"feature_{it}" if is_log or sheet.columns_named(f"feature_{it}") else it for it in names]
    if not names or not (prefixed or any(map(sheet.columns_named, headings))):
        return None
    columns = list[Any]()
    for name, j in zip(names, map(sheet.column, headings), strict=True):
        cells = [row[j] for row in sheet.rows[1:]]
        numbers = feature_numbers(sheet, Coded.of(cells), j, name, slips=0 if is_log else SLIPS)
        values = [it or None for it in cells] if numbers is None else np.where(np.isnan(numbers), None, numbers)  # type: ignore[call-overload]
        columns.append([values[i - 1] for i in rows])
    return [dict(zip(names, row, strict=True)) if is_naming else row for row in zip(*columns, strict=True)]


def _used(state: LearnerState) -> list[str]:
    return [f"used_{name}" for name in resource_labels(state.resources, len(state.budgets))]


def check_output(file: str, format: str | None, run: Run) -> None:
    if format_of(file) not in (None, format):
        kind = format.upper() if format else "a SQLite database"
        raise InvalidInput(FileName(file), f"cannot end in .{format_of(file)}, because it is written as {kind}")
    if file == "-" and (run.as_json or run.out):
        raise InvalidInput("as_json" if run.as_json else "out", "needs a FILE, since standard output has the data")
    if file == run.out:
        raise InvalidInput("out", "is the same file as FILE")


def _instance_arguments(path: str) -> dict[str, Any]:
    """All that a policy is told of an instance in a simulation, which leaves out its probabilities."""
    from hannan.cli.problems import read_instance

    instance = read_instance(path)
    if instance.declared is None:
        raise InvalidInput(
            FileName(path), "gives only means, and a learner needs its arms' outcomes, to know their bounds"
        )
    limits = {"budgets": instance.budgets, "resources": instance.resources, "horizon": instance.horizon}
    return {"arms": instance.arms or len(instance.rewards), **limits, **vars(instance.declared)}


def named_amounts(texts: Sequence[str], path: str) -> tuple[list[str] | None, list[float]]:
    pairs = [text.rpartition("=") for text in texts]
    names = [name.strip() for name, _, _ in pairs]
    if any(names) and len(set(names) - {""}) < len(names):
        raise InvalidInput(path, "give every amount a distinct name, as in stock=200, or give no names")
    return names if any(names) else None, [_number(amount, path) for _, _, amount in pairs]


def _number(text: str, path: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InvalidInput(path, f"must be one number, such as 2500 or 0.5, not {text[:60]!r}") from None


def _refuse(given: dict[str, Any], names: Sequence[str], reason: str) -> None:
    options.refuse({name: given.get(name) for name in names}, reason)
