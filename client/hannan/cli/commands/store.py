"""hannan store"""

import json

import click

from hannan.cli.failures import Command
from hannan.cli.interrupts import tidy_interrupt
from hannan.model.words import counted, printable
from hannan.server import maintenance

_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@click.group("store")
def command() -> None:
    """Copy, restore or check the store that keeps a server's learners and jobs.

    A store is a data folder or a PostgreSQL address.

    \b
      hannan store copy ./data postgresql://hannan@localhost/hannan
      hannan store restore monday.db ./data
    """


command.command_class = Command


@command.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--replace", "may_replace", is_flag=True, help="If TO has a store already, set that aside.")
@_json
def copy(source: str, target: str, may_replace: bool, as_json: bool) -> None:
    """Copy a store, whole or not at all. Stop the servers of both first.

    FROM stays as it is. Serve only one of the two afterwards, or each would spend the same budgets.
    """
    with tidy_interrupt():
        _show(maintenance.copy(source, target, may_replace), "Copied {}.", as_json)


@command.command()
@click.argument("backup")
@click.argument("target", metavar="TO")
@_json
def restore(backup: str, target: str, as_json: bool) -> None:
    """Put a file from `hannan learner backup` in the place of a store. Stop its servers first.

    The backup is checked as it is read, and the store that was there is set aside. Budget that was spent after the
    backup can be spent again, but no decision id is given out twice.
    """
    with tidy_interrupt():
        _show(maintenance.restore(backup, target), "Restored {}.", as_json)


@command.command()
@click.argument("place", metavar="STORE")
@_json
def check(place: str, as_json: bool) -> None:
    """Read all of a store or a backup, and name any damage. Servers may go on meanwhile."""
    _show(maintenance.check(place), "Found no damage in {}.", as_json)


def _show(contents: maintenance.Contents, sentence: str, as_json: bool) -> None:
    text = sentence.format(f"{counted(contents.learners, 'learner')} and {counted(contents.jobs, 'job')}")
    text += f" The store that was there is now in {contents.replaced}." if contents.replaced else ""
    click.echo(json.dumps(contents._asdict()) if as_json else printable(text))
