"""hannan simulate"""

from typing import Any

import click

from hannan import bwk
from hannan.cli import answers, options, problems
from hannan.cli.builders import Commas
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, reporting
from hannan.errors import InvalidInput
from hannan.formats.files import TABLE_FORMATS, load
from hannan.model import validate
from hannan.model.bwk.options import DEFAULT_POLICY, Policy


@click.command("simulate", cls=Command)
@click.argument("file", type=options.INPUT)
@click.option(
    "--policy",
    multiple=True,
    metavar="NAME",
    shell_complete=lambda _context, _param, start: [str(name) for name in Policy if name.startswith(start)],
    help=f"{', '.join(Policy)}, or all. Repeat it to compare. The default is {DEFAULT_POLICY}.",
)
@click.option("--runs", type=options.Count(), help="Independent runs of each policy. The default is 100.")
@options.seed
@click.option("--epsilon", type=float, metavar="X", help="The share of each budget that ucb holds back; 0 by default.")
@click.option("--delay", type=options.Count(), help="The rounds until an outcome is reported.")
@click.option("--reward-delay", type=options.Count(), help="The further rounds until its reward is reported.")
@click.option("--rated", type=float, metavar="X", help="The share of rewards that are ever reported; 1 by default.")
@click.option("--drift-to", type=options.INPUT, help="An instance with the same arms, whose outcomes take over.")
@click.option(
    "--drift-start", type=float, metavar="X", help="When the drift starts, as a share of the horizon; 0.5 by default."
)
@click.option(
    "--drift-end", type=float, metavar="X", help="Make the drift gradual, ending at this share of the horizon."
)
@click.option(
    "--budget",
    "budgets",
    multiple=True,
    metavar="[NAME=]X",
    help="For a table: how much to spend in all. Costs are in the columns cost_ARM or, with NAME=, in NAME_ARM. "
    "Repeat it for each resource.",
)
@click.option("--shuffle", is_flag=True, help="Each run takes the table's rows in an order of its own.")
@click.option("--sweep", is_flag=True, help="Try nine other amounts of the first budget too, for quality against cost.")
@click.option("--sweep-at", type=Commas(click.FLOAT), help="Like --sweep, with these amounts of the first budget.")
@click.option("--check/--no-check", default=None, help="Cross-check OPT_LP with cvxpy. On by default for a table.")
@problems.table
@options.time_limit
@options.scheduler
@reporting
@computing
def command(run: Run, file: str, policy: tuple[str, ...], **settings: Any) -> None:
    """Compare policies that learn the arms of a BwK instance as they play, on the same random draws.

    FILE may also be a table of requests to replay, with columns reward_ARM and cost_ARM. The others are features, and
    those with text, or named cat_…, are categories.

    \b
      hannan simulate examples/pricing.json --policy paced-lagrange --policy ucb
      hannan simulate examples/requests.csv --budget 3000 --sweep --report curve.html
    """
    each = (Policy if text.lower() == "all" else validate.choices(text, Policy, "policy") for text in policy)
    names = [name for listed in each for name in listed]
    if settings["drift_to"] is not None:
        settings["drift_to"] = problems.read_instance(settings["drift_to"])
    instance = _read(file, {name: settings.pop(name) or None for name in ("budgets", "sheet", "decimal")})
    settings["sweep"] = settings.pop("sweep_at") or settings["sweep"]
    settings["check"] = instance.rows is not None if settings["check"] is None else settings["check"]
    simulation = run.compute("simulate", instance, policy=names or None, **settings)
    run.finish(*answers.simulation(simulation), subject=simulation)


def _read(file: str, reading: dict[str, Any]) -> "bwk.Instance":
    from hannan.cli.learner_inputs import named_amounts

    source = load(file)
    is_json_table = source.format == "json" and (
        source.data.lstrip().startswith(b"[") or (reading["budgets"] and b'"arms"' not in source.data)
    )
    if source.format not in TABLE_FORMATS and not is_json_table:
        options.refuse(reading, "is for a table, and this is not one")
        return problems.read_instance(source)
    names, amounts = named_amounts(reading.pop("budgets") or (), "budgets")
    if not amounts:
        costs = (table := bwk.read_rows(source, 0, **reading)).horizon * table.consumption
        span = f"from {costs.min():,.6g} to {costs.max():,.6g}"
        raise InvalidInput("budgets", f"is missing; for scale, always choosing the same arm would cost {span} in all")
    if names is None and len(amounts) > 1:
        raise InvalidInput("budgets", "several budgets each need a name, as in tokens=500 for the columns tokens_ARM")
    return bwk.read_rows(source, dict(zip(names or ["cost"], amounts, strict=True)), **reading)
