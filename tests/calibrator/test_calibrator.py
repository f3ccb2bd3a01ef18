"""The re-ranker that leaves the workspace."""

import io

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.experiment.configuration import Configuration
from tests import made_up

TEXT = {"user": str, "item": str}
EASE = ("ease", "LOG", "HE", "0.9")


def narrowed(configuration):
    return Configuration(*configuration)._asdict()


def by_user(lists):
    return lists.groupby("user")["item"].agg(list).to_dict()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "paper"},
        {"profile_weights": "recency", "position_weights": "discounted"},
        {"dataset": "plays"},
        {"calibrate_on": "popularity"},
    ],
    ids=str,
)
@pytest.mark.whole_system
def test_a_calibrator_returns_the_very_lists_that_the_run_evaluated(films, tmp_path, cli, settings):
    calibcore.add_dataset("plays", made_up.films()[0].rename(columns={"rating": "plays"}), made_up.films()[1])
    grid = calibcore.Grid.of(made_up.GRID | {"splits": 1} | settings)
    run = calibcore.run("one", grid)
    history_file = calibcore.split(tmp_path / "splits", grid)[0]
    history = pd.read_csv(history_file, dtype=TEXT)
    for configuration in (EASE, ("svd", "LIN", "CHI", "CGR")):
        run.calibrator(configuration).save(tmp_path / "calibrator.json")
        calibrator = calibcore.Calibrator.load(tmp_path / "calibrator.json")
        candidates = run.table("candidates", recommender=configuration[0])
        expected = by_user(run.table("lists", **narrowed(configuration)))
        interleaved = candidates.iloc[np.argsort(candidates.groupby("user").cumcount(), kind="stable")]
        assert by_user(calibrator.rerank(interleaved, history.sample(frac=1, random_state=0))) == expected
        for user in list(expected)[:20]:
            own, offered = (table[table["user"] == user].set_index("item") for table in (history, candidates))
            assert (
                calibrator.rerank_user(
                    offered["score"].to_dict(), own["rating"].to_dict(), own["timestamp"].to_dict()
                )
                == expected[user]
            )
    run.export("candidates", tmp_path / "scores.csv", recommender="svd")
    output = cli(
        "rerank",
        tmp_path / "calibrator.json",
        "--candidates",
        tmp_path / "scores.csv",
        "--history",
        history_file,
    )[1]
    assert by_user(pd.read_csv(io.StringIO(output), dtype=TEXT)) == expected


def test_new_users_and_new_items(base):
    calibrator = base.calibrator(("ease", "LOG", "KL", 1.0))
    items = made_up.films()[1]
    horror, comedy = (items.loc[items["genres"] == genre, "item"].tolist() for genre in ("Horror", "Comedy"))
    scores = {item: -item for item in range(1, 31)}
    assert (
        calibrator.rerank_user(scores) == calibrator.rerank_user(scores, ["unheard of"]) == list(range(1, 11))
    )
    no_history = calibrator.rerank(
        pd.DataFrame({"user": 7, "item": scores.keys(), "score": scores.values()}),
        pd.DataFrame(columns=["user", "item"]),
    )
    assert no_history["item"].tolist() == list(range(1, 11))
    assert calibrator.rerank_user({}, horror) == []

    calibrator = base.calibrator(("ease", "LIN", "KL", 1.0))
    offer = {comedy[0]: 3, horror[0]: 2.5, "new": 2, "newer": 1}
    assert calibrator.rerank_user(offer, {horror[0]: 5, "newer": 1}) == [
        comedy[0],
        "new",
    ]  # seen, and disliked
    newer_table = pd.DataFrame({"item": ["newer", "new"], "genres": ["horror|Western", "Western"]})
    assert calibrator.with_items(newer_table).rerank_user(offer, {horror[0]: 5}) == [
        "newer",
        "new",
        comedy[0],
    ]
    for missing in (float("nan"), None, pd.NA):
        items = calibrator.rerank_user({1: missing, 2: 0.5, 3: -np.inf})
        assert (items, items.unscored) == ([2], [1])
    for candidates, history in (({1: np.inf}, {}), ({1: 1}, {2: np.nan})):
        with pytest.raises(calibcore.InputError, match="finite"):
            calibrator.rerank_user(candidates, history)


