"""hannan bounds"""

from typing import Any

import click

from hannan import games
from hannan.cli import answers, options, problems
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, exporting, reporting


@click.command("bounds", cls=Command)
@click.argument("file", type=options.INPUT)
@options.concept
@click.option(
    "--quantity",
    metavar="NAME",
    help="What to bound: total (the default), a player's name or number, a group's name, or an auction's revenue.",
)
@click.option(
    "--quantity-file",
    type=options.INPUT,
    metavar="FILE",
    help="Or bound a quantity of your own: a number for each action profile, as JSON, .npy or a table.",
)
@click.option("--epsilon", type=float, metavar="X", help="Include play from which deviating gains at most X.")
@options.tolerance
@options.time_limit
@options.check
@problems.reading
@problems.roads
@exporting
@reporting
@computing
def command(run: Run, file: str, quantity_file: str | None, **settings: Any) -> None:
    """Find the least and greatest value of a quantity over all equilibria of a game.

    For the total, it also gives the prices of anarchy and stability. For a road network, it gives the system optimum,
    the price of anarchy and the tolls that remove it.

    \b
      hannan bounds examples/price-war.json
      hannan bounds examples/town_links.csv --flows tolls.csv
      hannan make first-price | hannan bounds - --quantity revenue
    """
    game = problems.read_game_or_network(file, settings)
    run.require_links(game)
    if isinstance(game, games.Network):
        options.refuse({"quantity_file": quantity_file}, "does not apply to a road network")
    elif quantity_file is not None:
        options.refuse({"quantity": settings["quantity"]}, "cannot be given with --quantity-file")
        settings["quantity"] = games.read_array(quantity_file, game)
    bounds = run.compute("bounds", game, **settings)
    run.finish(*answers.bounds(bounds), subject=bounds, game=game)
