"""Names cut to fit a plot, so that different names stay different. Widths are in points."""

import functools
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from matplotlib.font_manager import FontProperties, findfont, get_font

from hannan.views.text import visible

FONT, FONT_SIZE = "DejaVu Sans", 11  # which is wider than the fonts that browsers use in its place
_LONGEST_WORD = 8
_ENDING = 4  # characters


def width(text: str) -> float:
    return sum(map(_advance, text))


def widest(texts: Iterable[str]) -> float:
    return max(map(width, texts), default=0)


def label(name: str, room: float) -> str:
    return labels([name], room)[0]


def labels(names: Sequence[str], room: float) -> list[str]:
    """Each name whole, or without its middle, or else as the part in which it differs from those like it."""
    texts = [*map(visible, names)]
    cuts = _cuts(list(dict.fromkeys(texts)), room)
    for alike in _collisions(cuts):
        cuts |= {text: f"{_elided(text, room - width(f' #{k}'))} #{k}" for k, text in enumerate(alike, 1)}
    return [cuts[text] for text in texts]


def _cuts(texts: list[str], room: float) -> dict[str, str]:
    cuts = {text: _elided(text, room) for text in texts}
    # Names that end alike are one family, whose differences tell a reader more than that ending does.
    for alike in _collisions({text: cut[-_ENDING:] for text, cut in cuts.items() if cut != text}):
        start = _shared(alike)
        end = _shared([text[start:][::-1] for text in alike])
        cores, tail = [text[start : len(text) - end] for text in alike], "…" * bool(end)
        spare = max(room - widest(core[:200] for core in cores) - width("……"), room / 5)
        head = _head(alike[0][:start], spare)
        head += "…" * (len(head) < start)
        if (start or end) and (left := room - width(head + tail)) > 2 * FONT_SIZE:
            inner = _cuts(cores, left)
            cuts |= {text: head + inner[core] + tail for text, core in zip(alike, cores, strict=True)}
    return cuts


def _collisions(cuts: dict[str, str]) -> list[list[str]]:
    owners = defaultdict(list)
    for text, cut in cuts.items():
        owners[cut].append(text)
    return [alike for alike in owners.values() if len(alike) > 1]


def _shared(texts: list[str]) -> int:
    """The length of their common start, less any word that it would split."""
    common = os.path.commonprefix(texts)  # noqa: RUF071  these are not paths
    breaks = (k for k in range(len(common), max(len(common) - _LONGEST_WORD, 0), -1) if not common[k - 1].isalnum())
    return next(breaks, len(common))


def _elided(text: str, room: float) -> str:
    if _head(text, room) == text:
        return text
    head = _head(text, 0.6 * (room - width("…")))
    return f"{head}…{_head(text[::-1], room - width(head + '…'))[::-1]}"


def _head(text: str, room: float) -> str:
    for k, character in enumerate(text):
        if (room := room - _advance(character)) < -1e-6:
            return text[:k]
    return text


@functools.lru_cache(4096)
def _advance(character: str) -> float:
    font = get_font(findfont(FontProperties(family=[FONT])))
    if unicodedata.east_asian_width(character) in "WF" or not font.get_char_index(ord(character)):
        return 1.2 * FONT_SIZE
    font.set_size(100, 72)
    return float(font.load_char(ord(character)).linearHoriAdvance / 65536 / 100 * FONT_SIZE)
