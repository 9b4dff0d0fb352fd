"""Every kind of page, as a browser renders it."""

import pytest

from hannan import games, report
from tests.browser.reader import DESKTOP, PHONE
from tests.browser.samples import SAMPLES

# JupyterLab's text is 13 px, and its theme is its own, whatever the browser prefers.
NOTEBOOK = """<!DOCTYPE html><meta charset="utf-8"><style>body { font: 13px sans-serif; color: #212121 }
@media (prefers-color-scheme: dark) { body { color: #fff; background: #111 } }</style>"""


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_result_is_readable(read, name):
    result, game = SAMPLES[name]()
    page = read(report.html(result, game=game))
    for width in (PHONE, DESKTOP):
        for theme in ("light", "dark"):
            assert page.faults(width, theme) == [], (width, theme)
    assert not page.is_repainted_by_automatic_dark_mode()

    notebook = read(NOTEBOOK + result._repr_html_())
    assert notebook.faults(PHONE, "light") == []
    assert notebook.faults(700, "dark") == []


def test_a_rankings_doubts_are_on_a_phones_first_screen(read):
    page = read(report.html(SAMPLES["matches"]()[0]))
    page.look(PHONE, "light")
    for words in ("Too close to call", "rests on pairs that met fewer than"):
        assert page.tab.get_by_text(words).bounding_box()["y"] < 700


def test_an_arrow_between_right_to_left_names_still_points_at_the_links_end(read):
    tail, head = "חיפה", "עכו"
    roads = games.network([{"from": tail, "to": head, "time": 1, "capacity": 1}], {(tail, head): 5})
    page = read(report.html(games.solve(roads)))
    page.look(DESKTOP, "light")
    left_edge = """(element, word) => {
      const range = new Range(), node = element.firstChild, start = node.data.indexOf(word);
      range.setStart(node, start), range.setEnd(node, start + word.length);
      return range.getBoundingClientRect().left;
    }"""
    for place in ("td", "svg text"):
        name = page.tab.locator(place, has_text=tail)
        assert name.evaluate(left_edge, tail) < name.evaluate(left_edge, head)


def plot(texts, width=300):
    return f'<svg viewBox="0 0 300 60" width="{width}" style="font-size: 11px">{texts}</svg>'


@pytest.mark.parametrize(
    ("fault", "html"),
    [
        ("small", '<p style="font-size: 9px">fine print'),
        ("small", plot('<text y="20">shrunk with its plot</text>', 200)),
        ("clipped", plot('<text x="280" y="20">off the edge</text>')),
        ("overlap", plot('<text y="20">one label</text><text x="20" y="22">another</text>')),
        ("faint", '<p style="color: #999">grey on white'),
        ("faint", plot('<rect width="300" height="60" fill="#036"/><text y="20">black on navy</text>')),
        (
            "faint mark",
            plot('<text y="20">a</text><defs><circle id="m" r="4" fill="#eee"/></defs><use href="#m" x="50" y="30"/>'),
        ),
        ("split figure", '<p style="width: 3em; overflow-wrap: anywhere">123,456,789'),
        ("split figure", '<p style="width: 8ch; font-family: monospace">a 5.74e-14 gap'),
        ("scrolls unmarked", '<div style="overflow-x: auto"><table width="900"><tr><td>wide</table></div>'),
        ("scrolls unmarked", '<p style="width: 900px">wider than the page'),
        ("request", '<p>a picture <img src="beside.png">'),
    ],
)
def test_each_check_can_fail(read, fault, html):
    assert {kind for kind, _ in read(f"<!DOCTYPE html>{html}").faults(PHONE, "light")} == {fault}


def test_a_page_with_no_dark_theme_is_caught(read):
    page = read("<!DOCTYPE html><p>black on white")
    assert page.faults(PHONE, "dark") == [("light page", "")]
    assert page.is_repainted_by_automatic_dark_mode()