def test_histories_count_however_they_are_given(films):
    ratings, items = made_up.films()
    plays = ratings.rename(columns={"rating": "plays"}).assign(timestamp="2024-05-01 10:00")
    calibcore.add_dataset("plays", plays, items)
    calibrator = calibcore.run("one", **made_up.GRID | {"dataset": "plays"}).calibrator(
        ("ease", "LIN", "KL", 0.9)
    )
    own = plays.query("user == 1")
    offer = pd.DataFrame({"user": 1, "item": range(60, 100), "score": np.linspace(1, 0, 40)})
    scores, counts = offer.set_index("item")["score"], own.set_index("item")["plays"]
    expected = calibrator.rerank_user(scores.to_dict(), counts.to_dict())
    unchanged = [i for i in scores.index if i not in counts][:10]
    assert (
        calibrator.rerank_user(scores, counts)
        == calibrator.rerank(offer, own)["item"].tolist()
        == expected
        != unchanged
    )
    assert calibrator.rerank_user(scores, list(counts.index)) != unchanged  # one play each is below the cut
    with pytest.raises(calibcore.InputError, match=r"100% of the candidates \(1060,"):
        calibrator.rerank(*(table.assign(item=table["item"] + 1000) for table in (offer, own)))


@pytest.mark.parametrize("kind", ["float64", "float32", "Int64", "str", "category", "object"])
def test_an_id_is_the_same_in_every_type(base, kind):
    calibrator, history = base.calibrator(EASE), made_up.films()[0].query("user == 1")
    offer = pd.DataFrame({"user": 1, "item": range(60, 100), "score": np.linspace(1, 0, 40)})
    expected = calibrator.rerank(offer, history)["item"].tolist()
    assert expected != calibrator.rerank(offer, history.head(0))["item"].tolist()
    history = history.astype({"user": kind, "item": kind})
    assert calibrator.rerank(offer, history)["item"].tolist() == expected
    assert calibrator.rerank(offer, history.astype({"user": "category"}))["item"].tolist() == expected
    scores = dict(offer[["item", "score"]].to_numpy())  # which makes floats of the ids
    ratings = dict(zip(history["item"].to_numpy(), history["rating"], strict=True))
    assert calibrator.rerank_user(scores, ratings) == expected


def test_ids_that_look_like_formulas_survive_the_way_through_csv_files(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings, items = (table.assign(item="-v" + table["item"].astype(str)) for table in made_up.films())
    calibcore.add_dataset("films", ratings.assign(user="@" + ratings["user"].astype(str)), items)
    grid = calibcore.Grid.of(made_up.GRID | {"splits": 1, "recommenders": "ease"})
    run, (train, test, _) = calibcore.run("one", grid), calibcore.split("splits", grid)
    expected, calibrator = by_user(run.table("lists", **narrowed(EASE))), run.calibrator(EASE)
    assert pd.read_csv(train)["item"].str.startswith("'-v").all()

    calibrator.save("calibrator.json")
    assert by_user(calibrator.rerank(run.table("candidates"), pd.read_csv(train))) == expected
    for name in ("scores.csv", "scores.parquet"):
        run.export("candidates", name)
        cli(
            "rerank", "calibrator.json", "--candidates", name, "--history", train, "--output", "lists.parquet"
        )
        assert by_user(pd.read_parquet("lists.parquet")) == expected
    own = calibcore.run("own", grid, candidates="scores.csv")
    assert by_user(own.table("lists", **narrowed(("scores", *EASE[1:])))) == expected
    items.to_csv("items.csv", index=False)
    assert "Dataset train-1" in cli("split", "--ratings", train, "--test", test, "--items", "items.csv")[2]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"format":2', '"format":3'), "newer"),
        (lambda text: text.replace('"smoothing":0.01', '"smoothing":0'), "contradict"),
        (lambda text: text.replace('"classes":[[', '"classes":[[99,'), "contradict"),
    ],
)
def test_a_damaged_calibrator_file_is_refused(base, tmp_path, damage, message):
    (tmp_path / "bad.json").write_text(damage(base.calibrator().to_json()))
    with pytest.raises(calibcore.InputError, match=message):
        calibcore.Calibrator.load(tmp_path / "bad.json")
