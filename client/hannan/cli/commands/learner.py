"""hannan learner"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hannan.cli import learner_inputs, options
from hannan.cli.backend import connecting
from hannan.cli.builders import Commas
from hannan.cli.failures import Command, Exit, renaming
from hannan.cli.run import Run, computing, reporting
from hannan.client import Client
from hannan.errors import InvalidInput
from hannan.model.online.results import Receipt
from hannan.model.words import counted
from hannan.views import learners as views
from hannan.views.blocks import Sentence, fields_of
from hannan.views.learners import state_document, state_view
from hannan.wire.address import DEFAULT_ADDRESS
from hannan.wire.learners import MAX_BATCH, batch_limit

_NUMBERS = Commas(click.FLOAT)

_name = click.argument("name")
_request_id = click.option(
    "--request-id", metavar="ID", help="Makes it safe to retry: the same id takes effect only once."
)


def _served(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command its Run and a client."""

    @functools.wraps(command)
    def with_client(run: Run, **arguments: Any) -> None:
        assert run.remote is not None
        with run.remote.changing(arguments.get("request_id")) as (client, request_id):
            command(run, client, **arguments | ({"request_id": request_id} if "request_id" in arguments else {}))

    server = connecting(f"The server that keeps the learners. The default is {DEFAULT_ADDRESS}.", DEFAULT_ADDRESS)
    return computing(with_client, server)


@click.group("learner")
def command() -> None:
    """Run the live learners that a server keeps. Start one with `hannan serve`.

    \b
      hannan learner create coats --from examples/pricing.json
      hannan learner decide coats
      hannan learner observe coats 1 --reward 119 --consumption 1,0
      hannan learner show coats
    """


command.command_class = Command


@command.command()
@_name
@learner_inputs.creation_options
@_request_id
@_served
def create(run: Run, client: Client, name: str, request_id: str | None, **given: Any) -> None:
    """Make a BwK learner (--arms or --from), or a no-regret learner with no budgets (--actions).

    \b
      hannan learner create sale --arms low,mid,high --budget stock=200 --horizon 1000 \\
          --max-reward 30,35,40 --max-consumption 1 --all-or-nothing
      hannan learner create ads --arms 12 --budget 60 --period day --max-consumption 0.05
      hannan learner create routes --actions 3 --algorithm exp3 --cost-range 0,200
    """
    arguments = learner_inputs.creation_arguments(given)
    make = client.create_online_learner if "actions" in arguments else client.create_learner
    _show(run, make(name, **arguments, request_id=request_id), f"Created the learner {name}.")


@command.command("list")
@_served
def list_learners(run: Run, client: Client) -> None:
    """List the learners, with what each has spent."""
    learners = client.learners()
    run.finish(views.summaries_view(learners), lambda: views.summaries_document(learners))


@command.command()
@_name
@reporting
@_served
def show(run: Run, client: Client, name: str) -> None:
    """Show spend against budget, pace, prices and each arm's estimates."""
    _show(run, client.learner(name))


@command.command()
@_name
@click.option("--count", type=options.Count(), help="Play this many rounds at once.")
@click.option("--allowed", type=Commas(click.STRING), metavar="ARM,…", help="Only these arms, by name or index.")
@click.option(
    "--feature",
    "features",
    multiple=True,
    metavar="NAME=VALUE|X,…",
    help="The request's features. Repeat it, or list them.",
)
@_request_id
@_served
def decide(
    run: Run,
    client: Client,
    name: str,
    count: int | None,
    allowed: list[str] | None,
    features: tuple[str, ...],
    request_id: str | None,
) -> None:
    """Play a round: get an arm, numbered from 0, and an id for its outcome."""
    learner: Any = client.learner(name)
    rounds = 1 if count is None else count
    names = getattr(state := learner.state(), "arms", None)
    if not hasattr(learner, "top_up"):
        options.refuse({"allowed": allowed, "features": features or None}, "is for a learner with budgets")
    among: dict[str, Any] = (
        {} if allowed is None else {"allowed": [learner_inputs.arm_named(arm, state) for arm in allowed]}
    )
    if features:
        request = learner_inputs.features_given(features)
        among["features"] = [request] * min(rounds, MAX_BATCH + 1)
    with renaming("features[0]", "features"):  # every request has the same
        made = learner.decide_batch(rounds, request_id=request_id, **among)
    documents = [views.decision_document(decision, names) for decision in made]
    run.finish(views.decisions_view(made, names), lambda: documents[0] if count is None else {"decisions": documents})


