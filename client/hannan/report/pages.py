"""A result as HTML: a whole page with its plots, or a summary for a notebook."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup, escape

from hannan.formats.files import FilePath, require_page_name, save
from hannan.model.games.game import Game
from hannan.model.games.network import Network
from hannan.model.words import printable
from hannan.report.subjects import Subject, account, game_of, require_subject
from hannan.views.blocks import Block, Sentence, Table, Tone
from hannan.views.text import printable_cell

_MAX_LEADING_ROWS = 20
_LONGEST_UNBROKEN, _LONGEST_CELL = 13, 1000  # characters; a cell may list several long names
_LEAST_TEXT = 10.03  # pixels; a plot scrolls rather than shrink its text any further
_EXPONENTIAL = re.compile(r"(?<![\w.])[0-9](?:\.[0-9]+)?e-[0-9]{1,3}\b")
# The end of a Hebrew or Arabic name, before one of the signs that part it from the next name or figure.
_RIGHT_TO_LEFT_END = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc][0-9 ._…-]*?(?= [→·–(#]|, )")


def write(result: Subject, path: FilePath, *, game: Game | Network | None = None, client: Any = None) -> None:
    """Write a result's report: one page that opens offline.

    Args:
        result: any result, such as what `solve`, `rank`, `simulate`, `evaluate` or a learner's `state` returned.
        game: the game that was solved. It adds the plots that need more than the result, such as every deviation.
        client: a Client, for a server to do the further solving that some plots need.
    """
    require_page_name(path, "path")
    save(path, html(result, game=game, client=client).encode())


def html(result: Subject, *, game: Game | Network | None = None, client: Any = None) -> str:
    """The page that `write` saves."""
    return page(result, None, game, client)


def page(result: Subject, view: Iterable[Block] | None, game: Game | Network | None, client: Any) -> str:
    """With the `view` that a command has printed, so that the page says the same."""
    from hannan.report.pictures import canvas
    from hannan.report.pictures.drawing import draw
    from hannan.report.pictures.labels import FONT_SIZE

    game = game_of(require_subject(result), game)
    told = account(result, game)
    answer, rest = _split(told.view if view is None else view)
    cut = _lead_length(rest)
    pictures = draw(result, game, client)
    parts = {"answer": answer, "lead": rest[:cut], "pictures": pictures, "details": rest[cut:]}
    drawing = {"canvas": canvas, "least_scale": _LEAST_TEXT / FONT_SIZE}
    return _render("page.html", **parts, **drawing, account=told, version=version("hannan"))


def summary(result: Any) -> str:
    """The sentences and tables alone, which take no time to make."""
    told = account(result)
    answer, rest = _split(told.view)
    return _render("summary.html", account=told, answer=answer, details=rest)


def _render(template: str, **parts: object) -> str:
    """A browser would set "A → B" as "B → A" if both names ran right to left, unless a mark ends the first."""
    return _RIGHT_TO_LEFT_END.sub("\\g<0>\N{LEFT-TO-RIGHT MARK}", _template(template).render(parts))


def _unbroken(sentence: str) -> Markup:
    """A browser would break the line at the hyphen of 1e-09."""
    return Markup(_EXPONENTIAL.sub(r'<span class="figure">\g<0></span>', str(escape(printable(sentence)))))


def _split(view: Iterable[Block]) -> tuple[list[Block], list[Block]]:
    """The answer with what qualifies it, and all that follows."""
    blocks = list(view)
    end = 1 + next(k for k, block in enumerate(blocks) if isinstance(block, Sentence) and block.tone is Tone.ANSWER)
    return blocks[:end], blocks[end:]


def _lead_length(blocks: list[Block]) -> int:
    """A view's main table is its first, and goes above the plots if it is short and has no title."""
    tables = [(k, block) for k, block in enumerate(blocks) if isinstance(block, Table)]
    if tables and not tables[0][1].title and len(tables[0][1].rows) <= _MAX_LEADING_ROWS:
        del tables[0]
    return tables[0][0] if tables else len(blocks)


def _ems(table: Table) -> int:
    """The width that a table needs, at a generous guess. With less room, each row is set as a paragraph."""

    def wide(text: str) -> float:
        return min(8 + len(text) / 20, 14) if len(text) > _LONGEST_UNBROKEN else _ems_of(text)

    total = 0.0
    for heading, align, *cells in zip(table.headings, table.aligns, *table.rows, strict=False):
        texts = (cell.text if isinstance(cell, Sentence) else cell for cell in cells)
        measure = _ems_of if align == ">" else wide
        total += 1 + max(
            [0, *(1.15 * measure(word) for word in heading.split()), *map(measure, texts)]
        )  # a bold heading
    return math.ceil(0.9 * (total - 1))


def _ems_of(text: str) -> float:
    return sum(
        1 if c in "mwMW%@" or unicodedata.east_asian_width(c) in "WF" else 0.36 if c in " .,il" else 0.68 for c in text
    )


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hannan.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"longest_unbroken": _LONGEST_UNBROKEN, "longest_cell": _LONGEST_CELL}
    environment.filters |= {"cell": printable_cell, "ems": _ems, "unbroken": _unbroken}
    environment.tests["sentence"] = lambda value: isinstance(value, Sentence)
    return environment.get_template(name)
