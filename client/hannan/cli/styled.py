"""Sentences and tables in colour, wrapped to a terminal's width."""

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from hannan.views.blocks import Block, Sentence, Table, Tone

_STYLES = {Tone.PLAIN: "", Tone.ANSWER: "bold", Tone.GOOD: "green", Tone.DOUBT: "yellow", Tone.BAD: "bold red"}


def lines(block: Block) -> list[str]:
    console = Console()
    with console.capture() as captured:
        console.print(_text(block) if isinstance(block, Sentence) else _table(block))
    return captured.get().splitlines()


def _text(text: str | Sentence) -> Text:
    """Unlike a string, a Text is never read as markup."""
    return Text(text.text, _STYLES[text.tone]) if isinstance(text, Sentence) else Text(text)


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=None, padding=(0, 0, 0, 2), header_style="dim", show_header=any(table.headings))
    for heading, align in zip(table.headings, table.aligns, strict=True):
        drawn.add_column(_text(heading), justify="right" if align == ">" else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*map(_text, row))
    return drawn
