"""Open a page in Chromium, and list what would get in a reader's way."""

import contextlib
import io
import itertools
import shutil

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

PHONE, DESKTOP = 360, 1280
LEAST_SIZE = 10  # pixels
LEAST_CONTRAST = 4.5  # WCAG's level AA
LEAST_MARK_CONTRAST = 2

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_NO_TEXT = "*, ::before { -webkit-text-fill-color: transparent !important } svg text { fill-opacity: 0 !important }"

# Each piece of text as it is rendered, each marker of a plot, and each element that its content overflows.
_MEASURE = """() => {
  const edges = rect => [rect.left, rect.top, rect.right, rect.bottom];
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true}), known = {};
  const rgba = colour => known[colour] ??= (pen.clearRect(0, 0, 1, 1), pen.fillStyle = colour,
    pen.fillRect(0, 0, 1, 1), [...pen.getImageData(0, 0, 1, 1).data]);
  const texts = [], plots = [...document.querySelectorAll("svg")], range = new Range();
  for (const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT); walker.nextNode();) {
    const node = walker.currentNode, parent = node.parentElement, plot = parent.closest("svg");
    range.selectNode(node);
    const rects = plot ? [parent.getBoundingClientRect()] : range.getClientRects();
    if (!node.data.trim() || !rects[0]?.width) continue;
    const split = [...node.data.matchAll(/\\d[\\d,.]*e-\\d+|^[-\\d,.%]+$/g)].some(figure => {
      range.setStart(node, figure.index), range.setEnd(node, figure.index + figure[0].length);
      return !plot && range.getClientRects().length > 1;
    });
    const matrix = plot && parent.getScreenCTM(), styles = [getComputedStyle(parent)];
    if (parent.dataset.h) styles.push(getComputedStyle(parent, "::before"));
    for (const style of styles.filter(style => style.content != "none")) texts.push({
      text: node.data, box: edges(rects[0]), split, plot: plots.indexOf(plot),
      size: parseFloat(style.fontSize) * (plot ? Math.hypot(matrix.a, matrix.b) : 1),
      colour: rgba(plot ? style.fill : style.color),
      frame: edges((plot ?? document.documentElement).getBoundingClientRect()),
      window: edges((plot?.parentElement ?? document.documentElement).getBoundingClientRect()),
    });
  }
  const overflowing = [...document.querySelectorAll("html, div")].filter(it => it.scrollWidth > it.clientWidth + 1);
  const cut = overflowing.filter(it => !it.closest("figure")?.querySelector(".scrolls")?.offsetHeight);
  const marks = [...document.querySelectorAll("svg use:not([id*=tick] *)")];
  return {texts, marks: marks.map(it => edges(it.getBoundingClientRect())),
    cut: cut.map(it => it.className || it.tagName)};
}"""


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on the path"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser:
        yield browser


class Reader:
    """One tab. The page's own content policy is off, so that a request would show, and none is let through."""

    def __init__(self, browser, file):
        self.tab, self.requests = browser.new_page(bypass_csp=True), []
        self.tab.on("request", lambda request: self.requests.append(request.url))
        self.tab.route(lambda url: url != file.as_uri(), lambda route: route.abort())
        self.tab.goto(file.as_uri())
        self.requests.remove(file.as_uri())

    def look(self, width, theme):
        self.tab.set_viewport_size({"width": width, "height": 800})
        self.tab.emulate_media(color_scheme=theme)

    def pixels(self, style=None):
        return np.asarray(Image.open(io.BytesIO(self.tab.screenshot(full_page=True, style=style))).convert("RGB"))

    def faults(self, width, theme):
        """Pairs of a kind of fault and where it is."""
        self.look(width, theme)
        found = self.tab.evaluate(_MEASURE)
        texts, backdrop = found["texts"], self.pixels(_NO_TEXT)
        assert texts
        faults = [("request", url) for url in self.requests] + [("scrolls unmarked", it) for it in found["cut"]]
        for it in texts:
            checks = {
                "small": it["size"] < LEAST_SIZE,
                "clipped": not _is_within(it["box"], it["frame"]),
                "split figure": it["split"],
                "faint": _is_within(it["box"], it["window"]) and _contrast(it, backdrop) < LEAST_CONTRAST,
            }
            faults += [(kind, it["text"][:60]) for kind, is_failed in checks.items() if is_failed]
        for plot, own in itertools.groupby(texts, lambda it: it["plot"]):
            faults += _overlaps(list(own)) if plot >= 0 else []
        paper = _luminance(np.median(backdrop[::9, ::9], axis=(0, 1)))
        for box in found["marks"]:
            if _ratio(_luminance(_under(box, backdrop, 1)), paper).max(initial=0) < LEAST_MARK_CONTRAST:
                faults.append(("faint mark", box))
        if theme == "dark" and paper > 0.1:
            faults.append(("light page", ""))
        return faults

    def is_repainted_by_automatic_dark_mode(self):
        """That mode recolours a page with no dark theme of its own, text and pictures each in their own way."""
        self.look(DESKTOP, "dark")
        before = self.pixels()
        self.tab.context.new_cdp_session(self.tab).send("Emulation.setAutoDarkModeOverride", {"enabled": True})
        return np.abs(before.astype(int) - self.pixels()).max() > 60


def _is_within(box, frame):
    return min(box[0] - frame[0], box[1] - frame[1], frame[2] - box[2], frame[3] - box[3]) > -1


def _overlaps(texts):
    """A text's box has some blank space around the letters."""
    boxes = np.array([it["box"] for it in texts])
    shared = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    pairs = np.argwhere(np.triu(shared.min(axis=2) > 0.25 * texts[0]["size"], 1))
    return [("overlap", (texts[i]["text"], texts[j]["text"])) for i, j in pairs]


def _under(box, pixels, margin=0):
    left, top, right, bottom = (max(round(edge), margin) for edge in box)
    return pixels[top - margin : bottom + 1 + margin, left - margin : right + 1 + margin]


def _contrast(text, backdrop):
    behind = np.median(_under(text["box"], backdrop), axis=(0, 1))
    *colour, alpha = text["colour"]
    return _ratio(_luminance(behind), _luminance(behind + alpha / 255 * (colour - behind)))


def _ratio(one, other):
    return (np.maximum(one, other) + 0.05) / (np.minimum(one, other) + 0.05)


def _luminance(rgb):
    shares = rgb / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)
