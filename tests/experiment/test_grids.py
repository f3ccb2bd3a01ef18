"""Grids from TOML files and options, and the mistakes in them."""

import subprocess
import sys

import pytest

import calibcore
from calibcore.experiment.studies import STUDIES
from calibcore.storage.folder import all_folders


def test_grids_round_trip_through_toml(tmp_path):
    own = {
        "name": "small",
        "algorithm": "svd",
        "parameters": {"n_factors": 5},
        "search": {"reg_all": [0.1, 0.2]},
    }
    entries = ["als", own, {"algorithm": "nmf", "search": {}}, {"file": str(tmp_path / "mine.csv")}]
    grid = calibcore.Grid.of(
        {"recommenders": entries, "preset": "paper", "method": {"ties": "popular"}, "weights": "cgr, .05,1"}
    )
    (tmp_path / "grid.toml").write_text(grid.to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert calibcore.Grid.from_toml(tmp_path / "grid.toml") == grid
    assert (grid.weights, grid.method.ties, grid.method.mrmc) == (("0.05", "1.0", "CGR"), "popular", "own")
    assert grid.changed(preset="standard").method == calibcore.Grid().method
    assert [calibcore.Grid.from_toml(path).dataset for path in STUDIES.values()] == [
        "ml-1m",
        "ml-20m",
        "taste-profile",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --name x --weights 1.5", "from 0 to 1"),
        ("run --name x --recommenders os.system", "no recommender os.system. Choose from user-knn"),
        ("run --name x --recommenders svd,svd", "two recommenders"),
        ("run --name x --divergences KLD", "no divergence called KLD"),
        ("run --name x --list-size 20 --depth 10", "depth of at least 20"),
        ("run --name x --splits many", "splits: input should be a valid integer"),
        ("run --name x --preset Paper", "'standard' or 'paper'"),
        ("run --name x --min-user 100000", "leave no rows"),
        ("run --name x --workers 0", "workers"),
        ("run --name x --dataset ml-20m", "calibcore datasets add ml-20m"),
        ("run missing.toml --name x", "missing.toml"),
        ("run --name x --ratings missing.csv", "missing.csv"),
        ("export nothing", "There are: base"),
        ("export base --table scores", "Choose from ranking"),
        ("export base --table users --weight 1.4", "from 0 to 1"),
        ("run --name x --split-date 2020-01-01", "for a split by date"),
        ("run --name x --split-by date --split-date 1.2.2020", "like 2024-01-31"),
        (
            "run --name x --split-by date --split-date 2030-01-01",
            "nothing to test: the rows run from 1996-03-30",
        ),
        ("run --name x --method scores=best", "'rank', 'scaled' or 'clipped'"),
        ("run --name x --hand-out lost", "no hand-out called lost"),
        ("runs recover base", "not damaged"),
        ("export base --table lists --user nobody", "no user nobody"),
        ("export base --table lists --split 3", "no split 3"),
        ("export base --output table.doc", ".csv, .parquet or .tex"),
        ("export base --output nowhere/table.csv", "no folder"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(base, cli, words, message):
    code, output, error = cli(*words.split())
    assert (code, output, message in error) == (2, "", True), error
    assert len(all_folders()) == 1


def test_an_empty_grid_file_is_not_taken_for_the_defaults(tmp_path):
    (tmp_path / "grid.toml").touch()
    with pytest.raises(calibcore.InputError, match="holds no settings"):
        calibcore.Grid.from_toml(tmp_path / "grid.toml")


def test_help_imports_nothing_heavy():
    program = (
        "import sys, calibcore.cli; print(sorted({'numpy', 'pandas', 'numba', 'pydantic'} & "
        "set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