@command.command()
@_name
@click.argument("decision", metavar="[ID]", type=options.Count(), required=False)
@click.option(
    "--reward", type=float, metavar="X", help="With budgets: what it earned. Leave it out if it is not known."
)
@click.option("--consumption", type=_NUMBERS, help="With budgets: what it used of each resource.")
@click.option("--cost", type=float, metavar="X", help="For exp3: the cost paid.")
@click.option("--costs", type=_NUMBERS, help="For other algorithms: every action's cost. ID is then optional.")
@click.option("--from", "file", type=options.INPUT, help="Many outcomes, in a table with the columns of `export`.")
@_request_id
@_served
def observe(
    run: Run, client: Client, name: str, decision: int | None, file: str | None, request_id: str | None, **outcome: Any
) -> None:
    """Report the outcome of a decision. Only the first report counts."""
    learner: Any = client.learner(name)
    if file is not None:
        options.refuse(outcome | {"ID": decision}, "cannot be given with --from")
        places, outcomes = learner_inputs.read_outcomes(file, state := learner.state())
        _report_table(run, learner.observe_batch, state, places, outcomes, request_id, "outcome")
    if hasattr(learner, "top_up"):
        options.refuse({key: outcome.pop(key) for key in ("cost", "costs")}, "is for a learner with no budget")
        if outcome["reward"] is None and outcome["consumption"] is None:
            raise InvalidInput("reward", "is missing; give 0 if there was none")
    else:
        options.refuse({key: outcome.pop(key) for key in ("reward", "consumption")}, "is for a learner with budgets")
        if decision is None and outcome["costs"] is not None and outcome["cost"] is None:
            learner.update(outcome["costs"], request_id=request_id)
            _acknowledge(run, Receipt(counted=True), "Counted the costs.")
    if decision is None:
        raise InvalidInput("ID", "is missing; give the id that `decide` printed")
    unknown = {"reward": None} if outcome.get("reward", 0) is None else {}
    receipt = learner.observe(decision, **options.given(outcome), **unknown, request_id=request_id)
    _acknowledge(run, receipt, f"Counted the {'cost' if unknown else 'outcome'} of decision {decision}.")


@command.command("add-reward")
@_name
@click.argument("decision", metavar="[ID]", type=options.Count(), required=False)
@click.option("--reward", type=float, metavar="X", help="The amount to add.")
@click.option(
    "--from", "file", type=options.INPUT, help="Many rewards, in a table of id, reward and, optionally, request_id."
)
@_request_id
@_served
def add_reward(
    run: Run,
    client: Client,
    name: str,
    decision: int | None,
    reward: float | None,
    file: str | None,
    request_id: str | None,
) -> None:
    """Add to a decision's reward, which may come late and in parts."""
    learner, given = _with_budgets(client, name), {"ID": decision, "reward": reward}
    if file is not None:
        options.refuse(given, "cannot be given with --from")
        places, rewards = learner_inputs.read_rewards(file)
        _report_table(run, learner.add_reward_batch, learner.state(), places, rewards, request_id, "reward")
    if decision is None or reward is None:
        raise InvalidInput("ID" if decision is None else "reward", "is missing")
    _acknowledge(run, learner.add_reward(decision, reward, request_id), f"Added to the reward of decision {decision}.")


@command.command("learn-from")
@_name
@click.argument("file", type=options.INPUT)
@_request_id
@_served
def learn_from(run: Run, client: Client, name: str, file: str, request_id: str | None) -> None:
    """Learn from past outcomes, which spend nothing.

    FILE is an export, or a table with the columns arm, reward and used_RESOURCE, and any features by name.
    """
    learner = _with_budgets(client, name)
    arms, *outcomes = learner_inputs.read_past(file, learner.state())
    learner.learn_from(arms, *outcomes, request_id=request_id)
    _show(run, learner, f"Learned from {counted(len(arms), 'past outcome')}.")


@command.command("add-arm")
@_name
@click.argument("arm", required=False)
@click.option("--max-reward", type=float, metavar="X", help="The most that a pull can earn, if known.")
@click.option("--max-consumption", type=_NUMBERS, help="The most that a pull can use of each resource.")
@click.option("--all-or-nothing", is_flag=True, help="A pull yields those maxima or nothing.")
@_request_id
@_served
def add_arm(run: Run, client: Client, name: str, arm: str | None, **given: Any) -> None:
    """Add an arm, called ARM if that is given. No other arm's index changes."""
    learner = _with_budgets(client, name)
    with renaming("name", "arm"):
        index = learner.add_arm(arm, **given)
    run.finish([Sentence(f"Added arm {index}.")], lambda: {"arm": index})


@command.command("retire-arm")
@_name
@click.argument("arm")
@_request_id
@_served
def retire_arm(run: Run, client: Client, name: str, arm: str, request_id: str | None) -> None:
    """Stop choosing an arm, for good. Give its name or its index."""
    learner = _with_budgets(client, name)
    learner.retire_arm(retired := learner_inputs.arm_named(arm, learner.state()), request_id=request_id)
    _show(run, learner, f"Retired arm {retired!r}.")


@command.command()
@_name
@click.argument("decision", metavar="ID", type=options.Count())
@_request_id
@_served
def cancel(run: Run, client: Client, name: str, decision: int, request_id: str | None) -> None:
    """Cancel a decision that was never acted on, and free the budget that it reserved."""
    _acknowledge(run, client.learner(name).cancel(decision, request_id=request_id), f"Cancelled decision {decision}.")


