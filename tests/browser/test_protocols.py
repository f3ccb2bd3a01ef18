import io
import zipfile

import pytest
from playwright.sync_api import expect

import calibcore
from tests.browser.driving import wait_until_finished


@pytest.mark.exhaustive
def test_a_protocol_is_chosen_mended_handed_out_and_run(films, visitor):
    visitor.open("runs?view=New+run&dataset=films")
    visitor.expand("Filters and splits")
    visitor.type("Fewest rows of a user", 18)
    visitor.type("Fewest rows of an item", 18)
    visitor.sees("Or apply each only once")
    visitor.type("Fewest rows of a user", 10)
    visitor.type("Fewest rows of an item", 10)

    visitor.choose("Split", "k-fold")
    expect(visitor.page.get_by_label("Number of splits", exact=True)).to_have_value("5")
    visitor.type("Number of splits", 1)
    visitor.sees("at least 2 under k-fold")
    visitor.type("Number of splits", 2)
    visitor.choose("Measure on", "validation")
    visitor.sees("There are no validation rows to measure on")
    visitor.shoot("protocol-mistake", 1700)
    visitor.type("Validation share", 20)
    visitor.sees("It should be less than 1")
    visitor.type("Validation share", 0.2)

    for label in ("BPR", "KNN baseline"):
        visitor.click(label)
    visitor.expand("Hyper-parameters")
    visitor.tab("KNN baseline")
    visitor.type("min_k", 0)
    visitor.sees("It takes a whole number above 0")
    visitor.type("min_k", 2)
    visitor.shoot("protocol-mended", 2000)

    visitor.expand("Your own model")
    files = zipfile.ZipFile(io.BytesIO(visitor.download("Splits (zip)"))).namelist()
    assert sorted(name for name in files if "validation" in name) == ["validation-1.csv", "validation-2.csv"]
    visitor.type("Name", "folds")
    visitor.click("Launch")
    visitor.click("Open")
    wait_until_finished(visitor)
    visitor.go("Ranking")
    visitor.sees("measured on validation rows")
    visitor.shoot("protocol-results", 1200)
    grid = calibcore.open_run("folds").grid
    assert (grid.split_by, grid.splits, grid.validation_share) == ("k-fold", 2, 0.2)
    assert (grid.names[-2:], grid.entry("knn-baseline").parameters) == (["bpr", "knn-baseline"], {"min_k": 2})
