"""hannan rank"""

from typing import Any

import click

from hannan import ranking
from hannan.cli import answers, options, problems
from hannan.cli.failures import Command
from hannan.cli.run import Run, computing, reporting
from hannan.model.ranking.inputs import Kind, MatchLog, TaskTable
from hannan.model.ranking.options import DEFAULT_RESAMPLES, Layout, Prior, TaskScale


@click.command("rank", cls=Command)
@click.argument("file", type=options.INPUT)
@click.option("--kind", type=options.one_of(Kind), help="What the file holds, where its header doesn't say.")
@click.option("--lower-is-better", is_flag=True, help="The table holds losses, errors or times.")
@click.option(
    "--agents-in",
    type=options.one_of(["rows", "columns"]),
    help="Whether a table has an agent in each row or in each column.",
)
@click.option("--first", metavar="HEADING", help="A match log's column for one side.")
@click.option("--second", metavar="HEADING", help="A match log's column for the other side.")
@click.option(
    "--winner",
    metavar="HEADING",
    help="A match log's column for the result, or its two columns of scores, with a comma between.",
)
@click.option("--codes", metavar="CODES", help="What the results mean, as in 0=first,1=second,2=tie,empty=unplayed.")
@click.option("--counts", metavar="HEADING", help="The column that says how many matches a row stands for, or none.")
@click.option("--tasks", metavar="HEADING,…", help="The columns that are tasks, in a table with others too.")
@click.option(
    "--pivot", metavar="AGENT,TASK,SCORE", help="The headings of a long table, in which each row is one score."
)
@problems.table
@click.option(
    "--prior",
    type=options.one_of(Prior),
    help="fitted (the default) gives less weight to scant evidence; none takes all results at face value.",
)
@click.option(
    "--task-scale",
    type=options.one_of(TaskScale),
    help="range (the default) rescales each task's scores from 0 for its worst agent to 1 for its best; "
    "none keeps them. It affects the means and the game of agents against tasks.",
)
@click.option(
    "--resamples",
    type=options.Count(),
    help=f"Resamples for the confidence intervals. The default is {DEFAULT_RESAMPLES}.",
)
@click.option("--confidence", type=float, metavar="X", help="The level of those intervals. The default is 0.95.")
@options.seed
@click.option("--tolerance", type=float, metavar="X", help="The largest gap to accept in the equilibrium.")
@options.time_limit
@options.scheduler
@reporting
@computing
def command(run: Run, file: str, **settings: Any) -> None:
    """Rate agents by the maximum-entropy Nash equilibrium of their results.

    FILE is a matrix of win rates or scores (the row's result against the column), a log of matches with two names and
    a winner, or a table of agents by tasks. It may be CSV, text, .xlsx, Parquet, JSON or JSON Lines.
    """
    layout: Any = options.given({name: settings.pop(name) for name in Layout.__annotations__})
    results = ranking.read(file, **layout)
    if not isinstance(results, MatchLog) and (settings["prior"] == Prior.NONE or not isinstance(results, TaskTable)):
        unused = {name: settings[name] for name in ("resamples", "confidence", "scheduler")}
        options.refuse(unused, "applies only to a match log, or to a table of tasks with --prior fitted")
    if not isinstance(results, TaskTable):
        options.refuse({"task_scale": settings["task_scale"]}, "applies only to a table of agents by tasks")
    rated = run.compute("rank", results, **settings)
    run.finish(*answers.ranking(rated), subject=rated)
