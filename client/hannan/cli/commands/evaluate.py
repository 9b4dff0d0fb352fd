"""hannan evaluate"""

from typing import Any

import click

from hannan.bwk import log_files
from hannan.cli import answers, options, problems
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, reporting
from hannan.errors import InvalidInput


@click.command("evaluate", cls=Command)
@click.argument("file", metavar="LOG", type=options.INPUT)
@click.option("--arm", metavar="ARM", help="Judge always choosing this arm, by its name or its index.")
@click.option(
    "--choices",
    type=options.INPUT,
    help="Or judge a table with a row for each decision: a column `choice`, or a column of probabilities for each arm.",
)
@problems.table
@reporting
@computing
def command(run: Run, file: str, arm: str | None, choices: str | None, **reading: Any) -> None:
    """Estimate what other choices would have earned and cost, from the log of a learner that explores.

    \b
      hannan learner export router log.csv
      hannan evaluate log.csv --arm large
    """
    if (arm is None) == (choices is None):
        raise InvalidInput("", "give exactly one of --arm and --choices")
    log = log_files.read_log(file, **reading)
    chosen = log_files.read_choices(choices, log) if arm is None else log.arm(arm, "arm")
    evaluation = run.compute("evaluate", log, chosen)
    run.finish(*answers.evaluation(evaluation), subject=evaluation)
