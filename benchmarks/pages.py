"""Pages in Chromium, from a click until the page stops changing. The browser shares the two cores."""

import os
import statistics
import urllib.parse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.features import USERS
from benchmarks.timing import Row
from calibcore import workspace
from calibcore.storage.finding import find_folder
from calibcore.storage.folder import RunFolder, named, new_folder
from calibcore.storage.studies import study_named
from tests.browser.driving import Visitor, chromium, dashboard

RUNS = ("small", "ml-1m", "ml-20m shape", *USERS)
STUDY = "paper"
MANY_RUNS = 200
_STOPWATCH = """
for (const kind of ["pointerdown", "keydown"])
    addEventListener(kind, () => window.began = performance.now(), true);
new MutationObserver(changes => {
    // A table is a canvas. Its children are a hidden copy for screen readers, filled in 0.2 s later.
    const isSeen = ({target}) => !(target.closest ? target : target.parentElement)?.closest("canvas");
    if (changes.some(isSeen)) requestAnimationFrame(() => window.changed = performance.now());
}).observe(document, {
    childList: true, characterData: true, subtree: true, attributeFilter: ["d", "data-test-script-state"],
});
"""


def _seconds(visitor: Visitor, act: Callable[[], object]) -> float:
    act()
    visitor.settle()
    visitor.page.wait_for_function("performance.now() - window.changed > 700")
    return visitor.page.evaluate("window.changed - window.began") / 1000


def _sections(visitor: Visitor, page: str, *titles: str) -> Iterator[tuple[str, float]]:
    for title in titles:
        yield f"{page}: {title}", _seconds(visitor, partial(visitor.click, title))


def _timings(visitor: Visitor) -> Iterator[tuple[str, float]]:
    page = visitor.page
    for title in ("Curves", "Ranking", "Compare", "Fairness", "User"):
        yield f"Open {title}", _seconds(visitor, partial(visitor.go, title))
    visitor.click("Constant")
    slider = page.get_by_role("slider")
    slider.press("Home")
    visitor.settle()
    yield (
        "User: move λ",
        statistics.median(_seconds(visitor, partial(slider.press, "ArrowRight")) for _ in range(5)),
    )
    yield (
        "User: another user",
        statistics.median(
            _seconds(visitor, partial(visitor.click, f"{place} calibrated"))
            for place in ("Worst", "Best", "Median")
        ),
    )
    yield from _sections(visitor, "User", "History", "All users")
    visitor.go("Curves")
    yield (
        "Curves: another view",
        statistics.median(
            _seconds(visitor, partial(visitor.click, view))
            for view in ("Against λ", "Against position", "Trade-off")
        ),
    )
    visitor.go("Ranking")

    def narrow(option: str) -> None:
        page.get_by_role("option", name=option, exact=True).click()

    page.get_by_test_id("stMultiSelect").first.get_by_role("combobox").click()
    yield (
        "Ranking: filter",
        statistics.median(_seconds(visitor, partial(narrow, name)) for name in ("SVD", "SVD++", "NMF")),
    )
    page.keyboard.press("Escape")
    yield "Ranking: another limit", _seconds(visitor, partial(visitor.type, "Loss in %", 10))
    yield from _sections(visitor, "Ranking", "Frontier", "Heat tables", "Uncertainty", "Export")
    visitor.go("Fairness")
    yield "Fairness: other bins", _seconds(visitor, partial(visitor.click, "Equal width"))
    yield from _sections(
        visitor, "Fairness", "Gap by λ", "Each recommender", "Popularity", "Genres", "Attributes"
    )


@contextmanager
def _visiting(home: Path, path: str = "") -> Iterator[Visitor]:
    """A visitor of a new dashboard, once that has warmed up."""
    with dashboard(home) as address, chromium() as browser:
        visitor = Visitor(browser, address)
        visitor.page.add_init_script(_STOPWATCH)
        visitor.open(path)
        visitor.page.wait_for_timeout(2000)
        yield visitor


def _many_runs(original: RunFolder) -> Iterator[Row]:
    """In a workspace of their own, where all share one file."""
    with TemporaryDirectory(dir=workspace.folder("")) as home, patch.dict(os.environ, CALIBCORE_HOME=home):
        for number in range(MANY_RUNS):
            copy = new_folder(f"run {number}", **original.manifest.model_dump(exclude={"name", "created"}))
            copy.file.hardlink_to(original.file)
        with _visiting(Path(home)) as visitor:
            yield (
                f"Open Runs with {MANY_RUNS} runs",
                f"{_seconds(visitor, partial(visitor.go, 'Runs')):.2f} s",
                "1 s",
            )


def _study() -> Iterator[Row]:
    with _visiting(workspace.folder(""), "runs?find=study") as visitor:
        yield "Open the study", f"{_seconds(visitor, partial(visitor.click, 'Open')):.2f} s", "1 s"
        another = partial(visitor.choose, "Baseline", "The uncalibrated list")
        yield "The study: another baseline", f"{_seconds(visitor, another):.2f} s", "0.3 s"


def pages() -> Iterator[Row]:
    """Of the runs that the other benchmarks have left in the workspace."""
    names = [name for name in RUNS if named(name)]
    columns = []
    for name in names:
        with _visiting(workspace.folder(""), f"?run={urllib.parse.quote(name)}") as visitor:
            columns.append(dict(_timings(visitor)))
    for work in columns[0] if columns else ():
        results = ", ".join(
            f"{column[work]:.2f} s ({name})" for name, column in zip(names, columns, strict=True)
        )
        yield work, results, "1 s" if work.startswith("Open") else "0.3 s"
    if names:
        yield from _many_runs(find_folder(names[0]))
    if study_named(STUDY):
        yield from _study()
