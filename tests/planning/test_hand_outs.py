"""A model of the user's is measured on the splits that it was trained on, or not at all."""

import os
import shutil

import pandas as pd
import pytest

import calibcore
from calibcore.planning.hand_outs import all_hand_outs
from calibcore.storage.folder import all_folders
from tests import made_up, plain
from tests.plain import ONE_SYSTEM, PAIR

DATA = {name: made_up.GRID[name] for name in ("dataset", "min_rating", "min_user", "min_item", "splits")}


@pytest.fixture(autouse=True)
def in_a_folder(films, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def memorised(folder, splits=(1, 2)):
    """Scores for all pairs from a model that puts what it was trained on first."""
    parts = []
    for split in splits:
        train = plain.read(f"{folder}/train-{split}.csv")
        scores = plain.popular_for_all(train, train["user"]).merge(train[[*PAIR, "rating"]], how="left")
        parts.append(
            scores.assign(score=scores["score"] + 1000 * scores.pop("rating").fillna(0), split=split)
        )
    return pd.concat(parts)


def run(name="mine", **settings):
    return calibcore.run(name, candidates="mine.csv", **{"dataset": "films", **ONE_SYSTEM, **settings})


def true_map(folder):
    train, test, barred = (plain.read(f"{folder}/{kind}-1.csv") for kind in ("train", "test", "exclude"))
    lists = plain.top(plain.without(plain.popular_for_all(train, train["user"]), barred))
    return plain.mean_average_precision(lists, test)


def test_the_only_hand_out_sets_the_runs_splits():
    calibcore.split("splits", **DATA, seed=7, test_share=0.2)
    memorised("splits").to_csv("mine.csv", index=False)
    mine = run()
    assert (mine.grid.hand_out, mine.grid.seed, mine.grid.splits, mine.grid.min_user) == (
        "films-seed-7",
        7,
        2,
        10,
    )
    assert mine.curves(weight=0)["map"][0] > 0
    assert plain.uncalibrated_map(run("first split", splits=1), "mine") == pytest.approx(true_map("splits"))
    assert mine.ranking()["warning"].tolist() == [""]


def test_candidates_that_do_not_fit_the_hand_out_are_refused():
    calibcore.split("splits", **DATA)
    offer = memorised("splits")
    for table, changes, message in (
        (offer.drop(columns="split"), {}, "no split column.*calibcore split"),
        (offer.drop(columns="split"), {"hand_out": "splits"}, "no split column"),
        (offer[offer["split"] == 1], {}, "no candidates for split 2"),
        (offer, {"splits": 3}, "has 2 splits"),
        (offer, {"seed": 1}, "asks for seed 1, and the hand-out films-seed-0"),
        (offer, {"min_user": 12}, "asks for min_user 12"),
        (offer, {"dataset": "ml-small"}, "never written here.*calibcore split"),
        (offer.assign(item="x" + offer["item"]), {}, r"100% of mine's candidates have items \(x"),
    ):
        table.to_csv("mine.csv", index=False)
        with pytest.raises(calibcore.InputError, match=message):
            run(**changes)
    assert all_folders() == []
    with pytest.raises(calibcore.InputError, match="never mix"):
        calibcore.split("splits", **DATA | {"seed": 1})


def test_of_several_hand_outs_the_user_says_which(cli):
    calibcore.split("zero", **DATA | {"splits": 1})
    assert (
        "--hand-out lucky"
        in cli("split", "--dataset", "films", "--seed", 7, "--splits", 1, "--name", "lucky")[1]
    )
    memorised("splits", [1]).to_csv("mine.csv", index=False)
    with pytest.raises(calibcore.InputError, match=r"Say which it was.*films-seed-0 \(.*lucky \(.*seed 7"):
        run()
    assert plain.uncalibrated_map(run(hand_out="lucky"), "mine") == pytest.approx(true_map("splits"))
    with pytest.raises(calibcore.InputError, match="lucky holds other splits"):
        calibcore.split("more", **DATA, name="lucky")


def test_a_leaked_model_is_flagged_at_the_answer(cli):
    calibcore.split("zero", **DATA)
    calibcore.split("seven", **DATA, seed=7)
    memorised("seven").to_csv("mine.csv", index=False)
    code, output, _ = cli("run", "--name", "leak", "--candidates", "mine.csv", "--hand-out", "films-seed-0")
    leak = calibcore.open_run("leak")
    own = leak.table("curves", split=1, weight=0, tradeoff="LIN")["map"][0]
    assert (code, own > 3 * true_map("zero")) == (0, True)
    assert output.startswith(f"mine may have seen the test rows: on split 1 its MAP is {own:.4f}")
    assert "Winner: mine ⚠" in output
    assert cli("deploy", "leak")[1].startswith("mine may have seen the test rows")
    assert leak.ranking()["warning"].str.contains("may have seen the test rows").all()


def test_writing_splits_does_not_clear_a_file_that_was_there_before(tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("CALIBCORE_HOME", str(tmp_path / "elsewhere"))
        calibcore.add_dataset("films", *made_up.films())
        calibcore.split("theirs", **DATA | {"splits": 1}, seed=7)
    memorised("theirs", [1]).to_csv("mine.csv", index=False)
    os.utime("mine.csv", (0, (tmp_path / "mine.csv").stat().st_mtime - 1))
    with pytest.raises(calibcore.InputError, match="never written here"):
        run()
    calibcore.split("ours", **DATA | {"splits": 1})
    with pytest.raises(calibcore.InputError, match="older than the hand-out films-seed-0"):
        run()
    mine = run(hand_out=shutil.make_archive("theirs", "zip", "theirs"))
    assert plain.uncalibrated_map(mine, "mine") == pytest.approx(true_map("theirs"))
    with pytest.raises(calibcore.InputError, match=r"mine\.csv holds no hand-out\.json"):
        run(hand_out="mine.csv")


def test_the_same_splits_are_one_hand_out():
    calibcore.split("first", **DATA)
    calibcore.split("again", **DATA | {"splits": 3}, preset="paper")
    assert [(one.name, one.settings["splits"]) for one in all_hand_outs()] == [("films-seed-0", 3)]


def test_candidates_that_follow_another_splits_exclusions_are_refused_before_the_run():
    calibcore.split("first", **DATA)
    calibcore.split("second", **DATA, seed=1)
    barred = pd.concat(plain.read(f"second/exclude-{n}.csv").assign(split=n) for n in (1, 2))
    offer = memorised("second").merge(barred, how="left", indicator=True)
    offer = offer[offer.pop("_merge") == "left_only"]
    for table, hand_out, message in (
        (offer, "first", "made for split 1 of the hand-out films-seed-1"),
        (offer.assign(split=3 - offer["split"]), "second", "made for split 2"),
    ):
        table.to_csv("mine.csv", index=False)
        with pytest.raises(calibcore.InputError, match=message):
            run(hand_out=hand_out)
    assert all_folders() == []
    offer.to_csv("mine.csv", index=False)
    assert len(run(hand_out="second").ranking()) == 1


def test_another_preset_does_not_change_the_rows_that_were_handed_out():
    ratings, items = made_up.films()
    calibcore.add_dataset("gaps", ratings, items[items["item"] % 5 > 0])
    calibcore.split("splits", **DATA | {"dataset": "gaps", "splits": 1})
    memorised("splits", [1]).to_csv("mine.csv", index=False)
    paper = run(dataset="gaps", preset="paper")
    assert paper.grid.method_label == "changed method (paper with unclassed = hold)"
    history = paper.user("1").history.query("part == 'train'")
    assert sorted(history["item"]) == sorted(plain.by_user(plain.read("splits/train-1.csv"))["1"])
