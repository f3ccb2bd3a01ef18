"""Whole runs against the naive reference, and the rules on who and what takes part."""

import io

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.experiment.presets import DEFAULT_RECOMMENDERS
from calibcore.metrics.names import CONFIGURATION, USER_METRICS
from tests import made_up, reference

TEXT = dict.fromkeys(("user", "item", "weight"), str)


def read(text):
    return pd.read_csv(io.StringIO(text), dtype=TEXT)


def files_of(folder, number=1):
    return [pd.read_csv(folder / f"{kind}-{number}.csv", dtype=TEXT) for kind in ("train", "test", "exclude")]


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "standard"},
        {"preset": "paper"},
        {
            "profile_weights": "recency",
            "half_life_days": 200,
            "position_weights": "discounted",
            "divergences": "JS,TV",
        },
        {"calibrate_on": "popularity", "profile_weights": "uniform"},
    ],
    ids=lambda settings: next(iter(settings.values())),
)
def test_a_run_equals_the_reference_from_the_files_on(films, tmp_path, settings):
    grid = calibcore.Grid.of(
        made_up.GRID | {"recommenders": ["popularity"], "splits": 1, "depth": 15, "list_size": 5} | settings
    )
    run, paper = calibcore.run("one", grid), grid.preset == "paper"
    calibcore.split(tmp_path / "splits", grid)
    train, test, barred = files_of(tmp_path / "splits")
    counts = train["item"].value_counts()
    genres_of = {str(row.item): row.genres.split("|") for row in made_up.films()[1].itertuples()}
    if grid.calibrate_on == "popularity":
        ahead = {item: counts[counts > n].sum() / counts.sum() for item, n in counts.items()}
        genres_of = {
            item: ["head" if share < 0.2 else "middle" if share < 0.8 else "tail"]
            for item, share in ahead.items()
        }
    genres = sorted({genre for each in genres_of.values() for genre in each})
    scaled = train["rating"] if paper else (train["rating"] - 3) / 2
    bias = scaled.mean() + (scaled - scaled.mean()).groupby(train["item"]).sum() / (0.01 + counts)
    for name in train["user"].unique()[::40]:
        own = train[train["user"] == name]
        allowed = sorted(
            set(counts.index) - set(barred.loc[barred["user"] == name, "item"]),
            key=lambda i: (-counts[i], int(i)),
        )[:15]
        scores = counts[allowed]
        scores = 3 + 2 * (scores - scores.min()) / np.ptp(scores) if paper else scores
        age = (own["timestamp"].max() - own["timestamp"]) / 86_400
        weights = {"rating": own["rating"], "uniform": np.ones(len(own)), "recency": 0.5 ** (age / 200)}[
            grid.profile_weights
        ]
        options = {
            "per_genre": paper,
            "relevance": "as given" if paper else "rank",
            "depth": 15,
            "hold": not paper,
            "by_score": paper,
            "discounted": grid.position_weights != "uniform",
        }
        user = reference.User(
            list(zip(own["item"], weights, strict=True)),
            list(scores.items()),
            genres_of,
            genres,
            bias,
            **options,
        )
        lists = run.table("lists", user=name).groupby(CONFIGURATION[1:])["item"].agg(list)
        for row in run.table("users", user=name).itertuples():
            calibration = row.tradeoff, row.divergence, row.weight
            assert lists[calibration] == user.select(5, *calibration)
            held_out = set(test.loc[test["user"] == name, "item"])
            expected = user.metrics(
                lists[calibration], 5, held_out, row.divergence if paper else "KL", not paper, not paper
            )
            assert [getattr(row, m) for m in USER_METRICS] == pytest.approx(
                [expected[m] for m in USER_METRICS], abs=1e-6
            )


