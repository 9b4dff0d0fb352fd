"""hannan equilibria"""

from typing import Any

import click

from hannan.cli import answers, options, problems
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, reporting


@click.command("equilibria", cls=Command)
@click.argument("file", type=options.INPUT)
@options.time_limit
@click.option("--check/--no-check", default=True, help="Cross-check with nashpy. On by default.")
@problems.reading
@reporting
@computing
def command(run: Run, file: str, **settings: Any) -> None:
    """List every extreme Nash equilibrium of two players, and the convex sets of equilibria that they span.

    Whole or fractional payoffs give exact fractions. Of three or more players, it lists the pure equilibria.

    \b
      hannan make chicken | hannan equilibria -
    """
    game = problems.read_game(file, settings)
    result = run.compute("equilibria", game, **settings)
    run.finish(*answers.equilibria(result), subject=result, game=game)
