"""hannan logit"""

from typing import Any

import click

from hannan.cli import answers, options, problems
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, reporting


@click.command("logit", cls=Command)
@click.argument("file", type=options.INPUT)
@click.option("--precision", type=float, metavar="X", help="Stop at this precision, λ. By default, go on to the limit.")
@click.option(
    "--tolerance",
    type=float,
    metavar="X",
    help="The largest error in a probability or, with no --precision, the largest gain from deviating.",
)
@options.time_limit
@problems.reading
@reporting
@computing
def command(run: Run, file: str, **settings: Any) -> None:
    """Follow the logit equilibria from uniform play, to a precision or to the Nash equilibrium at their end.

    At precision X, each player plays in proportion to exp(X · expected payoff). --report plots the path.

    \b
      hannan logit examples/price-war.json --precision 0.1
    """
    game = problems.read_game(file, settings)
    result = run.compute("logit", game, **settings)
    run.finish(*answers.solution(result, has_tolerance=True), subject=result, game=game)
