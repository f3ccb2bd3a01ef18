"""A dashboard on loopback, and a page in Chromium that waits for it."""

import os
import re
import shutil
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

from tests.servers import free_port

ROOT = Path(__file__).parents[2]
LAPTOP = {"width": 1366, "height": 860}
WATCHING = Path(__file__).with_name("watching.js")
expect.set_options(timeout=30_000)


def chromium_path():
    lightest = os.environ.get("CHROMIUM", "chromium-headless-shell")
    names = (lightest, "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def serving(command, folder, environment, port=None, seconds=60):
    """Yield the address of the dashboard that `command` starts. Give the `port` if the command names it."""
    if port is None:
        port = free_port()
        environment = environment | {"STREAMLIT_SERVER_PORT": str(port), "STREAMLIT_SERVER_HEADLESS": "true"}
    address, log = f"http://127.0.0.1:{port}", Path(folder, f"server-{port}.log")
    with log.open("w") as output:
        server = psutil.Popen(command, env=environment, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + seconds
        while not _answers(address):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield address
    finally:
        for process in (*server.children(recursive=True), server) if server.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def _answers(address):
    with suppress(OSError), urllib.request.urlopen(f"{address}/_stcore/health"):
        return True
    return False


def _listening(process):
    with suppress(psutil.NoSuchProcess):
        return [one.laddr for one in process.net_connections() if one.status == "LISTEN"]
    return []


def server_behind(address):
    """The process that this one started to serve `address`."""
    port = int(address.rsplit(":")[-1])
    return next(
        child for child in psutil.Process().children() if port in [one.port for one in _listening(child)]
    )


def addresses_served(address):
    """Where the server behind `address` listens, on any port."""
    return {one.ip for one in _listening(server_behind(address))}


def dashboard(home, *options, python=sys.executable, folder=None):
    """Without options it is the README's command, and with them `calibcore dashboard`."""
    Path(home).mkdir(exist_ok=True)
    environment, port = os.environ | {"CALIBCORE_HOME": str(home)}, free_port()
    if options:
        command = [python, "-m", "calibcore", "dashboard", "--port", str(port), *options]
        return serving(command, folder or home, environment, port)
    return serving([python, "-m", "streamlit", "run", ROOT / "app.py"], folder or home, environment)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium_path(), args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


class Visitor:
    def __init__(self, browser, address, scheme="light", beside=None):
        """In a new browser context, or in a tab `beside` a visitor, where the code is cached."""
        self.address, self.scheme, self.requests = address, scheme, []
        context = beside.page.context if beside else browser.new_context(viewport=LAPTOP, color_scheme=scheme)
        self.page = context.new_page()
        self.page.add_init_script(path=WATCHING)
        self.page.on("request", lambda request: self.requests.append(request.url))

    def settle(self):
        """Wait until the app has answered all that was done, and check that it raised nothing."""
        self.page.evaluate("untilIdle(90_000)")
        assert not self.page.get_by_test_id("stException").all_inner_texts()

    def open(self, path=""):
        self.page.goto(f"{self.address}/{path}")
        self.page.wait_for_selector("h1", timeout=90_000)
        self.settle()

    def go(self, title):
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).first.click()
        self.settle()

    def button(self, name):
        return self.page.locator("button").filter(has=self.page.get_by_text(name, exact=True), visible=True)

    def click(self, name, nth=0):
        self.button(name).nth(nth).click()
        self.settle()

    def _box(self, kind, label, nth=0):
        return (
            self.page.get_by_test_id(kind)
            .filter(has=self.page.get_by_text(label, exact=True), visible=True)
            .nth(nth)
        )

    def choose(self, label, option, kind="stSelectbox"):
        box = self._box(kind, label).get_by_role("combobox")
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        if kind == "stMultiSelect":
            self.page.keyboard.press("Escape")
        self.settle()

    def type(self, label, text):
        box = self.page.get_by_label(label, exact=True).filter(visible=True).first
        box.fill(str(text))
        box.press("Enter")
        self.settle()

    def upload(self, label, path, nth=0):
        with self.page.expect_response(lambda response: response.request.method == "PUT"):
            self._box("stFileUploader", label, nth).locator("input").set_input_files(path)
        self.settle()

    def expand(self, title):
        summary = self.page.locator("summary").filter(has_text=title)
        summary.click()
        # Skip the unfolding, during which a click would miss its moving target.
        summary.evaluate("""async (summary) => {
            await new Promise(requestAnimationFrame);
            summary.parentElement.getAnimations().forEach((animation) => animation.finish());
        }""")
        self.settle()

    def tab(self, title):
        self.page.get_by_role("tab", name=title, exact=True).click()
        self.settle()

    def download(self, name, nth=0):
        with self.page.expect_download(timeout=90_000) as event:
            self.button(name).nth(nth).click()
        return Path(event.value.path()).read_bytes()

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible(timeout=120_000)

    def text(self):
        return self.page.get_by_test_id("stMain").inner_text().replace("\u2060", "")

    def reads(self, *choices):
        """Wait for one of these texts: a widget's code is fetched only after the script has finished."""
        for _ in range(300):
            if any(choice in self.text() for choice in choices):
                return
            self.page.wait_for_timeout(100)
        raise AssertionError(f"none of {choices} is in {self.text()}")

    def click_first_row(self, nth):
        table = self.page.get_by_test_id("stDataFrame").nth(nth)
        table.scroll_into_view_if_needed()
        table.hover(position={"x": 40, "y": 50})
        self.page.wait_for_timeout(300)
        table.click(position={"x": 40, "y": 50}, delay=60)
        self.settle()

    def shoot(self, name, height=LAPTOP["height"]):
        """Only if $CALIBCORE_SCREENSHOTS names a folder."""
        if folder := os.environ.get("CALIBCORE_SCREENSHOTS"):
            self.page.set_viewport_size(LAPTOP | {"height": height})
            self.page.mouse.move(0, 400)
            self.page.wait_for_timeout(1200)
            self.page.screenshot(path=Path(folder, f"{name}-{self.scheme}.png"))
            self.page.set_viewport_size(LAPTOP)


def wait_until_finished(visitor):
    """Wait for the run that a result page shows, and end on its curves."""
    visitor.page.get_by_text(
        re.compile("The star is the configuration|THE CONFIGURATION TO DEPLOY")
    ).first.wait_for(timeout=180_000)
    expect(visitor.button("Cancel")).to_have_count(0, timeout=180_000)
    expect(visitor.page.get_by_text("Partial results")).to_have_count(0)
    visitor.settle()
    visitor.go("Curves")
    visitor.sees("The star is the configuration to deploy")
