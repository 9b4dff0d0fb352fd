import pytest

from tests.browser.reader import Reader, chromium


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def read(browser, tmp_path):
    def opened(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        return Reader(browser, tmp_path / "page.html")

    yield opened
    for context in browser.contexts:
        context.close()
