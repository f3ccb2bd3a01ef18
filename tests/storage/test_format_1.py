"""What version 0.1.0 stored, from made-up data. Every later version must pass with the same fixtures."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import calibcore
from calibcore.datasets import library
from calibcore.planning.plan import make_plan

FIXTURES = Path(__file__).parents[1] / "fixtures"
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


def test_a_calibrator_still_lets_an_unknown_item_compete(stored, cli):
    assert cli("runs", "resume", "stopped")[0] == 0
    scores = {"new": 2.0, **{item: 2 - item / 1000 for item in range(1, 15)}, 59: 0.0}
    calibration = ("ease", "LOG", "KL", 0.9)
    for calibrator in (
        calibcore.Calibrator.load("calibrator.json"),
        calibcore.open_run("stopped").calibrator(calibration),
    ):
        assert calibrator.rerank_user(scores, {30: 5})[0] != "new"
        assert calibrator.rerank_user({"new": 2.0}, {30: 5}) == ["new"]


def test_the_call_that_made_a_run_finds_it_once_it_names_the_old_method(stored):
    with pytest.raises(calibcore.InputError, match="it differs in unclassed"):
        calibcore.run("stopped", "grid.toml")
    run = calibcore.run("stopped", "grid.toml", method={"unclassed": "drop"})
    assert_lists_are_the_stored_ones(run.table("lists", recommender="ease"))
    with pytest.raises(calibcore.InputError, match="it differs in seed"):
        calibcore.run("stopped", run.grid, seed=1)


def test_large_tied_scores_and_weights_from_arithmetic(tmp_path):
    """`paper` on scores of about 10¹², at three λs of `np.linspace(0, 1, 11)`."""
    content = gzip.decompress((FIXTURES / "format-1-large-scores.duckdb.gz").read_bytes())
    (tmp_path / "old.duckdb").write_bytes(content)
    run = calibcore.open_run(tmp_path / "old.duckdb")
    assert run.curves(tradeoff="LOG")["weight"].tolist() == ["0.3", "0.5", "0.7"]
    assert len(run.table("lists")) == 10 * len(run.table("users")) == 720  # checked against the checksums
    assert len(run.table("users", weight=0.3)) == 24


def test_splits_of_the_bundled_data_stay_those_that_were_handed_out(home, tmp_path):
    """They lack the films without a genre, which 0.1.0 dropped on import."""
    settings = {
        "min_rating": 0.0,
        "min_user": 30,
        "min_item": 0,
        "split_by": "random",
        "test_share": 0.3,
        "seed": 0,
    }
    (home / "handed-out").mkdir(parents=True)
    (home / "handed-out" / ("0" * 32)).write_text(
        json.dumps(["69dabd16d840e1ba0b7013086de01e96", settings, 1])
    )
    pd.DataFrame({"user": range(1, 672), "item": 1, "score": 1, "split": 1}).to_csv(
        tmp_path / "mine.csv", index=False
    )
    split = make_plan(calibcore.Grid.of({"recommenders": [{"file": tmp_path / "mine.csv"}]})).split(1)
    assert (len(split.train.index), len(split.test.index)) == (68_324, 28_922)


@pytest.mark.skipif(not shutil.which("setpriv"), reason="root needs setpriv to heed permissions")
def test_a_read_only_workspace_is_read_and_stays_as_it_was(stored, home):
    Path("old.duckdb").write_bytes(gzip.decompress((FIXTURES / "format-1.duckdb.gz").read_bytes()))
    name = calibcore.open_run(Path("old.duckdb")).name
    shutil.rmtree(home / "datasets")
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    program = (
        "import calibcore; from calibcore.cli import main\n"
        "assert main(['runs', 'list']) == main(['datasets', 'list']) == 0\n"
        f"assert calibcore.open_run({name!r}).curves(metrics='gini')['gini'].between(0, 1).all()\n"
        "assert len(calibcore.open_run('stopped').table('lists'))"
    )
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        subprocess.run([*as_a_user, sys.executable, "-c", program], check=True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
