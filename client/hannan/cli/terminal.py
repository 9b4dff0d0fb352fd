"""Printing a view. Everything in it is text: nothing is read as markup, and nothing reaches the terminal raw."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from hannan.cli.text import printable
from hannan.cli.views.blocks import Block, Sentence, Table, Tone

_STYLES = {Tone.PLAIN: "", Tone.ANSWER: "bold", Tone.GOOD: "green", Tone.DOUBT: "yellow", Tone.BAD: "bold red"}
_LONGEST_CELL = 200


def show(view: Iterable[Block]) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 100_000  # a pipe or a file gets whole lines
    with console.capture() as captured:
        for number, block in enumerate(view):
            if number:
                console.print()
            console.print(_text(block) if isinstance(block, Sentence) else _table(block, console))
            if isinstance(block, Table) and block.omitted:
                console.print(Text(f"  … and {block.omitted:,} more; --json has them all", "dim"))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def _text(sentence: Sentence) -> Text:
    return Text(printable(sentence.text), _STYLES[sentence.tone])


def _table(table: Table, console: Console) -> RichTable:
    if table.title:
        console.print(_text(Sentence(table.title)))
    drawn = RichTable(box=None, padding=(0, 0, 0, 2), header_style="dim", show_header=any(table.headings))
    for heading, align in zip(table.headings, table.aligns, strict=True):
        drawn.add_column(_cell(heading), justify="right" if align == ">" else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_cell, row))
    return drawn


def _cell(cell: str | Sentence) -> Text:
    if isinstance(cell, Sentence):
        return _text(cell)
    return Text(printable(cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "…"))
