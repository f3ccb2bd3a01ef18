"""What the result pages show is what they claim, and what they offer to download."""

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.experiment.configuration import Subset
from calibcore.stats.constraint import Constraint
from calibcore.ui.state.decision import Decision
from tests import made_up
from tests.ui.result_pages import opened

VIEWS = [
    "curves?",
    "curves?lines=Recommender&x=precision&y=mace",
    "curves?plot=Against+λ&lines=Divergence&metric=novelty",
    "curves?plot=Against+position&lines=System&at=0.3",
    "ranking?",
    "ranking?detail=Frontier&accuracy=recall",
    "ranking?detail=Uncertainty",
    "ranking?detail=Recommenders",
    "user?lambda=0.437&rule=Constant",
    "user?more=History",
    "user?more=All+users",
    "fairness?",
    "fairness?aspect=Each+recommender&by=region&of=map",
    "fairness?aspect=Gap+by+λ",
    "fairness?aspect=Genres",
    "fairness?aspect=Popularity&lines=All+recommenders",
    "fairness?of=upd",
    "compare?",
    "compare?more=popularity_lift&more=coverage&cutoff=3&test=wilcoxon",
]
NOT_A_TABLE_OF_THE_VIEW = ("before", "after", "user-genres", "genre-shares")  # each has a test below


@pytest.mark.parametrize("link", VIEWS)
@pytest.mark.whole_system
def test_every_download_holds_the_view_above_it(base, link):
    page = opened(f"{link}&loss=12&recommenders=ease&recommenders=popularity")
    names = [name.removesuffix(".parquet") for name in page.files if name.endswith(".parquet")]
    assert names
    for name in set(names) - set(NOT_A_TABLE_OF_THE_VIEW):
        table = page.table(name)
        view = page.files[f"{name}.parquet"][1].reset_index(drop=True)
        numbers = [column for column in view.select_dtypes("number") if column in table]
        assert numbers
        np.testing.assert_array_equal(table[numbers].astype(float), view[numbers].astype(float), name)
        assert "svd" not in set(table.get("recommender", ()))


@pytest.mark.parametrize(
    ("link", "name"), [("user?", "user-genres"), ("fairness?aspect=Genres", "genre-shares")]
)
def test_the_genres_to_download_are_the_bars(base, link, name):
    page = opened(link)
    bars = page.files[f"{name}.parquet"][1]
    table = page.table(name).melt("genre", ["target", "before", "after"])
    assert bars[["genre", "value"]].to_numpy().tolist() == table[["genre", "value"]].to_numpy().tolist()


@pytest.mark.parametrize("seed", range(6))
def test_a_decision_is_its_link(base, seed):
    random = np.random.default_rng(seed)

    def some(options):
        return tuple(one for one in options if random.random() < 0.4)

    grid = base.grid
    decision = Decision(
        "base",
        Subset(some(grid.names), some(grid.tradeoffs), some(grid.divergences), some(["0.437", "CGR", "0.0"])),
        Constraint(
            metric=str(random.choice(["map", "recall"])),
            max_loss=round(random.random(), 4),
            min_gain=round(random.random(), 4) if seed % 2 else None,
            goal=str(random.choice(["shelf", "feed"])),
        ),
        refine=bool(seed % 3),
    )
    assert Decision.from_link(decision.link(base._results), base._results) == (decision, [])


@pytest.mark.parametrize(
    ("link", "lost"),
    [
        ("ranking?recommenders=ease&recommenders=gone&loss=lots&weights=7", ["gone", "lots", "7"]),
        ("curves?y=beauty&divergence=XX", ["beauty", "XX"]),
        ("user?lambda=2&rule=Constant&against=gone/ease/LIN/KL/0.3", ["2", "gone/ease/LIN/KL/0.3"]),
        ("fairness?by=plan&bins=99", ["plan", "99"]),
        ("compare?configurations=ease/LIN/KL/0.437&configurations=als/LIN/KL/0.3", ["als/LIN/KL/0.3"]),
    ],
)
def test_a_link_says_what_it_lost(base, link, lost):
    text = opened(link).text
    assert [what for what in lost if f"“{what}”" not in text] == []
    assert "does not offer" not in opened(link.partition("?")[0]).text


def test_the_star_is_the_answer_of_the_link_and_goes_with_its_line(base):
    answer = base.deploy(max_loss=0.2, recommender="popularity").configuration
    page = opened("curves?loss=20&recommenders=popularity")
    star = page.table("curves").query("to_deploy")
    assert star[list(answer._fields)].to_numpy().tolist() == [list(answer)]
    at_its_weight = base.curves(**answer._asdict())
    assert star["map"].item() == pytest.approx(at_its_weight["map"].item(), abs=1e-6)

    other = next(name for name in base.grid.names if name != base.deploy().configuration.recommender)
    page = opened(f"curves?recommender={other}")
    assert not page.table("curves")["to_deploy"].any()
    assert "is not on these lines" in page.text


