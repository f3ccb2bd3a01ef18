import os

import pytest

from tests.browser.driving import Visitor, chromium, chromium_path, dashboard


@pytest.fixture
def browser():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is not on PATH, nor named by $CHROMIUM"
        )
    with chromium() as browser:
        yield browser


@pytest.fixture
def visitor(browser, home):
    """Of a dashboard on the test's workspace. Pages must ask for nothing from any other address."""
    with dashboard(home) as address:
        visitor = Visitor(browser, address)
        yield visitor
    assert [url for url in visitor.requests if not url.startswith((address, "data:", "blob:"))] == []
    assert "Traceback" not in next(home.glob("server-*.log")).read_text()
