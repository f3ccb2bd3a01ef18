import pytest

from tests.browser.driving import Visitor, dashboard


@pytest.fixture
def visitor(browser, home):
    """Of a dashboard on the test's workspace. Pages must ask for nothing from any other address."""
    with dashboard(home) as address:
        visitor = Visitor(browser, address)
        yield visitor
    assert [url for url in visitor.requests if not url.startswith((address, "data:", "blob:"))] == []
    assert "Traceback" not in next(home.glob("server-*.log")).read_text()
