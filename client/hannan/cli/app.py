"""The group of commands. Each is a module of `hannan.cli.commands`, imported only when it runs."""

import importlib

import click

COMMANDS = {
    "solve": "Find an equilibrium of a game or a road network, or the best use of a budget.",
    "bounds": "Find the range of a quantity over all equilibria.",
    "equilibria": "List the Nash equilibria of a game.",
    "logit": "Find a logit (quantal response) equilibrium, or the Nash equilibrium at its limit.",
    "undominated": "Find the actions that survive iterated dominance.",
    "verify": "Check whether your strategies or joint distribution are an equilibrium.",
    "rank": "Rate agents by equilibrium, from a table or a match log.",
    "simulate": "Compare learning policies on a BwK instance, or on a table of requests.",
    "evaluate": "Estimate from a learner's log what other choices would have earned.",
    "make": "Write a built-in example of a game or a BwK instance.",
    "convert": "Write a game in another file format.",
    "job": "Submit long work to a server, and collect it later.",
    "learner": "Run live learners on a server: create, decide, observe, show…",
    "serve": "Run the gRPC service.",
    "store": "Copy, restore or check a server's store.",
    "health": "Ask a server whether it is ready.",
    "warm": "Compile everything now, so that no later run waits for it.",
}


class _Commands(click.Group):
    """`commands` holds mere stand-ins, from which click suggests a name after a typing slip."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"hannan.cli.commands.{cmd_name}").command
        command.short_help = COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=_Commands,
    commands=[click.Command(name) for name in COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="hannan", message="%(prog)s %(version)s")
def app() -> None:
    """Certified equilibria of games, and learning under budgets (bandits with knapsacks, BwK).

    \b
    To begin:
      hannan make chicken | hannan solve -
    """
