import numpy as np
import pandas as pd
import pytest
import surprise

import calibcore
from calibcore.calibration.divergences import DIVERGENCES
from tests import made_up

SMALL = made_up.GRID | {"recommenders": None, "weights": [0, 0.5], "tradeoffs": "LIN", "divergences": "KL"}


def offers(folder, splits=(1, 2)):
    trains = {split: pd.read_csv(folder / f"train-{split}.csv") for split in splits}
    return pd.concat(made_up.scores_for(train).assign(split=split) for split, train in trains.items())


def test_a_changed_model_is_not_answered_with_the_old_run(films):
    def run(model):
        return calibcore.run("own", models={"mine": model}, **SMALL | {"preset": "paper", "splits": 1})

    first = run(surprise.SVD(n_factors=2))
    assert run(surprise.SVD(n_factors=2)).file == first.file
    assert first.calibrator().settings.scores == "clipped"
    for other in (surprise.SVD(n_factors=3), surprise.NMF(n_factors=2)):
        with pytest.raises(calibcore.InputError, match="other settings"):
            run(other)


def test_candidates_are_cleaned_counted_and_measured_on_the_same_users(films, tmp_path):
    calibcore.split(tmp_path / "splits", **SMALL)
    offer = offers(tmp_path / "splits").query("user != 1").assign(score=lambda rows: rows["score"].round(1))
    barred = pd.read_csv(tmp_path / "splits" / "exclude-1.csv")
    first = offer.query("split == 1").merge(barred, how="left", indicator=True)
    allowed = first[first.pop("_merge") == "left_only"]
    strays = pd.DataFrame({"user": ["nobody", 2, 2], "item": [1, "nothing", "nil"], "score": 9.0, "split": 1})
    pd.concat([offer, strays, allowed.loc[[allowed["score"].idxmax()]].assign(score=-1)]).to_csv(
        tmp_path / "mine.csv", index=False
    )
    run = calibcore.run(
        "mine", candidates=tmp_path / "mine.csv", **SMALL | {"recommenders": "popularity", "depth": 12}
    )

    expected = (
        pd.concat([allowed, strays.tail(2)])
        .astype({"user": int, "item": str})
        .sort_values(["user", "score"], ascending=[True, False], kind="stable")
        .groupby("user")
        .head(12)
    )
    stored = run.table("candidates", recommender="mine", split=1)
    assert (
        stored[["user", "item"]].astype({"user": int}).to_numpy().tolist()
        == expected[["user", "item"]].to_numpy().tolist()
    )
    test = pd.read_csv(tmp_path / "splits" / "test-1.csv", dtype={"item": str})
    n_users, n_found = test["user"].nunique(), len(expected.merge(test, on=["user", "item"]))
    assert (
        run.table("fits", recommender="mine", split=1)["note"]
        .item()
        .endswith(
            f"dropped 1 that name unknown or filtered users, {len(first) - len(allowed)} that may never be "
            "recommended to their user, 1 that are listed twice. 2 name items that the dataset does not "
            f"know, and hold their positions. They are for {n_users - 1} of the {n_users} users with both a "
            f"history and a test item, and hold {n_found / len(test):.1%} of test items."
        )
    )
    assert "1" not in set(run.table("users", recommender="popularity")["user"])
    assert run.table("profiles", user="1")["left_out"].tolist() == ["no candidates from mine"] * 2


@pytest.mark.processes
def test_a_surprise_algorithm_and_a_plain_object_plug_in(films):
    class Counting:
        def fit(self, train):
            self.counts = train["item"].value_counts()

        def score(self, users, items):
            return np.tile(self.counts[items], (len(users), 1))

    models = {"theirs": surprise.SVD(n_factors=50, n_epochs=50, reg_all=0.01), "counting": Counting()}
    run = calibcore.run("own", models=models, **SMALL | {"recommenders": "svd,popularity"})
    for own, built_in in (("theirs", "svd"), ("counting", "popularity")):
        lists = [run.table("lists", recommender=name)["item"].tolist() for name in (own, built_in)]
        assert lists[0] == lists[1]
    with pytest.raises(calibcore.InputError, match=r"fit\(train\) and score"):
        calibcore.run("bad", models={"bad": object()}, **SMALL)


@pytest.mark.processes
def test_a_divergence_of_ones_own_runs_like_a_built_in_one(films):
    calibcore.add_divergence("Manhattan", lambda p, q: abs(p - q), finish=lambda total: total / 2)
    try:
        run = calibcore.run("own", **SMALL | {"recommenders": "ease", "divergences": "TV,Manhattan"})
        assert run.table("lists", divergence="Manhattan")["item"].equals(
            run.table("lists", divergence="TV")["item"]
        )
    finally:
        del DIVERGENCES["Manhattan"]
    assert len(calibcore.open_run("own").ranking()) == 2
    with pytest.raises(calibcore.InputError, match="add_divergence"):
        run.table("lists")
    with pytest.raises(calibcore.InputError, match="not finite at p = 0, q = 0"):
        calibcore.add_divergence("Ratio", lambda p, q: p / q)
    with pytest.raises(calibcore.InputError, match="does not compile"):
        calibcore.add_divergence("Frame", lambda p, q: pd.Series([p, q]).sum())


def test_a_recommender_may_enter_twice_and_tuning_picks_the_best_trial(films):
    entries = [
        {"name": "few", "algorithm": "user-knn", "parameters": {"k": 2}, "search": {}},
        {"algorithm": "user-knn", "search": {"k": [1, 40], "similarity": ["msd", "pearson"]}},
        {"algorithm": "ease", "search": {"regularization": [0.001, 50]}},
    ]
    run = calibcore.run("tuned", tuning="mae", **SMALL | {"recommenders": entries})
    trials = run.table("trials", split=1)
    fits = run.table("fits", split=1).set_index("recommender")["parameters"]
    assert trials.groupby(["recommender", "metric"]).size().to_dict() == {
        ("ease", "precision"): 2,
        ("user-knn", "mae"): 4,
    }
    by_name = trials.groupby("recommender")["value"]
    assert set(trials.index[trials["chosen"]]) == {by_name.idxmin()["user-knn"], by_name.idxmax()["ease"]}
    assert ('"k": 2,' in fits["few"], '"k": 40,' in fits["user-knn"]) == (True, True)


def test_tuning_never_sees_test_rows():
    ratings, items = made_up.films()
    train, test = ratings[ratings.index % 3 > 0], ratings[ratings.index % 3 == 0]
    other_test = test.assign(rating=6 - test["rating"], item=test["item"].to_numpy()[::-1])
    trials = []
    for name, held_out in (("one", test), ("other", other_test)):
        calibcore.add_dataset(name, train, items, held_out)
        run = calibcore.run(
            name, dataset=name, recommenders="item-knn,ease", tuning="mae", weights=[0], repeats="never"
        )
        trials.append((run.table("trials"), run.curves()["map"].tolist()))
    assert len(trials[0][0]) == 13
    pd.testing.assert_frame_equal(trials[0][0], trials[1][0], check_exact=True)
    assert trials[0][1] != trials[1][1]
