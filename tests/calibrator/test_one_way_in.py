"""Candidates and histories mean the same in every shape, to a run, to the Calibrator and to the command."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.storage.finding import find_folder
from tests import made_up, plain
from tests.plain import ONE_SYSTEM, TEXT, by_user

RATINGS, ITEMS = made_up.films(30, 60, sizes=(12, 20))
TRAIN, TEST = RATINGS[RATINGS.index % 3 > 0], RATINGS[RATINGS.index % 3 == 0]
SCORES = plain.top(plain.without(made_up.scores_for(TRAIN), TRAIN), 15).sort_values("user", kind="stable")
RANKS = SCORES.assign(rank=SCORES.groupby("user").cumcount() + 1).drop(columns="score")
LISTS = SCORES.groupby("user", as_index=False).agg(list)
CHOSEN = ("mine", "LIN", "KL", 0.5)


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calibcore.add_dataset("own", TRAIN, ITEMS, TEST)


def run_of(candidates, name="one", **settings):
    return calibcore.run(name, dataset="own", candidates=candidates, **ONE_SYSTEM | settings)


def csv(table, **options):
    return table.to_csv(index=False, **options)


def with_records(make):
    return LISTS.assign(
        recommendations=[list(map(make, *row)) for row in LISTS[["item", "score"]].to_numpy()]
    ).drop(columns=["item", "score"])


SHAPES = {
    "rank.csv": csv(RANKS.sample(frac=1, random_state=0)),
    "position.csv": csv(RANKS.assign(position=RANKS["rank"] - 1).drop(columns="rank")),
    "headerless.tsv": csv(RANKS, sep="\t", header=False),
    "both.csv": csv(SCORES.assign(rank=RANKS["rank"])),
    "falling.csv": csv(SCORES.assign(score=16 - RANKS["rank"])),
    "masked.csv": csv(
        pd.concat([TEST.assign(score=-np.inf)[["user", "item", "score"]], SCORES]), sep=";", decimal=","
    ),
    "trec.run": "".join(f"{row.user} Q0 {row.item} 0 {row.score} tag\n" for row in SCORES.itertuples()),
    "row-per-user.csv": csv(LISTS.drop(columns="score").rename(columns={"item": "items"})),
    "arrays.csv": csv(LISTS.assign(item=LISTS["item"].map(np.array)).drop(columns="score")),
    "lists.parquet": LISTS.to_parquet(),
    "spark.parquet": with_records(lambda item, score: {"item": item, "rating": score}).to_parquet(),
    "pairs.csv": csv(with_records(lambda *pair: pair)),
    "lists.json": json.dumps(by_user(SCORES)),
    "scores.json": json.dumps(
        {user: dict(zip(items, scores, strict=True)) for user, items, scores in LISTS.to_numpy()}
    ),
}


def test_every_shape_of_candidates_gives_the_same_lists(tmp_path):
    for name, content in SHAPES.items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    given = {"mine": SCORES, "frame of lists": LISTS, **{name: tmp_path / name for name in SHAPES}}
    run = run_of(given)
    calibrator, expected = run.calibrator(CHOSEN), by_user(run.table("lists", recommender="mine", weight=0.5))
    assert expected != by_user(plain.top(SCORES))
    accuracy = plain.mean_average_precision(plain.top(SCORES), TEST)
    assert run.table("baselines")["map"].tolist() == pytest.approx([accuracy] * len(given))
    for name, candidates in given.items():
        assert by_user(run.table("candidates", recommender=name)) == by_user(SCORES), name
        assert by_user(calibrator.rerank(candidates, TRAIN)) == expected, name


def test_numbers_that_may_be_ranks_are_asked_about(tmp_path, cli):
    for table, message in (
        (RANKS.rename(columns={"rank": "score"}), "counts from 1 for every user"),
        (RANKS.rename(columns={"rank": "score"}).sample(frac=1, random_state=0), "counts from 1"),
        (RANKS.assign(score=1 - SCORES["score"]), "give different orders"),
        (RANKS.drop(columns="rank"), "no score or rank column"),
    ):
        with pytest.raises(calibcore.InputError, match=f"{message}.*--order"):
            run_of(table)
        table.to_csv("mine.csv", index=False)
        options = ["--dataset", "own", "--weights", 0, "--candidates", "mine.csv", "--order", "rank"]
        assert cli("run", "--name", message, *options)[0] == 0
        assert by_user(calibcore.open_run(message).table("candidates")) == by_user(SCORES)
    reversed_lists = by_user(
        run_of(RANKS.rename(columns={"rank": "score"}), order="score").table("candidates")
    )
    assert reversed_lists == {user: items[::-1] for user, items in by_user(SCORES).items()}


def test_a_column_of_models_gives_a_recommender_each(tmp_path):
    backwards = SCORES.assign(score=-SCORES["score"])
    both = pd.concat([SCORES.assign(Algorithm="good"), backwards.assign(Algorithm="als")])
    run = run_of([both])
    assert run.table("baselines").set_index("recommender")["map"].to_dict() == pytest.approx(
        {
            name: plain.mean_average_precision(plain.top(rows), TEST)
            for name, rows in (("good", SCORES), ("als (file)", backwards))
        }
    )
    run.export("candidates", "export.csv")
    assert run_of("export.csv", "again").curves().equals(run.curves())
    (tmp_path / "grid.toml").write_text(run.grid.to_toml())
    assert calibcore.run("copy", "grid.toml").curves().equals(run.curves())
    with pytest.raises(calibcore.InputError, match=r"several lists for each.*\(variant\) names the models"):
        run_of(both.rename(columns={"Algorithm": "variant"}), "merged")

    calibrator = run.calibrator(("good", *CHOSEN[1:]))
    with pytest.raises(calibcore.InputError, match=r"several models.*“Algorithm = good”"):
        calibrator.rerank(both, TRAIN)
    served = calibrator.rerank(both[::-1], TRAIN, where="Algorithm = good")
    assert by_user(served) == by_user(run.table("lists", recommender="good", weight=0.5))
    assert served[["user", "item"]].dtypes.tolist() == ["int64", "int64"]


def test_a_frame_is_one_run_and_goes_with_it(cli):
    run = run_of(SCORES)
    assert (run.grid.names, run_of([SCORES]).file) == (["candidates"], run.file)
    kept = find_folder("one").grid.entries[0].file
    assert len(pd.read_parquet(kept)) == len(SCORES)
    cli("runs", "remove", "one")
    with pytest.raises(FileNotFoundError):
        pd.read_parquet(kept)


@pytest.fixture
def measured():
    """A calibrator that weighs by recency, and the lists that its run measured."""
    run = run_of({"mine": SCORES}, profile_weights="recency", half_life_days=90, min_rating=3)
    run.calibrator(CHOSEN).save("calibrator.json")
    SCORES.to_csv("scores.csv", index=False)
    return calibcore.Calibrator.load("calibrator.json"), by_user(run.table("lists", weight=0.5))


def served_by_command(cli, history, *options):
    history.to_csv("history.csv", index=False)
    code, output, message = cli(
        "rerank", "calibrator.json", "--candidates", "scores.csv", "--history", "history.csv", *options
    )
    return by_user(pd.read_csv(io.StringIO(output), dtype=TEXT)) if code == 0 else None, message


@pytest.mark.parametrize(
    "spell",
    [
        lambda seconds: seconds * 1000,
        lambda seconds: pd.to_datetime(seconds, unit="s", utc=True).dt.tz_convert("Asia/Tokyo"),
        lambda seconds: pd.to_datetime(seconds, unit="s").dt.strftime(
            "%d/%m/%Y %H:%M:%S" if len(seconds) > 99 else "%c"
        ),
        lambda seconds: pd.to_datetime(seconds, unit="s").dt.strftime("%Y%m%d%H%M%S").astype(int),
    ],
    ids=["milliseconds", "zoned", "text", "digits"],
)
def test_times_are_read_alike_everywhere(measured, cli, spell):
    calibrator, expected = measured
    history = TRAIN.assign(timestamp=spell(TRAIN["timestamp"]))
    served = by_user(calibrator.rerank(SCORES, history))
    assert {user: served[user] for user in expected} == expected
    assert served_by_command(cli, history)[0] == served
    for user in expected:
        own, offered = (table[table["user"] == int(user)].set_index("item") for table in (TRAIN, SCORES))
        assert (
            list(map(str, calibrator.rerank_user(offered["score"], own["rating"], spell(own["timestamp"]))))
            == expected[user]
        )


def test_a_rating_column_of_another_name_is_not_ignored(measured, cli):
    history = TRAIN.rename(columns={"rating": "grade"})
    assert "It may be “grade”" in served_by_command(cli, history)[1]
    with pytest.raises(calibcore.InputError, match="It may be “grade”"):
        measured[0].rerank(SCORES, history)
    lists, message = served_by_command(cli, history, "--rating-column", "grade")
    assert (
        lists
        == by_user(measured[0].rerank(SCORES, history, rating_column="grade"))
        == served_by_command(cli, TRAIN)[0]
    )
    assert "rating from “grade”" in message
    assert (
        "line 3, column “rating”: the empty cell needs a value"
        in served_by_command(cli, TRAIN.mask(TRAIN.isin(TRAIN[1:2][["rating"]])))[1]
    )


def test_a_batch_counts_what_it_does_not_know_and_refuses_nearly_all(measured, cli, caplog):
    calibrator = measured[0]
    lists = calibrator.rerank(SCORES.replace({"item": {5: 999}}), TRAIN[TRAIN["user"] > 3])
    n_unknown = (SCORES["item"] == 5).sum()
    assert (lists.attrs["users_without_history"], lists.attrs["unknown_candidates"]) == (3, n_unknown)
    assert (
        f"3 of 30 users have no history, so their lists are not calibrated. {n_unknown} of 450" in caplog.text
    )
    strangers = TRAIN.assign(user="u" + TRAIN["user"].astype(str))
    for candidates, history, message in (
        (
            SCORES,
            strangers,
            r"100% of the users with candidates \(1, 2, 3, …\) have no history, whose users are u1,",
        ),
        (SCORES.assign(item="tt" + SCORES["item"].astype(str)), TRAIN, r"100% of the candidates \(tt"),
        (SCORES, TRAIN.assign(item=TRAIN["item"] + 1000), r"100% of the history's items \(10"),
    ):
        with pytest.raises(calibcore.InputError, match=message):
            calibrator.rerank(candidates, history)
    assert served_by_command(cli, strangers)[0] is None
    assert served_by_command(cli, strangers, "--allow-unmatched")[0] == by_user(plain.top(SCORES))


def test_one_users_history_in_any_shape():
    calibrator = run_of({"mine": SCORES}).calibrator(CHOSEN)
    own, offered = (table[table["user"] == 2] for table in (TRAIN, SCORES))
    scores, ratings = (
        dict(zip(table["item"], table[name], strict=True))
        for table, name in ((offered, "score"), (own, "rating"))
    )
    rated, liked = calibrator.rerank_user(scores, ratings), calibrator.rerank_user(scores, list(ratings))
    assert (rated.is_calibrated, rated.unknown, rated != offered["item"].tolist()[:10]) == (True, [], True)
    for history in (
        list(ratings.items()),
        ratings.items(),
        own[["item", "rating"]].to_numpy(),
        pd.Series(ratings),
        [(own["item"].iloc[0], 1), *ratings.items()],
    ):
        assert calibrator.rerank_user(scores, history) == rated
    for history in (own["item"], own["item"].to_numpy(), set(ratings), own["item"].astype(str).rename(None)):
        assert calibrator.rerank_user(scores, history) == liked
    for candidates in (list(scores), offered["item"], list(scores.items()), scores | {"x": -np.inf}):
        assert calibrator.rerank_user(candidates, ratings) == rated
    for history in (own["rating"], own, "12", [(1, 2, 3)], 7):
        with pytest.raises(calibcore.InputError, match="history"):
            calibrator.rerank_user(scores, history)

    assert not calibrator.rerank_user(scores, {"tt1": 5}).is_calibrated
    strangers = calibrator.rerank_user({"tt1": 2, "tt2": 1}, ratings)
    assert (strangers, strangers.is_calibrated, strangers.unknown) == (["tt1", "tt2"], False, ["tt1", "tt2"])


def test_frames_and_arrays_work_where_files_and_lists_do(base):
    curves = base.curves()
    ranked = calibcore.rank(curves.rename(columns=str.upper))
    assert ranked["score"].tolist() == pytest.approx(base.ranking()["score"].tolist())
    with pytest.raises(calibcore.InputError, match="no mace column"):
        calibcore.rank(curves.drop(columns="mace"))
    narrowed = base.curves(weight=np.array([0.3, 0.9]), recommender=curves["recommender"].unique()[:2])
    assert narrowed.equals(base.curves(weight=[0.3, 0.9], recommender=["svd", "popularity"]))
    grid = calibcore.Grid.of(
        {"recommenders": pd.Series(["svd"]), "weights": np.int64(1), "min_user": np.int64(5)}
    )
    assert (grid.names, grid.weights, grid.min_user) == (["svd"], ("1.0",), 5)
