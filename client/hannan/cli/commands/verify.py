"""hannan verify"""

from typing import Any

import click

from hannan import games
from hannan.cli import inputs, options
from hannan.cli.failures import Command, Exit
from hannan.cli.run import Run, computing
from hannan.cli.views.games import certificate_document, certificate_view
from hannan.errors import InvalidInput


@click.command("verify", cls=Command)
@click.argument("file", type=options.INPUT)
@click.argument("answer", type=options.INPUT)
@options.concept
@options.tolerance
@inputs.reading
@computing
def command(run: Run, file: str, answer: str, **settings: Any) -> None:
    """Say whether ANSWER is an equilibrium of the game in FILE, and exit with 4 if not.

    ANSWER is what solve saved with --out, or a table of probabilities with one for each profile.

    \b
      hannan solve examples/price-war.json --out answer.json
      hannan verify examples/price-war.json answer.json
    """
    if file == answer == "-":
        raise InvalidInput("", "only one of FILE and ANSWER can come from standard input")
    game = inputs.read_game(file, settings)
    distribution = games.read_distribution(answer, game)
    certificate = run.compute("verify", game, distribution, **settings)
    run.finish(
        certificate_view(game.outline, certificate, distribution.marginals()),
        lambda: certificate_document(game.outline, certificate),
        Exit.DONE if certificate.is_equilibrium else Exit.DISAGREED,
    )