def test_the_weight_filter_holds_on_every_page(base):
    answer = base.deploy(max_loss=0.9, weight=0.437).configuration
    assert answer.weight == "0.437"
    for name in ("ranking", "curves", "user", "fairness"):
        assert "λ = 0.437" in opened(f"{name}?weights=0.437&loss=90").text.replace(
            "Filtered to λ = 0.437", ""
        )
    assert set(opened("curves?weights=0.437&loss=90").table("curves")["weight"]) == {"0.437"}


@pytest.mark.parametrize("name", ["curves", "ranking", "user", "fairness", "compare"])
def test_a_limit_that_nothing_keeps_leaves_the_pages_standing(base, name):
    page = opened(f"{name}?constraint=Cut+miscalibration+by&cut=100")
    assert page.views
    assert ("Ask for less" in page.text) == (name in ("curves", "ranking"))


def test_the_worst_calibrated_user_is_the_worst_between_grid_points(base):
    system = {"recommender": "svd", "tradeoff": "LIN", "divergence": "KL"}
    users = base.table("users", **system, weight=0.6, split=1).sort_values("miscalibration")
    page = opened("user?recommender=svd&tradeoff=LIN&divergence=KL&rule=Constant&lambda=0.6&more=All+users")
    assert page.table("users")["miscalibration"].tolist() == users["miscalibration"].tolist()[::-1]
    page.widget("button", "Worst calibrated").click()
    assert page.run().widget("text_input", "User id").value == users["user"].iloc[-1]


def test_any_two_configurations_stand_side_by_side(base):
    wider = calibcore.run("wider", **made_up.GRID | {"weights": [0.6], "recommenders": "svd"})
    link = (
        "user?run=base&user=7&split=2&recommender=ease&tradeoff=LOG&divergence=HE&rule=Constant&lambda=0.437"
    )
    after = base.user("7", ("ease", "LOG", "HE", 0.437), 2)
    for against, before in {
        "ease/LIN/KL/0.9": base.user("7", ("ease", "LIN", "KL", 0.9), 2),
        "wider/svd/LIN/KL/0.61": wider.user("7", ("svd", "LIN", "KL", 0.61), 2),
    }.items():
        page = opened(f"{link}&against={against}")
        assert page.table("before")["item"].tolist() == before.after["item"].tolist()
        assert page.table("after")["item"].tolist() == after.after["item"].tolist()
        places = {item: at for at, item in enumerate(before.after["item"], 1)}
        moved_from = [places.get(item, 0) for item in after.after["item"]]
        assert page.table("after")["moved_from"].fillna(0).tolist() == moved_from
        genres = page.table("user-genres").set_index("genre")["before"]
        assert genres[before.genres["genre"]].tolist() == pytest.approx(before.genres["after"].tolist())
        change = after.metrics.loc["after", "mrmc"] - before.metrics.loc["after", "mrmc"]
        assert page.widget("metric", "MRMC").delta == f"{change:+.3f}"


@pytest.mark.parametrize(("metric", "worst_is_lowest"), [("miscalibration", False), ("map", True)])
def test_fairness_names_the_group_that_is_worse_off_and_lists_its_worst_first(base, metric, worst_is_lowest):
    system = {"recommender": "ease", "tradeoff": "LIN", "divergence": "KL"}
    users = base.table("users", **system, weight=0.437).groupby("user")[metric].mean()
    regions = pd.Series(np.where(users.index.astype(int) % 3, "north", "south"), users.index)
    worst, _ = users.groupby(regions).mean().sort_values(ascending=worst_is_lowest).index
    page = opened(f"fairness?recommender=ease&tradeoff=LIN&divergence=KL&weight=0.437&by=region&of={metric}")
    assert f"the users whose region is {worst} are served worst" in page.text
    expected = users[regions == worst].sort_values(ascending=worst_is_lowest)
    assert page.table("group-users")[metric].tolist() == pytest.approx(expected.tolist(), abs=1e-6)


def test_one_large_group_has_no_gap(base, monkeypatch):
    monkeypatch.setattr("calibcore.stats.groups.SMALL_GROUP", 100)  # the north has 107 users, the south 53
    assert "A gap takes two groups" in opened("fairness?aspect=Gap+by+λ&by=region").text
    assert "no gap to tell" in opened("fairness?by=region").text


def test_fairness_opens_on_a_large_group_and_warns_of_the_cut_only_where_it_matters(base):
    page = opened("fairness?binning=Equal+width&bins=20")
    assert len(page.table("group-users")) >= 10
    assert "flattens" not in page.text
    assert "flattens inconsistency" in page.set("selectbox", "Group users by", "Inconsistency").text
