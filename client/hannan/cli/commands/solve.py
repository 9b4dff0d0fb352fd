"""hannan solve"""

from typing import Any

import click

from hannan.cli import inputs, options
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, exit_code, reporting
from hannan.core.driver import Status
from hannan.games.model import Game
from hannan.games.options import Select
from hannan.online.algorithms import Algorithm


@click.command("solve", cls=Command)
@click.argument("file", type=options.INPUT)
@options.concept
@click.option("--select", type=options.one_of(Select), help="Which equilibrium. By default any, which is quickest.")
@click.option(
    "--algorithm",
    metavar="NAME",
    shell_complete=lambda _context, _param, start: [str(name) for name in Algorithm if name.startswith(start)],
    help=f"Run these dynamics as published: {', '.join(Algorithm)}. With commas, one for each player.",
)
@options.tolerance
@click.option("--rounds", type=options.Count(), help="Stop after N rounds. With no --tolerance, run exactly N.")
@options.time_limit
@options.seed
@options.check
@inputs.reading
@reporting
@computing
def command(run: Run, file: str, **settings: Any) -> None:
    """Find an equilibrium of a game, or OPT_LP of a BwK instance, with a certificate.

    FILE is JSON, Gambit .nfg, CSV, .xlsx, .npy or .npz, or - for standard input.

    \b
      hannan solve examples/price-war.json --select best
      hannan solve examples/pricing.json --json
    """
    problem = inputs.read_problem(file, settings)
    if isinstance(problem, Game):
        from hannan.views import games

        view, document = games.result_view, games.result_document
    else:
        from hannan.views import budgets

        view, document = budgets.result_view, budgets.result_document  # type: ignore[assignment]
        for_games = {name: settings.pop(name) for name in ("concept", "select")}
        options.refuse(for_games, "applies to games, and this is a BwK instance")
    result = run.compute("solve", problem, **settings)
    ran_as_asked = result.status is Status.ROUND_LIMIT and settings["tolerance"] is None
    code = exit_code(result.status, result.checks, ran_as_asked)
    game = problem if isinstance(problem, Game) else None
    run.finish(view(result, ran_as_asked), lambda: document(result), code, subject=result, game=game)
