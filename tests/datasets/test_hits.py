"""Which held-out rows are hits, and whom the results are about."""

import html

import pandas as pd
import pytest

import calibcore
from tests import made_up, plain
from tests.plain import ONE_SYSTEM, PAIR, TEXT, by_user

NO_FILTERS = {"min_rating": 0, "min_user": 0, "min_item": 0}


@pytest.fixture
def repeated(tmp_path):
    """Own training and test sets that share most pairs, and scores that put a user's favourites first."""
    log = made_up.listens().astype(TEXT).sort_values("timestamp")
    train, test = log.iloc[: len(log) * 2 // 3], log.iloc[len(log) * 2 // 3 :].drop_duplicates(PAIR)
    calibcore.add_dataset("music", train, made_up.films()[1], test)
    scores = plain.popular_for_all(train, train["user"]).merge(
        train.value_counts(PAIR).reset_index(), how="left"
    )
    scores["score"] += 1000 * scores.pop("count").fillna(0)
    scores.to_csv(tmp_path / "mine.csv", index=False)
    return train, test, scores, {"dataset": "music", "candidates": tmp_path / "mine.csv", **ONE_SYSTEM}


def test_a_test_set_that_repeats_training_needs_a_choice(repeated, cli):
    train, test, _, _ = repeated
    code, _, message = cli("run", "--name", "one", "--dataset", "music")
    assert (code, "--repeats allow" in message, "--repeats never" in message) == (2, True, True)
    assert f"{1 - len(plain.without(test, train)) / len(test):.0%} of the test set" in message


@pytest.mark.whole_system
def test_with_repeats_seen_items_are_candidates_and_hits(repeated):
    train, test, scores, settings = repeated
    run = calibcore.run("one", repeats="allow", recommenders="popularity", **settings)
    assert plain.uncalibrated_map(run, "mine") == pytest.approx(
        plain.mean_average_precision(plain.top(scores), test)
    )
    served = run.calibrator(("mine", "LIN", "KL", 0.5)).rerank(scores, train)
    assert run.curves(recommender="mine", weight=0.5)["map"][0] == pytest.approx(
        plain.mean_average_precision(served, test)
    )
    assert run.table("lists", recommender="popularity", weight=0)["item"].nunique() == 10
    assert run.ranking()["warning"].str.contains("seen the test rows").sum() == 0


def test_without_repeats_those_test_rows_are_dropped_and_counted(repeated):
    train, test, scores, settings = repeated
    run, new = calibcore.run("one", repeats="never", **settings), plain.without(test, train)
    expected = plain.mean_average_precision(plain.top(plain.without(scores, train)), new)
    assert plain.uncalibrated_map(run, "mine") == pytest.approx(expected)
    assert f"{len(test) - len(new):,} of the {len(test):,} held-out rows are dropped" in " ".join(run.caveats)


@pytest.mark.parametrize("repeats", ["allow", "never"])
@pytest.mark.parametrize("split_by", ["time", "date"])
def test_a_split_in_time_works_on_events(split_by, repeats, tmp_path):
    log = made_up.listens().astype(TEXT).sort_values("timestamp")
    calibcore.add_dataset("music", log, made_up.films()[1])
    groups = log.groupby("user" if split_by == "time" else lambda _: 0)
    is_late = groups.cumcount(ascending=False) < groups["item"].transform("size") * 3 // 10
    paths = calibcore.split(
        tmp_path / "splits", dataset="music", split_by=split_by, repeats=repeats, **NO_FILTERS
    )
    train, test, barred = map(plain.read, paths)
    assert train.set_index(PAIR)["rating"].to_dict() == log[~is_late].value_counts(PAIR).to_dict()
    expected = log[is_late] if repeats == "allow" else plain.without(log[is_late], train)
    assert test.set_index(PAIR)["rating"].to_dict() == expected.value_counts(PAIR).to_dict()
    assert len(test.merge(train, on=PAIR)) > 100 if repeats == "allow" else len(barred) == len(train)


def test_the_rating_cut_knows_only_the_plays_before_the_cut_off(tmp_path):
    days = {"early": [1, 2, 3, 8], "late": [1, 6, 7, 8], "rare": [2], "new": [7, 8, 9]}
    log = pd.DataFrame(
        [("a", item, f"2024-01-0{day}") for item in days for day in days[item]], columns=[*PAIR, "date"]
    )
    calibcore.add_dataset("few", log, pd.DataFrame({"item": list(days), "genre": "x"}))
    settings = NO_FILTERS | {"min_rating": 3, "split_by": "date", "split_date": "2024-01-05"}
    train, test, barred = map(plain.read, calibcore.split(tmp_path / "splits", dataset="few", **settings))
    assert [by_user(part)["a"] for part in (train, test, barred)] == [
        ["early"],
        ["new"],
        ["early", "late", "rare"],
    ]


@pytest.mark.parametrize(
    "values", [{1: 1, 2: 1, 3: 2, 4: 2, 5: 5}, {1: -1, 2: -1, 3: -1, 4: -1, 5: 1}], ids=["stars", "thumbs"]
)
def test_dislikes_are_no_hits_where_the_default_filters_give_up_the_cut(values, tmp_path):
    ratings, items = made_up.films(sizes=(8, 14))
    ratings = ratings.astype(TEXT).assign(rating=ratings["rating"].map(values))
    calibcore.add_dataset("sparse", ratings, items)
    run = calibcore.run("one", dataset="sparse", recommenders="popularity", splits=1, **ONE_SYSTEM)
    assert run.grid.min_rating == 0
    train = plain.read(calibcore.split(tmp_path / "splits", run.grid)[0])
    kept, before = ratings, []
    while len(kept) != len(before):
        before = kept
        kept = kept[kept.groupby("user")["item"].transform("size") >= run.grid.min_user]
        kept = kept[kept.groupby("item")["user"].transform("size") >= run.grid.min_item]
    held_out = plain.without(kept, train)
    liked = held_out[held_out["rating"] == values[5]]
    assert plain.uncalibrated_map(run, "popularity") == pytest.approx(
        plain.mean_average_precision(run.table("lists", weight=0), liked)
    )
    assert set(run.table("users")["user"]) == set(liked["user"]) & set(train.query("rating > 0")["user"])
    assert f"{len(held_out) - len(liked)} of the {len(held_out)} held-out rows are dropped" in " ".join(
        run.caveats
    )


@pytest.mark.parametrize(("min_rating", "lowest_hit"), [(None, 1), (-1, 1), (3, 3)])
def test_an_own_test_set_takes_a_cut_and_never_counts_0_or_below(min_rating, lowest_hit):
    ratings, items = made_up.films()
    ratings = ratings.astype(TEXT).assign(rating=ratings["rating"].replace({1: -1, 2: 0, 3: 1}))
    train, test = ratings[ratings.index % 3 > 0], ratings[ratings.index % 3 == 0]
    calibcore.add_dataset("own", train, items, test)
    run = calibcore.run("one", dataset="own", recommenders="popularity", min_rating=min_rating, **ONE_SYSTEM)
    lists = run.table("lists", weight=0)
    assert plain.uncalibrated_map(run, "popularity") == pytest.approx(
        plain.mean_average_precision(lists, test[test["rating"] >= lowest_hit])
    )
    assert lists.merge(train, on=PAIR).empty
    assert run.table("profiles")["size"].sum() == (train["rating"] >= (min_rating or -1)).sum()
    assert ("rated below 4 and count as hits" in " ".join(run.caveats)) == (min_rating is None)


def test_every_answer_opens_with_whom_it_is_about(cli, tmp_path):
    ratings, items = made_up.films()
    ratings["timestamp"] += (ratings["user"] > 60) * 10**8  # they all come after the cut-off
    calibcore.add_dataset("growing", ratings, items)
    is_late = ratings["timestamp"] >= pd.Timestamp("2022-09-01").timestamp()
    early, late = (set(part["user"]) for part in (ratings[~is_late], ratings[is_late]))
    options = "--dataset growing --recommenders als --split-by date --split-date 2022-09-01 --min-rating 0"
    opening = (
        f"These results describe {len(early & late)} of the 160 users ({len(early & late) / 160:.0%}). "
        f"Left out: {len(late - early)} (no history)"
    )
    assert cli("run", "--name", "one", *options.split(), "--min-user", 0, "--min-item", 0)[1].startswith(
        opening
    )
    assert cli("deploy", "one")[1].startswith(opening)
    assert opening in cli("export", "one")[2]
    cli("report", "one", "--output", tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert 0 < page.index(opening) < page.index("The protocol's winner")
    assert "All rows from 2022-09-01 00:00:00 UTC on were held out" in page


def test_a_file_for_a_few_users_says_that_it_shrinks_the_run(base, tmp_path):
    assert not any("These results describe" in caveat for caveat in base.caveats)
    train = plain.read(calibcore.split(tmp_path / "splits", **made_up.GRID | {"splits": 1})[0])
    made_up.scores_for(train[train["user"].astype(int) <= 40]).assign(split=1).to_csv(
        tmp_path / "mine.csv", index=False
    )
    run = calibcore.run("few", dataset="films", candidates=tmp_path / "mine.csv", **ONE_SYSTEM)
    assert (
        run.caveats[0]
        == "These results describe 40 of the 160 users (25%). Left out: 120 (no candidates from mine)."
    )
    assert "They are for 40 of the 160 users" in run.caveats[-1]
