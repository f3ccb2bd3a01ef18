"""The tables of groups of users, against plain pandas and against the Fairness page."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import calibcore
from calibcore.stats.groups import group_means, group_users
from tests import made_up
from tests.ui.result_pages import opened

EASE = {"recommender": "ease", "tradeoff": "LIN", "divergence": "KL"}
LINK = "recommender=ease&tradeoff=LIN&divergence=KL&weight=0.45"


def test_groups_and_gaps_equal_plain_pandas(base):
    narrow = EASE | {"weight": [0.3, 0.45]}
    region = made_up.viewers().astype({"user": str}).set_index("user")["region"]
    users = base.table("users", **narrow).astype({"ndcg": float}).groupby(["weight", "user"])["ndcg"].mean()
    table = base.table("groups", by="region", metrics="ndcg,miscalibration@3", **narrow)
    assert table["metric"].tolist() == (["ndcg"] * 2 + ["miscalibration@3"] * 2) * 2
    for row in table[table["metric"] == "ndcg"].itertuples():
        values = users[row.weight][region == row.group]
        interval = stats.ttest_1samp(values, 0).confidence_interval()
        assert [row.users, row.mean, row.low, row.high] == pytest.approx(
            [len(values), values.mean(), *interval]
        )
    gaps = base.table("gaps", by="region", metrics="ndcg", **narrow)
    worst = table.loc[table[table["metric"] == "ndcg"].groupby("weight")["mean"].idxmin()]
    assert (
        gaps[["worst_served", "worst_mean"]].to_numpy().tolist()
        == worst[["group", "mean"]].to_numpy().tolist()
    )


def test_the_command_line_exports_the_same_groups(base, cli):
    options = ("--by", "size", "--bins", 3, "--binning", "equal-width", "--metrics", "upd", "--weight", 0.3)
    exported = pd.read_csv(io.StringIO(cli("export", "base", "--table", "groups", *options)[1]))
    table = base.table("groups", by="size", bins=3, binning="equal-width", metrics="upd", weight=0.3)
    assert exported["group"].tolist() == table["group"].tolist()
    assert exported["mean"].tolist() == pytest.approx(table["mean"].tolist())
    assert table["group"].nunique() == 3


def test_a_groups_lift_is_that_of_its_means_and_the_page_shows_the_same(films, tmp_path):
    grid = made_up.GRID | {"splits": 1, "recommenders": ["ease"], "weights": [0, 0.3]}
    run = calibcore.run("one split", **grid)
    calibcore.split(tmp_path, **grid)
    train = pd.read_csv(tmp_path / "train-1.csv", dtype=str)
    counts = train["item"].value_counts()
    listed, liked = (
        rows["item"].map(counts).groupby(rows["user"]).mean()
        for rows in (run.table("lists", weight=0.45, **EASE), train)
    )
    group = pd.qcut(liked[listed.index], 2, labels=False)
    expected = listed.groupby(group).mean() / liked.groupby(group).mean() - 1
    table = run.table("groups", by="popularity", bins=2, metrics="popularity_lift", weight=0.45, **EASE)
    assert table["mean"].tolist() == pytest.approx(expected.tolist())

    page = opened(f"fairness?aspect=Popularity&bins=2&{LINK}")
    shown = page.table("popularity_lift-by-taste")
    columns = ["mean", "low", "high"]
    np.testing.assert_allclose(shown[shown["series"].str.contains("0.45")][columns], table[columns])
    assert f"the most niche users get items that are {expected[0]:.0%} more popular" in page.text


def test_the_interval_of_a_weighted_mean_covers_the_truth():
    random = np.random.default_rng(0)
    weights = pd.DataFrame(random.uniform(1, 9, (200, 1000)))
    values = 1 / weights + random.normal(size=weights.shape)
    means = group_means(group_users(pd.Series(["all"] * 200)), values, weights)
    assert ((means["low"] < 1 / 5) & (means["high"] > 1 / 5)).mean() == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("groups", {"by": "height"}, "grouped by height. Choose from inconsistency, size, .*region"),
        ("groups", {"bins": 1}, "from 2 to 20, not 1"),
        ("groups", {"binning": "even"}, "no binning even"),
        ("groups", {"metrics": "gini"}, "gini is a figure of all lists together"),
        ("gaps", {"split": 1}, "gaps is a mean over splits"),
        ("curves", {"by": "size"}, "grouped in the tables groups and gaps, not in curves"),
    ],
)
def test_mistakes_name_their_cause(base, table, options, message):
    with pytest.raises(calibcore.InputError, match=message):
        base.table(table, **options)
