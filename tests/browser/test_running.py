"""Launching, following and managing runs."""

import io
import re
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

import calibcore
from calibcore.storage.finding import find_folder
from calibcore.storage.folder import all_folders
from calibcore.storage.removing import remove_run
from tests import made_up
from tests.browser.driving import Visitor, wait_until_finished


@pytest.mark.exhaustive
def test_the_form_launches_once_and_runs_can_be_managed(base, visitor, browser, tmp_path):
    visitor.open("runs")
    visitor.click("More")
    (tmp_path / "theirs.duckdb").write_bytes(visitor.download(re.compile("Run file")))
    visitor.click("Duplicate")
    visitor.sees(base.grid.extent)
    visitor.sees("6 fits will be reused")
    visitor.click("Jensen-Shannon")
    visitor.expand("Hyper-parameters and tuning")
    visitor.tab("EASE")
    visitor.click("Enter it again, with other values")
    visitor.tab("EASE (2)")
    visitor.type("regularization", 5)
    wider = base.grid.changed(divergences=[*base.grid.divergences, "JS"])
    visitor.sees(f"{4 * len(wider.chosen_calibrations)} configurations")
    visitor.type("Name", "base")
    visitor.sees("never overwritten")
    expect(visitor.button("Launch")).to_be_disabled()
    visitor.type("Name", "wider")
    visitor.shoot("form", 1300)
    visitor.button("Launch").dblclick()
    expect(visitor.page.get_by_text("finished", exact=True)).to_have_count(2, timeout=120_000)
    assert [folder.name for folder in all_folders()] == ["wider", "base"]
    fits = calibcore.open_run("wider").table("fits", split=1).set_index("recommender")["parameters"]
    assert (fits["ease"], fits["EASE (2)"]) == ('{"regularization": 500.0}', '{"regularization": 5.0}')

    visitor.click("More")
    visitor.click("Rename")
    visitor.type("New name", "renamed")
    assert [folder.name for folder in all_folders()] == ["renamed", "base"]
    other_tab = Visitor(browser, visitor.address, beside=visitor)
    other_tab.open("user?run=renamed")
    visitor.open("runs")
    visitor.click("More")
    visitor.click("Delete")
    assert len(all_folders()) == 2
    visitor.click("Delete for good")
    other_tab.click("History")
    other_tab.sees("is not here")

    ranking, created = base.ranking(), find_folder("base").manifest.created
    remove_run(find_folder("base"))
    visitor.open("runs?view=Open+a+run+file")
    visitor.upload("Run file", tmp_path / "theirs.duckdb")
    visitor.button("Add to the workspace").dblclick()
    visitor.sees("THE CONFIGURATION TO DEPLOY")
    assert [folder.name for folder in all_folders()] == ["base"]
    assert calibcore.open_run("base").ranking().equals(ranking)
    assert find_folder("base").manifest.created == created


@pytest.mark.whole_system
def test_a_run_is_cancelled_and_resumed_from_a_toml_file(films, visitor, tmp_path):
    slow = {"algorithm": "svd", "parameters": {"n_epochs": 1_000_000}}
    (tmp_path / "grid.toml").write_text(
        calibcore.Grid.of(made_up.GRID | {"recommenders": ["popularity", slow], "splits": 1}).to_toml()
    )
    visitor.open("runs?view=New+run&start=A+TOML+file")
    visitor.upload("Grid (TOML)", tmp_path / "grid.toml")
    visitor.click("Launch")
    try:
        visitor.click("Open")
        visitor.sees("Partial results: 1 of 2")
        for title in ("Ranking", "User", "Fairness", "Compare"):
            visitor.go(title)
            visitor.sees("Partial results")
        visitor.click("Cancel")
        visitor.sees("Cancelled at")
        visitor.click("Resume")
        visitor.sees("left")
    finally:
        find_folder("films standard").cancel()
    visitor.sees("Cancelled at")


@pytest.mark.exhaustive
def test_untidy_uploads_with_a_fixed_mapping_and_an_own_model_reach_a_winner(visitor, tmp_path):
    ratings, items = made_up.films()
    table = ratings.drop(columns="timestamp").set_axis(["Kunde", "Film", "Note"], axis=1)
    (tmp_path / "Noten.csv").write_text(
        "Export vom Montag\n\n" + table.to_csv(sep=";", decimal=",", index=False), "utf-16", newline="\r\n"
    )
    items.assign(title=items["title"] + " à Paris").rename(columns={"genres": " GENRES "}).to_csv(
        tmp_path / "Filme.csv", sep=";", index=False, encoding="cp1252"
    )
    visitor.open()
    visitor.page.get_by_text("Use your own data").click()
    visitor.upload("Ratings file", tmp_path / "Noten.csv")
    visitor.upload("Items file", tmp_path / "Filme.csv")
    visitor.choose("User column", "Kunde")
    visitor.choose("Rating column", "Note")
    visitor.shoot("import", 1300)
    visitor.button("Import").dblclick()
    expect(visitor.page.get_by_text("Noten is ready")).to_be_in_viewport()
    visitor.sees("Profile sizes")
    visitor.type("Lowest rating", 2)
    visitor.click("Run a grid on it")

    visitor.expand("Your own model")
    zipfile.ZipFile(io.BytesIO(visitor.download("Splits (zip)"))).extractall(tmp_path)
    offers = [made_up.scores_for(pd.read_csv(tmp_path / f"train-{n}.csv")).assign(split=n) for n in (1, 2, 3)]
    pd.concat(offers).to_csv(tmp_path / "mine.csv", index=False)
    visitor.upload("Candidates", tmp_path / "mine.csv")
    usual = calibcore.Grid.of({})
    visitor.sees(f"{10 * len(usual.chosen_calibrations):,} configurations")
    visitor.click("Launch")
    visitor.click("Open")
    wait_until_finished(visitor)
    visitor.go("Ranking")
    n_systems = len({one[:2] for one in usual.chosen_calibrations})
    visitor.sees(f"lowest score of {10 * n_systems} systems")
    visitor.sees("may never be recommended to their user")
    visitor.click("Choose λ for mine")
    visitor.sees(f"lowest score of {n_systems} systems")
    run = calibcore.open_run("Noten standard")
    assert (run.grid.min_rating, run.user("1").after["title"].str.endswith("à Paris").all()) == (2, True)
    visitor.open("datasets?section=Winners+side+by+side")
    assert pd.read_csv(io.BytesIO(visitor.download("CSV")))["dataset"].tolist() == ["Noten"]
