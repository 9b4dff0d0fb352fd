"""hannan simulate"""

from typing import Any

import click

from hannan.cli import answers, options, problems
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, reporting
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
@click.option("--reward-delay", type=options.Count(), help="The further rounds until its reward is.")
@click.option("--rated", type=float, metavar="X", help="The share of rewards that are ever reported; 1 by default.")
@click.option("--drift-to", type=options.INPUT, help="An instance with the same arms, whose outcomes take over.")
@click.option(
    "--drift-start", type=float, metavar="X", help="The share of the horizon at which they do; 0.5 by default."
)
@click.option("--drift-end", type=float, metavar="X", help="Make that gradual, until this share of the horizon.")
@options.time_limit
@options.scheduler
@reporting
@computing
def command(run: Run, file: str, policy: tuple[str, ...], **settings: Any) -> None:
    """Compare policies that learn the arms of a BwK instance as they play, on the same random draws.

    \b
      hannan simulate examples/pricing.json --policy paced-lagrange --policy ucb
    """
    names = ",".join(",".join(Policy) if name.lower() == "all" else name for name in policy)
    if settings["drift_to"] is not None:
        settings["drift_to"] = problems.read_instance(settings["drift_to"])
    simulation = run.compute("simulate", problems.read_instance(file), policy=names or None, **settings)
    run.finish(*answers.simulation(simulation), subject=simulation)
