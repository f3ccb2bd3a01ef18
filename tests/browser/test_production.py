"""An engineer's path, on a log in the layout of MovieLens 100K that is split by date."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import calibcore
from tests.browser.looking import table
from tests.docs import outside
from tests.docs.manual import snippets


@pytest.fixture
def commands(cli, tmp_path, monkeypatch):
    """Run a block of the manual's page, by its number."""
    monkeypatch.chdir(tmp_path)
    outside.write_publishers_files(tmp_path)
    blocks = [code for page, kind, code in snippets("using") if (page.stem, kind) == ("production", "sh")]

    def run(number):
        for line in blocks[number].splitlines():
            status, output, message = cli(*shlex.split(line)[1:])
            assert status == 0, message
        return output

    with outside.publishing(tmp_path):
        yield run


@pytest.mark.whole_system
def test_from_an_audit_to_the_weekly_check(commands, visitor):
    commands(0)
    visitor.open()
    visitor.page.get_by_text("Audit your own lists").click()
    visitor.sees("An audit measures the lists")
    expect(visitor.button("Audit")).to_be_disabled()
    visitor.upload("History file", "february/train-1.csv")
    visitor.upload("Lists file", "february/items.csv")
    visitor.upload("Items file", "february/items.csv")
    visitor.click("Audit")
    visitor.sees("user")
    expect(visitor.page.get_by_test_id("stAlertContentError")).to_have_count(1)
    visitor.shoot("audit-form")
    visitor.go("Start")
    visitor.page.go_back()
    visitor.settle()
    visitor.upload("Lists file", "february/served.csv")
    visitor.click("Audit")
    visitor.sees("What is crowded out?")
    audit = calibcore.open_run("Served today")
    assert audit.grid.is_audit
    visitor.open("fairness?run=Served+today&weights=0.5")
    visitor.sees("What is crowded out?")
    visitor.settle()
    visitor.shoot("audit", 1300)
    shares = table(visitor.download("CSV")).set_index("genre")
    for one in audit.summary()["classes"]:
        assert shares.loc[one["class"], "get_none_after"] == pytest.approx(one["get_none"], abs=1e-5)
    visitor.click("What would calibration cost?")
    visitor.sees("configurations on")
    assert f"dataset={audit.grid.dataset}" in visitor.page.url
    visitor.page.go_back()
    visitor.sees("What is crowded out?")
    assert b"What is crowded out?" in visitor.download("HTML report")
    for aspect in ("Groups", "Attributes"):
        visitor.click(aspect)
        assert "MAP" not in visitor.text()

    visitor.click("See a typical user")
    user = visitor.page.get_by_label("User id").input_value()
    served = pd.read_csv("february/served.csv", dtype=str).set_index("user").loc[user]
    assert table(visitor.download("CSV", 1))["item"].astype(str).tolist() == served["item"].tolist()
    assert "MAP" not in visitor.text()
    visitor.shoot("audit-user", 1200)
    visitor.go("Ranking")
    visitor.sees("says nothing of accuracy")

    visitor.open("runs?view=New+run&dataset=ml-100k")
    visitor.expand("Your own model")
    visitor.upload("Candidates", "february/scores.csv")
    visitor.sees("of the hand-out february")
    visitor.type("Name", "choice")
    visitor.click("Launch")
    visitor.click("Open")
    visitor.sees("THE CONFIGURATION TO DEPLOY")
    expect(visitor.page.get_by_text("Partial results")).to_have_count(0, timeout=120_000)
    visitor.type("Loss in %", 30)
    choice = calibcore.open_run("choice")
    deployment = choice.deploy(max_loss=0.3)
    visitor.reads(choice.summary(max_loss=0.3)["reason"])
    visitor.shoot("verdict")
    visitor.click("Use this configuration")
    Path("february/calibrator.json").write_bytes(visitor.download("calibrator.json"))
    settings = json.loads(Path("february/calibrator.json").read_text())["settings"]
    assert settings["calibration"] == list(deployment.configuration[1:])

    checked = commands(3)
    assert "may fall by 30%" in checked
    assert "The promise is that of the run 'choice'" in checked


@pytest.mark.whole_system
def test_the_example_of_an_audit(visitor):
    visitor.open()
    visitor.click("Audit the example")
    visitor.sees("What is crowded out?")
    summary = calibcore.open_run("Example audit").summary()
    assert 0 < summary["lost_interests"] < 1
    visitor.reads(f"{summary['miscalibration']:.2f}")
    visitor.settle()
    visitor.shoot("audit-example", 1300)
    visitor.go("Datasets")
    visitor.go("Runs")
    visitor.click("Open")
    visitor.sees("What is crowded out?")
