"""hannan solve"""

import functools
from typing import Any

import click

from hannan.cli import answers, options, problems
from hannan.cli.failures import Command, with_flags
from hannan.cli.run import Run, computing, exporting, reporting
from hannan.errors import HannanError, InvalidInput
from hannan.model.games.game import Game
from hannan.model.games.network import Network
from hannan.model.games.options import Select
from hannan.model.online.options import Algorithm


@click.command("solve", cls=Command)
@click.argument("files", metavar="FILE...", type=options.INPUT, nargs=-1, required=True)
@options.concept
@click.option("--select", type=options.one_of(Select), help="Which equilibrium. By default any, which is quickest.")
@click.option(
    "--algorithm",
    metavar="NAME",
    shell_complete=lambda _context, _param, start: [str(name) for name in Algorithm if name.startswith(start)],
    help=f"Run this learning algorithm, exactly as published: {', '.join(Algorithm)}. "
    "Or list one for each player, with commas.",
)
@click.option(
    "--start",
    metavar="P,Q;R,S",
    help="With --algorithm: the first strategies, as in 0.6,0.4;1/3,2/3. By default, uniform.",
)
@click.option("--step", type=float, metavar="X", help="With --algorithm: the step size, for costs scaled to [0, 1].")
@click.option(
    "--history", is_flag=True, help="With --algorithm: keep the strategies by round, for --json and --report."
)
@options.tolerance
@click.option("--rounds", type=options.Count(), help="Stop after N rounds. With no --tolerance, run exactly N.")
@options.time_limit
@options.seed
@options.check
@problems.reading
@problems.roads
@click.option("--batch", is_flag=True, help="Use the output format of a batch, even for one file.")
@options.scheduler
@exporting
@reporting
@computing
def command(run: Run, files: tuple[str, ...], batch: bool, **settings: Any) -> None:
    """Find an equilibrium of a game or a road network, or the best use of a budget, with a certificate.

    FILE is JSON, Gambit .nfg, TNTP, CSV, .xlsx, .npy or .npz, or - for standard input. Many files make a batch, with
    a result or an error for each. For bandits with knapsacks (BwK), the answer is OPT_LP, the greatest expected reward.

    \b
      hannan solve examples/price-war.json --select best
      hannan solve examples/town_links.csv --flows flows.csv
      hannan solve examples/pricing.json --json
    """
    has_tolerance = settings["tolerance"] is not None
    steering = {name: settings.pop(name) for name in ("start", "step", "history")}
    if batch or len(files) > 1:
        options.refuse({"flows": run.flows, **steering}, "is for one file, and this is a batch")
        outcomes = _solve_all(run, files, settings)
        explain = functools.partial(with_flags, ctx=click.get_current_context())
        run.finish(*answers.batch(files, outcomes, has_tolerance, explain), subject=outcomes)
    problem = problems.read_problem(files[0], settings)
    run.require_links(problem)
    game = problem if isinstance(problem, Game | Network) else None
    if game is None:
        for_games = {name: settings.pop(name) for name in ("concept", "select")}
        options.refuse(for_games | steering, "applies to games, and this is a BwK instance")
    if settings["scheduler"] is not None:
        options.refuse(steering, "cannot be given with --scheduler")
    if settings["scheduler"] is None:
        result = run.compute("solve", problem, **settings, **steering | {"start": _strategies(steering["start"])})
    elif isinstance(result := run.compute("solve_batch", [problem], **settings)[0], HannanError):
        raise result
    run.finish(*answers.solution(result, has_tolerance), subject=result, game=game)


def _strategies(text: str | None) -> list[list[float]] | None:
    def share(word: str) -> float:
        above, _, below = word.partition("/")
        return float(above) / float(below or 1)

    try:
        return None if text is None else [[share(word) for word in own.split(",")] for own in text.split(";")]
    except (ValueError, ZeroDivisionError):
        raise InvalidInput("start", f"must be like 0.6,0.4;1/3,2/3, with ; between players, not {text!r:.60}") from None


def _solve_all(run: Run, files: tuple[str, ...], settings: dict[str, Any]) -> Any:
    """A file that cannot be read has that error as its outcome."""
    reading = {name: settings.pop(name) for name in problems.READING}

    def read(file: str) -> object:
        try:
            return problems.read_problem(file, dict(reading))
        except InvalidInput as error:
            return error

    return run.compute("solve_batch", [read(file) for file in files], **settings)
