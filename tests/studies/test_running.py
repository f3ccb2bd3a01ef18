"""A study's runs are ordinary ones that share their work, under one name."""

import json

import pandas as pd
import pytest

import calibcore
from calibcore.engine.coordinator import CancelledError
from calibcore.engine.stages.fit import Fitting
from calibcore.engine.studies import execute_study
from calibcore.engine.study_launch import create_study
from calibcore.errors import InputError
from calibcore.experiment.design import design_of
from calibcore.planning.study_plan import plan_study
from calibcore.storage.folder import all_folders
from calibcore.storage.removing import unfinished_runs_on
from calibcore.storage.studies import all_studies, find_study
from tests import made_up

SMALL = made_up.STUDY | {"dataset": "films", "tradeoffs": ["LIN"], "weights": [0, 0.5]}


@pytest.fixture
def fitted(monkeypatch):
    """The recommender and the depth of each fit that is made."""
    fits, units = [], Fitting.units

    def noting(self, recommender, *more):
        fits.append((recommender.name, self.grid.depth))
        return units(self, recommender, *more)

    monkeypatch.setattr(Fitting, "units", noting)
    return fits


def test_a_shallow_run_is_cut_from_a_deep_one_and_equals_one_made_alone(films, fitted, tmp_path, monkeypatch):
    # Popularity's top score ties less often than its top twelve, so its warning depends on the list's size.
    settings = SMALL | {"recommenders": ["svd", "popularity"], "list_size": [12, 1], "depth": [15, 40]}
    assert plan_study(design_of(None, settings), 1).estimate.reused == 6
    shared = calibcore.study("depths", **settings).run(depth=15, list_size=1)
    assert sorted(fitted) == [("popularity", 40), ("svd", 40)]
    monkeypatch.setenv("CALIBCORE_HOME", str(tmp_path / "another"))
    calibcore.add_dataset("films", *made_up.films())
    alone = calibcore.run("alone", **settings | {"list_size": 1, "depth": 15})
    for table in ("candidates", "fits", "lists", "curves"):
        pd.testing.assert_frame_equal(shared.table(table), alone.table(table), check_exact=True)


def test_a_cancelled_study_resumes_under_one_measure_of_progress(films, cli):
    folder = create_study("halted", plan_study(design_of(None, SMALL), 1))
    shares = []

    def cancel_after_one(progress):
        shares.append(progress.share)
        if folder.has_finished(folder.members[0]):
            folder.cancel()

    with pytest.raises(CancelledError):
        execute_study(folder, on_progress=cancel_after_one)
    assert folder.status().state == "cancelled" and folder in unfinished_runs_on("films")
    assert "lacks 1 of its 2 runs. Resume it" in cli("export", "halted")[2]
    assert calibcore.open_study("halted").runs["state"].tolist()[0] == "finished"
    first = folder.runs()[0].file.stat().st_mtime_ns
    execute_study(folder, on_progress=lambda progress: shares.append(progress.share))
    assert shares == sorted(shares) and shares[0] == 0 and shares[-1] > 0.4
    assert (folder.status().state, folder.runs()[0].file.stat().st_mtime_ns) == ("finished", first)


def test_its_runs_can_be_renamed_and_a_removed_one_is_made_again(study, cli):
    before = study.table().drop(columns="run")
    assert cli("runs", "rename", "paper/films/list_size=3", "short")[0] == 0
    assert cli("runs", "remove", "paper/films/list_size=5")[0] == 0
    assert "interrupted  75% Some of its runs have been removed" in cli("runs", "list")[1]
    code, printed, _ = cli("runs", "resume", "paper", "--json")
    assert code == 0 and len(json.loads(printed)["results"]) == len(before)
    pd.testing.assert_frame_equal(calibcore.open_study("paper").table().drop(columns="run"), before)
    assert cli("runs", "rename", "paper", "thesis")[0] == cli("runs", "remove", "thesis")[0] == 0
    assert (all_studies(), all_folders()) == ([], [])


def test_a_name_is_never_overwritten_but_the_table_may_change(study, fitted):
    with pytest.raises(InputError, match="A study called paper exists with other settings"):
        calibcore.study("paper", **made_up.STUDY | {"list_size": [3, 6]})
    with pytest.raises(InputError, match="A study called paper exists"):
        calibcore.run("paper", **made_up.GRID)
    with pytest.raises(InputError, match="A run called paper/films/list_size=3 exists"):
        calibcore.study("paper/films/list_size=3", **SMALL)
    again = calibcore.study("paper", **made_up.STUDY, table={"metrics": ["recall@2"]})
    assert "recall@2" in again.table() and find_study("paper").design.table.metrics == ("recall@2",)
    assert (fitted, len(all_folders())) == ([], 4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dataset": ["films", "flims"]}, "flims"),
        (
            {"profile_weights": ["rating", "recency"], "half_life_days": 1e9},
            "On films, .*= recency: The times",
        ),
        ({"table": {"baseline": "MMR"}}, "The baseline names MMR"),
        ({"table": {"metrics": "ndcg@6"}}, "beyond the longest list, which has 5"),
    ],
)
def test_a_mistake_in_any_run_stops_the_study_before_it_begins(films, changes, message):
    with pytest.raises(InputError, match=message):
        calibcore.study("wrong", **SMALL | changes)
    assert (all_studies(), all_folders()) == ([], [])


def test_ones_own_candidates_bring_their_hand_out_and_its_validation_set(films, cli, tmp_path):
    options = ("--dataset", "films", "--splits", 1, "--validation-share", 0.2, "--min-user", 10)
    assert cli("split", *options, "--name", "mine", "--output", tmp_path)[0] == 0
    scores = made_up.scores_for(pd.read_csv(tmp_path / "train-1.csv"), 60)
    scores.assign(split=1).to_csv(tmp_path / "model.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'tradeoffs = ["LIN"]\nweights = [0, 0.5]\ndepth = [15, 30]\n'
        '[datasets.films]\nhand_out = "mine"\nrecommenders = [{ file = "model.csv" }]\n'
    )
    code, printed, message = cli("study", tmp_path / "study.toml", "--name", "own")
    assert code == 0, message
    assert "4 runs" in message and "chosen on the validation set" in " ".join(printed.split())
    assert set(calibcore.open_study("own").table()["recommender"]) == {"model"}


def test_a_runs_tables_come_for_all_runs_together(study):
    one = study.run(dataset="films", list_size=5)
    for table in ("curves", "users"):
        rows = study.table(table, recommender="ease").query("dataset == 'films' and list_size == 5")
        pd.testing.assert_frame_equal(
            rows.iloc[:, 2:].reset_index(drop=True), one.table(table, recommender="ease")
        )
    with pytest.raises(InputError, match="list_size: 3, 5"):
        study.run(dataset="films")