@command.command("top-up")
@_name
@click.argument("amounts", metavar="AMOUNT...", nargs=-1, required=True)
@_request_id
@_served
def top_up(run: Run, client: Client, name: str, amounts: tuple[str, ...], request_id: str | None) -> None:
    """Add to this period's budgets.

    Give an AMOUNT for each resource in order, or name only some of them, as in stock=50.
    """
    learner = _with_budgets(client, name)
    learner.top_up(learner_inputs.amounts_given(amounts, learner.state(), "amounts", 0), request_id=request_id)
    _show(run, learner, "Topped up this period's budgets.")


@command.command("set-budgets")
@_name
@click.argument("budgets", metavar="BUDGET...", nargs=-1, required=True)
@_request_id
@_served
def set_budgets(run: Run, client: Client, name: str, budgets: tuple[str, ...], request_id: str | None) -> None:
    """Raise or cut the budgets, for this period and those to come.

    Give a BUDGET for every resource, in order or by name, as in stock=80.
    """
    learner = _with_budgets(client, name)
    learner.set_budgets(learner_inputs.amounts_given(budgets, learner.state(), "budgets"), request_id=request_id)
    _show(run, learner, "Set the budgets for this period and those to come.")


@command.command("set-horizon")
@_name
@click.argument("horizon", type=options.Count())
@_request_id
@_served
def set_horizon(run: Run, client: Client, name: str, horizon: int, request_id: str | None) -> None:
    """Make the horizon longer or shorter. It counts the rounds already played."""
    learner = _with_budgets(client, name)
    learner.set_horizon(horizon, request_id=request_id)
    _show(run, learner, f"Set the horizon to {counted(horizon, 'round')}.")


@command.command()
@_name
@click.argument("rounds", type=options.Count())
@_request_id
@_served
def extend(run: Run, client: Client, name: str, rounds: int, request_id: str | None) -> None:
    """Add rounds to the horizon."""
    learner = _with_budgets(client, name)
    learner.extend(rounds, request_id=request_id)
    _show(run, learner, f"Added {counted(rounds, 'round')} to the horizon.")


@command.command()
@_name
@click.argument("file", metavar="[FILE.csv]", type=options.Output(), default="-")
@_served
def export(run: Run, client: Client, name: str, file: str) -> None:
    """Write the log of decisions as CSV, by default to standard output."""
    learner_inputs.check_output(file, "csv", run)
    ids = client.learner(name).export(file)
    if ids and ids[0] > 1:
        click.echo(f"The log starts at decision {ids[0]:,}; the server keeps none of the earlier ones.", err=True)
    if file != "-":
        run.finish([Sentence(f"Wrote {counted(len(ids), 'decision')} to {file}.")], lambda: {"decisions": len(ids)})


@command.command()
@click.argument("file", type=options.Output())
@_served
def backup(run: Run, client: Client, file: str) -> None:
    """Copy the running server's whole store to a file.

    `hannan store restore` puts it back, in a data folder or in PostgreSQL.
    """
    learner_inputs.check_output(file, None, run)
    client.backup(file)
    if file != "-":
        size = Path(file).stat().st_size
        run.finish([Sentence(f"Wrote {size:,} bytes to {file}.")], lambda: {"bytes": size})


@command.command()
@_name
@click.option("--yes", "-y", is_flag=True, help="Don't ask first, as it does at a terminal.")
@_request_id
@_served
def delete(run: Run, client: Client, name: str, yes: bool, request_id: str | None) -> None:
    """Remove a learner and its log, for good."""
    if not yes and sys.stdin.isatty():
        click.confirm(f"Delete {name!r}, with its accounts and its log?", abort=True, err=True)
    client.delete_learner(name, request_id=request_id)
    run.finish([Sentence(f"Deleted {name}.")], lambda: {"deleted": name})


def _show(run: Run, learner: Any, done: str = "") -> None:
    """Show the learner's state, after a sentence on what was `done` to it."""
    state = learner.state()
    view = [*[Sentence(done)] * bool(done), *state_view(state, learner.name)]
    run.finish(view, lambda: {"name": learner.name} | state_document(state), subject=state)


def _report_table(
    run: Run, send: Any, state: Any, places: list[str], items: list[Any], request_id: str | None, noun: str
) -> None:
    most = batch_limit(*state.mean_consumption.shape if hasattr(state, "budgets") else (len(state.strategy), 0))
    receipts = []
    for start in range(0, len(items), most):
        own_id = f"{request_id}+{start}" if request_id and start else request_id
        receipts += send(items[start : start + most], request_id=own_id)
    receipts = [it if isinstance(it, Receipt) else learner_inputs.in_table(it, state) for it in receipts]
    code = Exit.DONE if all(isinstance(it, Receipt) for it in receipts) else Exit.BAD_INPUT
    run.finish(views.receipts_view(places, receipts, noun), lambda: views.receipts_document(receipts), code)


def _acknowledge(run: Run, receipt: Receipt, done: str) -> None:
    run.finish(views.receipt_view(receipt, done), lambda: fields_of(receipt))


def _with_budgets(client: Client, name: str) -> Any:
    if not hasattr(learner := client.learner(name), "top_up"):
        raise InvalidInput("name", f"{name!r} is a learner with no budgets")
    return learner
