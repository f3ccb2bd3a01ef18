"""What version 0.1.0 stored, from made-up data. Every later version must pass with the same fixtures."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest

import calibcore
from calibcore.datasets import library

FIXTURES = Path(__file__).parent / "fixtures"
LISTED = ["user", "position", "item"]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The workspace, with a dataset, its splits and an unfinished run; and the files beside it."""
    shutil.unpack_archive(FIXTURES / "format-1-workspace.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def read(name):
    return pd.read_csv(name, dtype={"user": str, "item": str})


def assert_lists_are_the_stored_ones(lists):
    pd.testing.assert_frame_equal(lists[LISTED], read("lists.csv")[LISTED], check_dtype=False)


def test_a_run_file_opens_whole(tmp_path):
    (tmp_path / "old.duckdb").write_bytes(gzip.decompress((FIXTURES / "format-1.duckdb.gz").read_bytes()))
    run = calibcore.open_run(tmp_path / "old.duckdb")
    expected = pd.read_csv(FIXTURES / "format-1-ranking.csv")
    pd.testing.assert_frame_equal(
        run.ranking().drop(columns="warning"), expected, check_dtype=False, rtol=1e-5
    )
    assert len(run.table("lists")) == 5 * len(run.table("users")) > 0  # checked against the stored checksums
    for table in ("curves", "baselines", "positions", "genres", "fits", "trials", "profiles", "candidates"):
        assert len(run.table(table)) > 0
    assert (
        len(run.user("1").after) == len(run.calibrator().rerank_user({item: item for item in range(9)})) == 5
    )
    run.report(tmp_path / "report.html")


def test_a_dataset_holds_the_files_that_it_was_made_from(stored):
    dataset, ratings, items = library.load("films"), read("ratings.csv"), read("items.csv")
    rows, classes = dataset.ratings, dataset.item_classes
    found = zip(dataset.user_ids[rows.user], dataset.item_ids[rows.item], rows.rating, rows.time, strict=True)
    assert sorted(found) == sorted(ratings.itertuples(index=False, name=None))
    assert list(dataset.titles) == list(items["title"])
    genres = [{dataset.class_names[g] for g in classes.row(row)[0]} for row in range(len(classes))]
    assert genres == [set(cell.split("|")) for cell in items["genres"]]
    assert dataset.user_attributes.equals(read("users.csv").drop(columns="user").astype(str))


def test_an_unfinished_run_resumes(stored, cli):
    assert cli("runs", "resume", "stopped")[0] == 0
    assert_lists_are_the_stored_ones(calibcore.open_run("stopped").table("lists", recommender="ease"))


def test_candidates_for_its_splits_still_enter_a_run(stored):
    run = calibcore.run("own", "grid.toml", candidates="candidates.csv")
    assert_lists_are_the_stored_ones(run.table("lists", recommender="candidates"))


def test_a_calibrator_makes_the_same_lists(stored):
    calibrator = calibcore.Calibrator.load("calibrator.json")
    assert_lists_are_the_stored_ones(calibrator.rerank(read("candidates.csv"), read("splits/train-1.csv")))
