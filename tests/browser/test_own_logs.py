"""An engineer's own log and model: hand-outs, repeats, a split by date, and a damaged run."""

import io
import zipfile

import pytest
from playwright.sync_api import expect

import calibcore
from calibcore import workspace
from calibcore.planning.hand_outs import all_hand_outs
from calibcore.storage.folder import all_folders
from tests import made_up, plain
from tests.browser.driving import wait_until_finished
from tests.planning.test_hand_outs import memorised


@pytest.mark.exhaustive
def test_of_two_hand_outs_the_form_asks_which_and_takes_its_settings(films, visitor, tmp_path):
    visitor.open("runs?view=New+run&dataset=films")
    visitor.expand("Filters and splits")
    visitor.expand("Your own model")
    for seed in (0, 7):
        visitor.type("Seed", seed)
        zipfile.ZipFile(io.BytesIO(visitor.download("Splits (zip)"))).extractall(tmp_path / f"seed-{seed}")
    visitor.type("Seed", 0)
    memorised(tmp_path / "seed-7", (1, 2, 3)).to_csv(tmp_path / "mine.csv", index=False)
    visitor.upload("Candidates", tmp_path / "mine.csv")
    visitor.sees("Say which it was")
    expect(visitor.button("Launch")).to_be_disabled()
    visitor.shoot("hand-out-asked", 1900)

    visitor.choose("Trained on the hand-out", str(all_hand_outs()[1]))
    visitor.sees("of the hand-out films-seed-7")
    visitor.settle()
    visitor.shoot("hand-out-chosen", 1900)
    visitor.click("Launch")
    visitor.click("Open")
    wait_until_finished(visitor)
    run = calibcore.open_run("films standard")
    assert (run.grid.seed, "seen the test rows" in visitor.text()) == (7, False)

    calibcore.run("leak", dataset="films", candidates=tmp_path / "mine.csv", hand_out="films-seed-0")
    visitor.open("ranking?run=leak")
    visitor.reads("mine may have seen the test rows")
    assert visitor.text().index("may have seen") < visitor.text().index("THE PROTOCOL'S WINNER")
    visitor.shoot("leak", 1100)

    visitor.open("runs")
    visitor.click("More", 1)
    visitor.click("Delete")
    visitor.click("Delete for good")
    assert ([one.name for one in all_folders()], list(workspace.folder("uploads").iterdir())) == (
        ["leak"],
        [],
    )


@pytest.mark.exhaustive
def test_repeats_and_a_split_by_date_are_chosen_in_the_form(visitor):
    log, items = made_up.listens(), made_up.films()[1]
    calibcore.add_dataset("own", log[log.index % 3 > 0], items, log[log.index % 3 == 0])
    log["timestamp"] += (log["user"] > 80) * 10**8
    calibcore.add_dataset("music", log, items[items["item"] % 5 > 0])
    visitor.open("runs?view=New+run&dataset=own")
    visitor.sees("can be read in two ways")
    visitor.expand("Filters and splits")
    visitor.choose("Repeats", "Allow: seen items can be hits")
    expect(visitor.button("Launch")).to_be_enabled()

    visitor.choose("Dataset", "music")
    visitor.choose("Split", "date")
    visitor.type("Cut-off date", "1 Sept")
    visitor.sees("Write the date like 2024-01-31")
    visitor.type("Cut-off date", "2022-09-01")
    visitor.shoot("form-by-date", 1300)
    visitor.click("Launch")
    visitor.click("Open")
    wait_until_finished(visitor)
    grid = calibcore.open_run("music standard").grid
    assert (grid.repeats, grid.split_date) == ("allow", "2022-09-01 00:00:00+00:00")
    for title in ("User", "Ranking"):
        visitor.go(title)
        visitor.reads("These results describe 80 of the 120 users (67%). Left out: 40 (no history).")
    visitor.shoot("audience", 1100)


@pytest.mark.whole_system
def test_a_damaged_run_is_shown_and_recovered(base, visitor):
    calibcore.run("other", **made_up.GRID | plain.ONE_SYSTEM)
    base.file.with_name("run.json").write_text("{}")
    visitor.open("curves?run=base")
    visitor.sees("The star is")
    visitor.go("Runs")
    visitor.sees("Its run.json cannot be used")
    visitor.shoot("damaged", 500)
    visitor.click("Recover")
    expect(visitor.page.get_by_text("finished", exact=True)).to_have_count(2)
    assert calibcore.open_run("base").ranking().equals(base.ranking())
