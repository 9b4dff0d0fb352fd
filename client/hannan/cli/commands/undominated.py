"""hannan undominated"""

from typing import Any

import click

from hannan.cli import answers, options, problems
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, reporting


@click.command("undominated", cls=Command)
@click.argument("file", type=options.INPUT)
@click.option("--weak", is_flag=True, help="Also remove an action if another is never worse and sometimes better.")
@options.time_limit
@problems.reading
@reporting
@computing
def command(run: Run, file: str, **settings: Any) -> None:
    """Find the actions that survive iterated dominance, and the action or mixture that beats each of the others.

    \b
      hannan undominated examples/price-war.json
    """
    game = problems.read_game(file, settings)
    result = run.compute("undominated", game, **settings)
    run.finish(*answers.dominance(result), subject=result, game=game)
