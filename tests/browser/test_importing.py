"""Files that need a word from the user: a sheet, some of the rows, ids that match little, and ranks."""

import pytest
from playwright.sync_api import expect

import calibcore
from calibcore.datasets import library
from calibcore.storage.folder import all_folders
from tests import made_up
from tests.datasets.importer.test_untidy_files import workbook
from tests.datasets.samples import movielens_archive


@pytest.mark.exhaustive
def test_a_sheet_some_rows_and_a_confirmation(visitor, tmp_path):
    ratings, items = made_up.films(40)
    events = ratings.assign(event=["view", "purchase"] * (len(ratings) // 2) + ["view"] * (len(ratings) % 2))
    (tmp_path / "shop.xlsx").write_bytes(workbook(January=events[:50], Year=events))
    items[items["item"] > 40].to_json(tmp_path / "items.jsonl", orient="records", lines=True)
    visitor.open("datasets?section=Add+a+dataset")
    visitor.upload("Ratings file", tmp_path / "shop.xlsx")
    visitor.upload("Items file", tmp_path / "items.jsonl")
    visitor.reads("January; Year. Choose one (see “Ratings sheet or file”)")
    visitor.choose("Ratings sheet or file", "Year")
    visitor.type("Keep only rows where", "event = bought")
    visitor.click("Import")
    visitor.reads(
        "no row has event = bought (see “Keep only rows where”). Some of its values are: view, purchase"
    )
    visitor.type("Keep only rows where", "event = purchase")
    visitor.click("Import")
    visitor.reads("of its rows match no item")
    assert ("--" in visitor.text(), len(library.installed())) == (False, 1)
    visitor.shoot("import-unmatched", 1500)
    visitor.click("Import although few ids match")
    visitor.reads("6 classes, with the number of items in each")
    visitor.reads("Not used: “event”")
    visitor.shoot("import-done", 1200)
    assert len(library.load("shop").ratings) == len(ratings) // 2
    visitor.page.reload()
    visitor.reads("6 classes, with the number of items in each")


@pytest.mark.whole_system
def test_a_catalogue_entry_refuses_another_archive(visitor, tmp_path):
    (tmp_path / "ml-20m.zip").write_bytes(movielens_archive("ml-25m"))
    visitor.open("datasets?section=Add+a+dataset")
    for text in ("The catalogue", "Use a file I have"):
        visitor.page.get_by_text(text, exact=True).click()
        visitor.settle()
    for entry, answer in (("MovieLens 20M", "they are MovieLens 25M"), ("MovieLens 25M", "ml-25m is ready")):
        visitor.choose("Public dataset", entry)
        visitor.upload("Archive", tmp_path / "ml-20m.zip")
        visitor.click("Import")
        visitor.reads(answer)
    assert [info.name for info in library.installed()] == ["ml-small", "ml-25m"]


@pytest.mark.exhaustive
def test_the_form_asks_whether_numbers_are_ranks_and_takes_every_model(visitor, tmp_path):
    ratings, items = made_up.films(40)
    train, test = ratings[ratings.index % 3 > 0], ratings[ratings.index % 3 == 0]
    calibcore.add_dataset("own", train, items, test)
    lists = made_up.scores_for(train).assign(model=lambda rows: rows.index.map(lambda row: "ab"[row % 2]))
    lists.assign(score=lists.groupby(["model", "user"]).cumcount() + 1).to_csv(
        tmp_path / "recs.csv", index=False
    )
    visitor.open("runs?view=New+run&dataset=own")
    visitor.expand("Your own model")
    visitor.upload("Candidates", tmp_path / "recs.csv")
    visitor.reads("(see “Its numbers are”)")
    visitor.choose("Its numbers are", "Ranks: the lowest is best")
    visitor.sees(f"{11 * len(calibcore.Grid.of({}).chosen_calibrations):,} configurations")
    visitor.click("Launch")
    expect(visitor.page.get_by_text("finished", exact=True)).to_have_count(1, timeout=120_000)
    assert [(one.name, one.order) for one in all_folders()[0].grid.entries[-2:]] == [
        ("a", "rank"),
        ("b", "rank"),
    ]