def test_means_coverage_and_the_ranking_follow_from_the_rows(base):
    curves = base.curves().set_index(CONFIGURATION)
    means = (
        base.table("users")
        .groupby([*CONFIGURATION, "split"])[list(USER_METRICS)]
        .mean()
        .groupby(CONFIGURATION)
        .mean()
    )
    np.testing.assert_allclose(curves[list(USER_METRICS)], means.loc[curves.index], atol=1e-6)
    one = {"recommender": "ease", "tradeoff": "LIN", "divergence": "KL", "weight": 0.3, "split": 1}
    lists, coverage = base.table("lists", **one), base.table("positions", **one)["coverage"]
    listed = [lists.loc[lists["position"] <= k, "item"].nunique() for k in range(1, 11)]
    assert (coverage / coverage.iloc[-1]).tolist() == pytest.approx([n / listed[-1] for n in listed])
    best = base.ranking().iloc[0]
    system = curves.sort_index().loc[tuple(best[CONFIGURATION[:3]])].mean(numeric_only=True)
    assert best["score"] == pytest.approx((system["mace"] + system["mrmc"]) / system["map"])
    assert base.ranking()["win_probability"].sum() == pytest.approx(1)


@pytest.mark.processes
@pytest.mark.whole_system
def test_results_depend_on_neither_workers_nor_the_order_of_rows(tmp_path, monkeypatch):
    ratings, items = made_up.films()
    grid = made_up.GRID | {"recommenders": [*DEFAULT_RECOMMENDERS["standard"], "listrank-mf"]}
    tables = []
    for workers, frames in (
        (1, (ratings, items)),
        (2, (ratings.sample(frac=1, random_state=1), items[::-1])),
    ):
        monkeypatch.setenv("CALIBCORE_HOME", str(tmp_path / f"home-{workers}"))
        calibcore.add_dataset("films", *frames)
        run = calibcore.run("one", workers=workers, **grid)
        tables.append([run.table(name) for name in ("ranking", "curves", "users", "candidates")])
    for one, other in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_the_bundled_data_has_its_known_counts_and_splits_hold_out_30_percent(tmp_path):
    calibcore.split(tmp_path / "splits", splits=2)
    (train, test, _), (_, other_test, _) = files_of(tmp_path / "splits"), files_of(tmp_path / "splits", 2)
    both = pd.concat([train, test])
    assert (len(both), both["user"].nunique(), both["item"].nunique()) == (42_804, 401, 2_871)
    assert not both.duplicated(["user", "item"]).any()
    assert (test.groupby("user").size() == both.groupby("user").size() * 3 // 10).all()
    assert len(test.merge(other_test)) == pytest.approx(0.3 * len(test), rel=0.1)


def test_a_split_by_time_knows_nothing_of_the_future(films, tmp_path):
    ratings = made_up.films()[0].astype({"user": str, "item": str})
    assert len(calibcore.split(tmp_path / "splits", **made_up.GRID, split_by="time")) == 3
    train, test, barred = (part[["user", "item"]].merge(ratings) for part in files_of(tmp_path / "splits"))
    cut_off = test.groupby("user")["timestamp"].min()
    assert (train["timestamp"] < train["user"].map(cut_off)).all()
    disliked = ratings[(ratings["rating"] < 3) & (ratings["timestamp"] < ratings["user"].map(cut_off))]
    assert len(disliked) > 0
    assert sorted(barred["timestamp"]) == sorted([*train["timestamp"], *disliked["timestamp"]])


def test_profiles_by_hand():
    train = pd.DataFrame(
        [("a", 1, 5), ("a", 2, 1), ("b", 1, 3), ("b", 3, 3), ("c", 2, 4), ("e", 1, 4)],
        columns=["user", "item", "rating"],
    )
    test = pd.DataFrame({"user": ["a", "b", "c", "d"], "item": [3, 2, 1, 1], "rating": 5})
    calibcore.add_dataset("tiny", train, pd.DataFrame({"item": [1, 2, 3], "genres": ["x", "y", "x|y"]}), test)
    profiles = (
        calibcore.run("tiny", dataset="tiny", recommenders="popularity").table("profiles").set_index("user")
    )
    # The items' means are 4, 2.5 and 3.
    assert profiles.loc[["a", "b", "c"], ["size", "inconsistency", "entropy"]].to_numpy().tolist() == [
        [2, 1.25, 1],
        [2, 0.5, 0],
        [1, 1.5, 0],
    ]
    assert profiles.loc["a", "popularity"] == pytest.approx((3 / 4 + 2 / 4) / 2)
    assert profiles["left_out"].dropna().to_dict() == {
        "d": "no history",
        "e": "no test item",
    }


def test_the_uncalibrated_list_is_measured_but_not_ranked_unless_asked_for(base):
    narrow = calibcore.run("narrow", **made_up.GRID | {"tradeoffs": "LOG", "weights": [0.3]})
    pd.testing.assert_frame_equal(narrow.table("baselines"), base.table("baselines"))
    pd.testing.assert_frame_equal(narrow.curves(), base.curves(tradeoff="LOG", weight=0.3))


def test_play_counts_are_logged_and_clicks_refuse_rating_predictors():
    ratings, items = made_up.films()
    calibcore.add_dataset("plays", ratings.assign(plays=ratings.pop("rating") ** 3), items)
    for preset, highest in (("standard", np.log(126)), ("paper", 125)):
        run = calibcore.run(
            preset, dataset="plays", preset=preset, recommenders="svd", weights=[0], splits=1, min_user=5
        )
        assert run.user("1").history["rating"].max() == pytest.approx(highest)
        assert '"n_factors": 150' in run.table("fits")["parameters"][0]
    calibcore.add_dataset("clicks", ratings, items)
    assert calibcore.run("clicks", dataset="clicks", weights=[0], splits=1).grid.names == [
        "popularity",
        "als",
    ]
    with pytest.raises(calibcore.InputError, match="svd would learn nothing"):
        calibcore.run("refused", dataset="clicks", recommenders="svd")


def _one_genre(ratings, items):
    return ratings, items.assign(genres="Drama")


def _not_positive(ratings, items):
    return ratings.assign(rating=ratings["rating"] - 4), items


def _few_items(ratings, items):
    return ratings[ratings["item"] <= 8], items


@pytest.mark.parametrize("preset", ["standard", pytest.param("paper", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("degrade", [_one_genre, _not_positive, _few_items])
@pytest.mark.whole_system
def test_degenerate_data_gives_a_ranking_without_nan(degrade, preset, tmp_path):
    calibcore.add_dataset("odd", *degrade(*made_up.films(80)), feedback="ratings")
    run = calibcore.run(
        "odd", dataset="odd", preset=preset, min_rating=0, min_user=2, min_item=0, splits=1, weights=[0, 0.5]
    )
    assert not run.ranking().drop(columns=["gap_low", "gap_high"]).isna().any(axis=None)
    assert run.ranking()["win_probability"].sum() == pytest.approx(1)
    assert not run.curves().isna().any(axis=None)
    run.report(tmp_path / "report.html")


def test_one_user_without_hits_is_ranked_without_a_winner(cli):
    ratings, items = made_up.films()
    calibcore.add_dataset("alone", ratings[ratings["user"] == 1], items)
    code, _, message = cli("run", "--name", "alone", "--dataset", "alone", "--min-item", 0)
    assert (code, "no item left to recommend" in message) == (2, True)

    train = pd.DataFrame({"user": [1, 1, 2, 2], "item": [1, 2, 3, 4], "rating": [5, 4, 3, 5]})
    calibcore.add_dataset("missed", train, items, pd.DataFrame({"user": [1], "item": [9], "rating": [5]}))
    code, output, _ = cli("run", "--name", "missed", "--dataset", "missed")
    assert (code, "No winner" in output, "too few users" in output, "1 user measured" in output) == (
        0,
        True,
        True,
        True,
    )
    ranking = calibcore.open_run("missed").ranking()
    assert (ranking["rank"] == 1).all()
    assert not ranking.drop(columns=["gap_low", "gap_high"]).isna().any(axis=None)
    assert "Deploy: Nothing" in output
    for ask in (calibcore.open_run("missed").deploy, calibcore.open_run("missed").calibrator):
        with pytest.raises(calibcore.InputError, match="no configuration to deploy"):
            ask()
