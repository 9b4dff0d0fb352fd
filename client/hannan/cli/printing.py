"""Printing a view. Everything in it is text: nothing is read as markup, and nothing reaches a terminal raw."""

import sys
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from hannan.views.blocks import Block, Sentence, Table
from hannan.views.text import printable, printable_cell


def show(view: Iterable[Block]) -> None:
    """A terminal gets colours and wrapping. A pipe or a file gets whole lines, without importing most of rich."""
    if sys.stdout and sys.stdout.isatty():
        from hannan.cli.styled import lines
    else:
        lines = _plain_lines
    paragraphs = ("\n".join(line.rstrip() for part in _parts(block) for line in lines(part)) for block in view)
    print("\n\n".join(paragraphs), flush=True)


def _parts(block: Block) -> Iterator[Block]:
    """The block made safe to print, with a table's title and its note as sentences around it."""
    if isinstance(block, Sentence):
        yield block._replace(text=printable(block.text))
        return
    if block.title:
        yield Sentence(printable(block.title))
    rows = [
        [c._replace(text=printable_cell(c.text)) if isinstance(c, Sentence) else printable_cell(c) for c in row]
        for row in block.rows
    ]
    yield Table("", [*map(printable_cell, block.headings)], block.aligns, rows)
    if block.omitted:
        yield Sentence(f"  … and {block.omitted:,} more; --json has them all")


def _plain_lines(block: Block) -> list[str]:
    if isinstance(block, Sentence):
        return [block.text]
    rows = [block.headings] * any(block.headings)
    rows += [[cell.text if isinstance(cell, Sentence) else cell for cell in row] for row in block.rows]
    lines = [""] * len(rows)
    for column, align in zip(zip(*rows, strict=True), block.aligns, strict=False):
        width = max(map(cell_len, column))
        for i, cell in enumerate(column):
            lines[i] += f"  {cell:{align}{width + len(cell) - cell_len(cell)}}"
    return lines
