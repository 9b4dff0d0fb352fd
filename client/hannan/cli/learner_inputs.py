"""What `hannan learner` reads: a new learner's options, amounts of resources, and tables of outcomes."""

from collections.abc import Sequence
from typing import Any

import click

from hannan.cli import options
from hannan.cli.builders import Commas
from hannan.cli.run import Run
from hannan.errors import InvalidInput
from hannan.formats.documents import suggestion
from hannan.formats.files import format_of, load
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.options import DEFAULT_POLICY, Policy
from hannan.model.online.options import Algorithm
from hannan.model.online.results import State
from hannan.model.words import counted
from hannan.wire.learners import resource_labels

_NUMBERS = Commas(click.FLOAT)
_ONLINE = ("algorithm", "cost_range")
_DECLARED = ("arms", "budgets", "max_reward", "max_consumption", "all_or_nothing")

creation_options = options.together(
    click.option("--from", "file", type=options.INPUT, help="Take the arms, budgets and horizon from a BwK instance."),
    click.option("--arms", metavar="N|NAME,…", help="How many arms there are, or their names."),
    click.option("--budget", "budgets", multiple=True, metavar="[NAME=]X", help="Repeat it for each resource."),
    click.option("--horizon", type=options.Count(), help="The number of rounds."),
    click.option("--max-reward", type=_NUMBERS, help="A pull's greatest reward, once or for each arm; 1 by default."),
    click.option(
        "--max-consumption",
        type=_NUMBERS,
        multiple=True,
        help="What a pull reserves of each resource; 1 by default. Give it once, or repeat it for each arm.",
    ),
    click.option(
        "--all-or-nothing", is_flag=True, help="A pull yields those maxima or nothing, as a posted price does."
    ),
    click.option("--policy", type=options.one_of(Policy), help=f"The default is {DEFAULT_POLICY}."),
    click.option("--epsilon", type=float, metavar="X", help="The share of each budget that ucb holds back."),
    click.option("--actions", type=options.Count(), help="Make a learner with no budget, of this many actions."),
    click.option("--algorithm", type=options.one_of(Algorithm), help="With --actions. The default is hedge."),
    click.option("--cost-range", type=_NUMBERS, metavar="LOW,HIGH", help="With --actions. The default is 0,1."),
    click.option(
        "--expires-after", metavar="S|never", help="How long a decision awaits its outcome; a day by default."
    ),
    options.seed,
)


def creation_arguments(typed: dict[str, Any]) -> dict[str, Any]:
    """The arguments of the learner's constructor."""
    given = {name: value for name, value in options.given(typed).items() if value != ()}
    if (expiry := given.get("expires_after")) is not None:
        given["expires_after"] = None if expiry.lower() == "never" else _number(expiry, "expires_after")
    if "actions" in given:
        _refuse(given, ("file", *_DECLARED, "policy", "epsilon"), "is for a learner with budgets, not with --actions")
        return given
    _refuse(given, _ONLINE, "is for a learner with no budget, which --actions makes")
    if "file" in given:
        _refuse(given, _DECLARED, "cannot be given with --from, since the file has it")
        return _instance_arguments(given.pop("file")) | given
    for name in ("arms", "horizon"):
        if name not in given:
            raise InvalidInput(name, "is missing; a learner needs --arms and --horizon, or --from, or --actions")
    arms = [name.strip() for name in given["arms"].split(",")]
    given["arms"] = arms if len(arms) > 1 or not arms[0][:1].isdigit() else options.Count().convert(arms[0], None, None)
    given["resources"], given["budgets"] = _named_amounts(given.get("budgets", ()), "budgets")
    for name in given.keys() & {"max_reward", "max_consumption"}:
        while not isinstance(given[name], float) and len(given[name]) == 1:  # one value stands for all
            given[name] = given[name][0]
    return given


def additions(texts: Sequence[str], state: LearnerState) -> list[float]:
    names, amounts = _named_amounts(texts, "amounts")
    if names is None:
        return amounts
    known = resource_labels(state.resources, len(state.budgets))
    added = dict.fromkeys(known, 0.0)
    for name, amount in zip(names, amounts, strict=True):
        if name not in known:
            raise InvalidInput("amounts", f"there is no resource {name!r}; {suggestion(name, known)}")
        added[name] = amount
    return list(added.values())


def read_outcomes(path: str, state: LearnerState | State) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Each row's place in the file, and its item for `observe_batch`. A row with no outcome yet is left out."""
    from hannan.formats.tables import is_missing, read_sheet

    if isinstance(state, LearnerState):
        names = ["reward", *(f"used_{name}" for name in resource_labels(state.resources, len(state.budgets)))]
    elif state.algorithm is Algorithm.EXP3:
        names = ["cost"]
    else:
        names = [f"cost_{action}" for action in range(len(state.strategy))]
    with load(path).located() as source:
        sheet = read_sheet(source)
        ids, *columns = map(sheet.column, ["id", *names])
        # In an export, an expired decision has a charge but no reward.
        rows = [i for i in range(1, sheet.height) if not is_missing(sheet.rows[i][columns[0]])]
        numbers = sheet.numbers(rows, [ids, *columns]).tolist()
    if blank := sorted(set(range(1, sheet.height)) - set(rows)):
        click.echo(f"Left out {counted(len(blank), 'row')} with no {names[0]}, from {sheet.place(blank[0])}.", err=True)
    if isinstance(state, LearnerState):
        return list(map(sheet.place, rows)), [(number, reward, used) for number, reward, *used in numbers]
    return list(map(sheet.place, rows)), [(number, it[0] if names == ["cost"] else it) for number, *it in numbers]


def check_output(file: str, format: str | None, run: Run) -> None:
    if format_of(file) not in (None, format):
        raise InvalidInput(file, f"would not hold {format_of(file)}, so give it another ending")
    if file == "-" and (run.as_json or run.out):
        raise InvalidInput("as_json" if run.as_json else "out", "needs a FILE, since standard output has the data")
    if file == run.out:
        raise InvalidInput("out", "is the same file as FILE")


def _instance_arguments(path: str) -> dict[str, Any]:
    """All that a policy is told of an instance in a simulation, which leaves out its probabilities."""
    from hannan.cli.problems import read_instance

    instance = read_instance(path)
    if instance.declared is None:
        raise InvalidInput(path, "gives only means, and a learner needs its arms' outcomes, to know their bounds")
    limits = {"budgets": instance.budgets, "resources": instance.resources, "horizon": instance.horizon}
    return {"arms": instance.arms or len(instance.rewards), **limits, **vars(instance.declared)}


def _named_amounts(texts: Sequence[str], path: str) -> tuple[list[str] | None, list[float]]:
    pairs = [text.rpartition("=") for text in texts]
    names = [name.strip() for name, _, _ in pairs]
    if any(names) and len(set(names) - {""}) < len(names):
        raise InvalidInput(path, "must each have a name of their own, as in stock=200, or none must")
    return names if any(names) else None, [_number(amount, path) for _, _, amount in pairs]


def _number(text: str, path: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InvalidInput(path, f"must be one number, such as 2500 or 0.5, not {text[:60]!r}") from None


def _refuse(given: dict[str, Any], names: Sequence[str], reason: str) -> None:
    options.refuse({name: given.get(name) for name in names}, reason)
