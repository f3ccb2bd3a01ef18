"""Launching a study, and reading it."""

import io
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

import calibcore
from calibcore.storage.folder import all_folders, new_folder
from calibcore.storage.studies import all_studies
from tests import made_up


@pytest.mark.whole_system
def test_a_study_is_launched_read_and_taken_away(study, visitor, tmp_path):
    visitor.open("runs")
    visitor.sees("a study of 4 runs")
    assert "list_size=3" not in visitor.text()
    visitor.click("More")
    visitor.click("Duplicate")
    visitor.sees("8 fits will be reused")
    visitor.type("List sizes", "4, fifty")
    visitor.sees("list_size: input should be a valid integer")
    visitor.type("List sizes", "4, 50")
    visitor.sees("a list of 50 needs a depth of at least 50")
    expect(visitor.button("Launch")).to_have_count(0)
    visitor.type("List sizes", "4")
    visitor.choose("Position weights", "discounted", "stMultiSelect")
    visitor.type("Name", "paper")
    visitor.sees("A study called paper exists")
    visitor.type("Name", "second")
    visitor.page.reload()
    visitor.sees("2 datasets × 2 values of position weights")
    visitor.settle()
    visitor.shoot("study-form")
    visitor.click("Launch")
    visitor.sees("MAP@4")
    visitor.settle()

    second = calibcore.open_study("second")
    visitor.choose("Baseline", "LIN")
    visitor.choose("Metrics", "Recall", "stMultiSelect")
    visitor.choose("With", "position weights discounted")
    visitor.page.reload()
    visitor.sees("from LIN of the same recommender")
    visitor.settle()
    visitor.shoot("study", 1100)
    expected = second.table(baseline="LIN", metrics="map,miscalibration,mrmc,recall")
    expected = expected.query("position_weights == 'discounted'")
    assert "α & <b>50%" in visitor.text()
    assert all(f"{value:.3f}" in visitor.text() for value in expected["miscalibration"])
    downloaded = pd.read_csv(io.BytesIO(visitor.download("CSV")))
    for column in ("recall", "map_p"):
        assert downloaded[column].tolist() == pytest.approx(expected[column].tolist(), nan_ok=True)
    with zipfile.ZipFile(io.BytesIO(visitor.download("Everything for a paper"))) as paper:
        assert "Recall" in paper.read("tables/results-position-weights-discounted.tex").decode()
        assert sum(name.endswith(".pdf") for name in paper.namelist()) == 4

    visitor.click_first_row(0)
    visitor.sees("THE CONFIGURATION TO DEPLOY")
    visitor.page.go_back()
    visitor.sees("from LIN of the same recommender")
    visitor.page.go_forward()
    visitor.click("Its study")
    visitor.click("All runs")
    visitor.click("More")
    visitor.click("Delete")
    visitor.click("Delete for good")
    assert ([one.name for one in all_studies()], len(all_folders())) == (["paper"], 4)


def test_many_runs_are_shown_a_page_at_a_time_and_can_be_found(visitor):
    for number in range(30):
        new_folder(f"run {number:02}", grid=calibcore.Grid.of(made_up.GRID))
    visitor.open("runs?page=3")
    visitor.sees("run 00")
    expect(visitor.button("Open")).to_have_count(6)
    visitor.type("Find", "RUN 17")
    visitor.sees("run 17")
    expect(visitor.button("Open")).to_have_count(1)
