"""The main table against one that is worked out from the exported figures of each user."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import calibcore
from calibcore.analysis.resampling import halves
from calibcore.errors import InputError
from tests import made_up

SYSTEMS = [(name, tradeoff) for name in ("popularity", "ease") for tradeoff in ("LIN", "LOG")]


def best_lambda(means, recommender, tradeoff, max_loss=0.05):
    """`means` is indexed by recommender, re-ranker and λ."""
    curve = means.loc[recommender, tradeoff]
    allowed = curve[curve["map"] >= (1 - max_loss) * means.loc[(recommender, "LIN", "0.0"), "map"]]
    return allowed["miscalibration"].idxmin()


def holm(p_values):
    ascending = sorted(p_values)
    steps = np.maximum.accumulate([p * (len(ascending) - rank) for rank, p in enumerate(ascending)])
    return [min(1, steps[ascending.index(p)]) for p in p_values]


def signed_ranks(after, before):
    """The figures are stored as float32, whose noise would part equal differences."""
    return stats.wilcoxon((after - before).round(6))


def halved(run):
    """The figures of the users who choose, and of the others."""
    users = run.table("users").set_index(["recommender", "tradeoff", "weight", "user"]).sort_index()
    choosing = run._results.user_ids[halves(run._results)[0]]
    chooses = users.index.get_level_values("user").isin(choosing)
    assert 0.45 < chooses.mean() < 0.55
    return (users.loc[rows, ["map", "miscalibration"]].astype(float) for rows in (chooses, ~chooses))


@pytest.mark.parametrize(("test", "oracle"), [("t", stats.ttest_rel), ("wilcoxon", signed_ranks)])
def test_lambda_is_chosen_on_some_users_and_reported_and_tested_on_the_others(study, test, oracle):
    rows = study.table(test=test, max_loss=0.1).query("dataset == 'films' and list_size == 5")
    rows = rows.set_index(["recommender", "tradeoff"])
    choosing, checking = halved(study.run(dataset="films", list_size=5))
    chosen = {
        system: best_lambda(choosing.groupby(level=[0, 1, 2]).mean(), *system, 0.1) for system in SYSTEMS
    }
    assert rows.loc[SYSTEMS, "weight"].to_dict() == chosen and set(chosen.values()) - {"0.0"}
    for metric, best in (("map", max), ("miscalibration", min)):
        after = [checking.loc[(*system, weight), metric] for system, weight in chosen.items()]
        before = [checking.loc[(recommender, "LIN", "0.0"), metric] for recommender, _ in chosen]
        p = [
            1 if one.equals(other) else oracle(one, other).pvalue
            for one, other in zip(after, before, strict=True)
        ]
        assert rows.loc[SYSTEMS, metric].tolist() == pytest.approx([one.mean() for one in after])
        assert rows.loc[SYSTEMS, f"{metric}_p"].tolist() == pytest.approx(holm(p))
        assert rows[f"{metric}_best"].equals(rows[metric] == best(rows[metric]))
    assert rows.loc[("ease", "uncalibrated"), "map"] == pytest.approx(
        checking.loc[("ease", "LIN", "0.0"), "map"].mean()
    )
    assert set(rows["users"]) == {len(after[0])}


def test_with_a_validation_set_lambda_is_chosen_there_and_all_users_are_reported(films):
    settings = made_up.STUDY | {"dataset": "films", "list_size": 5, "validation_share": 0.2}
    study = calibcore.study("validated", **settings)
    validation, test = (
        study.run(measured_on=rows).curves().set_index(["recommender", "tradeoff", "weight"]).sort_index()
        for rows in ("validation", "test")
    )
    rows = study.table().set_index(["recommender", "tradeoff"]).loc[SYSTEMS]
    chosen = [(*system, best_lambda(validation, *system)) for system in SYSTEMS]
    assert rows["weight"].tolist() == [weight for *_, weight in chosen]
    assert rows["map"].tolist() == pytest.approx(test.loc[chosen, "map"].tolist())
    assert set(rows["chosen_on"]) == {"validation set"} and not validation["map"].equals(test["map"])


@pytest.mark.parametrize(
    ("baseline", "expected"),
    [
        (
            None,
            [
                "",
                "popularity,uncalibrated",
                "popularity,uncalibrated",
                "",
                "ease,uncalibrated",
                "ease,uncalibrated",
            ],
        ),
        ("lin", ["popularity,LIN,KL", "", "popularity,LIN,KL", "ease,LIN,KL", "", "ease,LIN,KL"]),
        ("ease", ["ease,uncalibrated"] * 3 + [""] + ["ease,uncalibrated"] * 2),
        ("ease, LOG, KL", ["ease,LOG,KL"] * 5 + [""]),
    ],
)
def test_a_baseline_is_of_the_same_recommender_unless_it_names_one(study, baseline, expected):
    rows = study.table(baseline=baseline).head(6)
    assert rows["baseline"].tolist() == expected
    assert rows["map_p"].isna().tolist() == [not one for one in expected]


def test_a_cut_off_is_measured_where_lists_reach_it_and_headings_state_it(study, cli, tmp_path):
    code, printed, _ = cli("export", "paper", "--metrics", "recall@4,recall,gini", "--recommender", "ease")
    rows = pd.read_csv(io.StringIO(printed))
    assert code == 0 and set(rows["recommender"]) == {"ease"} and rows["gini_p"].isna().all()
    assert rows["recall@4"].isna().equals(rows["list_size"] == 3)
    assert (rows["recall@4"] < rows["recall"]).equals(rows["list_size"] == 5)
    study.export("results", tmp_path / "main.tex", metrics=["recall@4", "ndcg"])
    short, long, *_ = (tmp_path / "main.tex").read_text().split(r"\caption")[1:]
    assert ("nDCG@3" in short, "Recall@4" in short, "nDCG@5" in long, "Recall@4" in long) == (
        True,
        False,
        True,
        True,
    )


def test_one_run_has_a_main_table_too(study, cli):
    run = study.run(dataset="films", list_size=3)
    expected = study.table(baseline="LOG").head(6)
    pd.testing.assert_frame_equal(run.table("results", baseline="LOG"), expected)
    printed = cli("export", run.name, "--table", "results", "--baseline", "LOG")[1]
    assert pd.read_csv(io.StringIO(printed))["map"].tolist() == pytest.approx(expected["map"].tolist())
    assert "--baseline is for --table results" in cli("export", run.name, "--baseline", "LOG")[2]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"baseline": "LIN,LOG"}, "The baseline names LOG"),
        ({"baseline": "LIN", "tradeoff": "LOG"}, "leaves out LIN"),
        ({"weight": 0.25}, "0.25 is not one of those"),
        ({"split": 1}, "cannot be narrowed"),
        ({"metrics": "happiness"}, "happiness"),
    ],
)
def test_a_choice_that_makes_no_table_is_refused(study, choice, message):
    with pytest.raises(InputError, match=message):
        study.table(**choice)
