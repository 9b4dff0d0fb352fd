"""hannan verify"""

from typing import Any

import click

from hannan import games
from hannan.cli import options, problems
from hannan.cli.failures import Command, Exit
from hannan.cli.run import Run, computing, reporting
from hannan.errors import InvalidInput
from hannan.formats.documents import format_json, parse_json
from hannan.formats.files import Source, load
from hannan.model.games.distributions import as_product
from hannan.model.games.options import Concept
from hannan.views.games import certificate_document, certificate_view


@click.command("verify", cls=Command)
@click.argument("file", type=options.INPUT)
@click.argument("answer", type=options.INPUT)
@options.concept
@click.option("--tolerance", type=float, metavar="X", help="The most that a player may gain by deviating.")
@click.option(
    "--end",
    type=options.one_of(["lowest", "highest"]),
    help="Which end of the range to check, if `hannan bounds` saved ANSWER.",
)
@problems.reading
@reporting
@computing
def command(run: Run, file: str, answer: str, end: str | None, **settings: Any) -> None:
    """Say whether ANSWER is an equilibrium of the game in FILE, and exit with 4 if not.

    ANSWER is what solve or bounds saved with --out, a table of probabilities with one for each profile, or a JSON
    list with one strategy for each player.

    \b
      hannan solve examples/price-war.json --out answer.json
      hannan verify examples/price-war.json answer.json
    """
    if file == answer == "-":
        raise InvalidInput("", "only one of FILE and ANSWER can come from standard input")
    game = problems.read_game(file, settings)
    source = _one_answer(load(answer), end)
    distribution = _strategies(source, game, settings["concept"]) or games.read_distribution(source, game)
    certificate = run.compute("verify", game, distribution, **settings)
    run.finish(
        certificate_view(game, certificate, distribution.marginals()),
        lambda: certificate_document(game.outline, certificate),
        Exit.DONE if certificate.is_equilibrium else Exit.DISAGREED,
        subject=certificate,
        game=game,
    )


def _strategies(source: Source, game: games.Game, concept: str | None) -> games.Distribution | None:
    if source.format != "json" or not source.data.lstrip().startswith(b"["):
        return None
    with source.located():
        return as_product(parse_json(source), game.shape, Concept(concept or Concept.CCE).is_product)


def _one_answer(source: Source, end: str | None) -> Source:
    """What `bounds` saves holds two answers, and `end` chooses one."""
    with source.located():
        document = parse_json(source) if source.format == "json" and b'"at_lowest"' in source.data else None
    if not (isinstance(document, dict) and {"at_lowest", "at_highest"} <= document.keys()):
        options.refuse({"end": end}, "applies only to an answer that `hannan bounds` saved")
        return source
    if end is None:
        raise InvalidInput(source.name, "holds the two ends of a range; add --end lowest or --end highest")
    return Source(source.name, format_json(document[f"at_{end}"]))
