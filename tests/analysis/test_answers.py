"""The configuration to deploy, comparisons, and one user's view."""

import numpy as np
import pytest
from scipy import stats

import calibcore
from calibcore.analysis import comparison
from calibcore.analysis.resampling import halves
from calibcore.experiment.configuration import Configuration
from tests import made_up
from tests.calibrator.test_calibrator import EASE, by_user, narrowed


def test_the_choice_is_made_on_one_half_and_reported_on_the_other(base):
    chosen = base.deploy("ndcg", max_loss=0.03, recommender="ease", divergence="CHI")
    assert (chosen.basis, chosen.configuration[0], chosen.configuration[2]) == (
        "confidence bound",
        "ease",
        "CHI",
    )
    assert chosen.configuration.weight not in base.grid.weights  # refined
    check = calibcore.run("check", **made_up.GRID | {"weights": [0, chosen.configuration.weight]})
    before, after = (
        check.table("users", **one._asdict()).groupby("user")["ndcg"].mean()
        for one in (chosen.reference, chosen.configuration)
    )
    choosing, checking = (base._results.user_ids[half] for half in halves(base._results))
    assert sorted([*choosing, *checking]) == sorted(before.index)
    assert chosen.effects.set_index("metric").loc["ndcg", ["before", "after"]].tolist() == pytest.approx(
        [before[checking].mean(), after[checking].mean()]
    )
    assert stats.ttest_1samp((after - 0.97 * before)[choosing], 0, alternative="greater").pvalue < 0.05
    assert chosen.means["mrmc"] == pytest.approx(
        check.curves(**chosen.configuration._asdict())["mrmc"].item()
    )


def test_the_mirrored_constraint_and_one_that_cannot_be_met(base, cli, tmp_path):
    effects = base.deploy(min_gain=0.2).effects.set_index("metric")
    assert effects.loc["mrmc", "after"] < 0.82 * effects.loc["mrmc", "before"]
    code, _, message = cli("deploy", "base", "--min-gain", 0.99, "--output", tmp_path / "none.json")
    assert (code, "Ask for less" in message, (tmp_path / "none.json").exists()) == (2, True, False)


def test_with_few_users_the_plain_rule_applies_and_says_so(films):
    run = calibcore.run("few", sample=25, goal="feed", keep_first_slot=False, **made_up.GRID)
    curves, chosen = run.curves(), run.deploy()
    allowed = curves[curves["map"] >= 0.95 * run.table("baselines")["map"].max()]
    assert (chosen.basis, chosen.means["mrmc"]) == ("too few users", pytest.approx(allowed["mrmc"].min()))
    for table in ("ranking", "curves", "users", "lists", "profiles"):
        assert (run.table(table)["sample"] == 25).all()
    assert run.table("users")["user"].nunique() == 25


def test_comparisons_are_paired_and_refuse_runs_that_differ(base):
    other = ("svd", "LIN", "KL", "0.3")
    wider = calibcore.run("wider", **made_up.GRID | {"weights": [0.3, 0.5]})
    table = calibcore.compare((base, EASE), (wider, other)).set_index("metric")
    first, second = (
        base.table("users", **narrowed(one)).groupby("user")["map"].mean().astype(float)
        for one in (EASE, other)
    )
    assert table.loc["map", "p"] == pytest.approx(stats.ttest_rel(second, first).pvalue, rel=1e-3)
    assert table.loc["map", "hurt"] == (second < first - 1e-6).mean()
    (overlap,) = comparison.overlaps([(base._results, Configuration(*one)) for one in (EASE, other)])
    lists = [by_user(base.table("lists", split=1, **narrowed(one))) for one in (EASE, other)]
    assert overlap.to_dict() == {
        user: len(set(items) & set(lists[1][user])) / 10 for user, items in lists[0].items()
    }
    with pytest.raises(calibcore.InputError, match="different splits"):
        calibcore.compare((base, EASE), (calibcore.run("seed", **made_up.GRID | {"seed": 5}), EASE))


def test_a_users_view_explains_each_position_at_any_weight(base):
    view = base.user("3", ("ease", "LIN", "KL", 0.437))
    assert (
        view.before["item"].tolist()
        == base.table("candidates", user="3", recommender="ease", split=1)["item"].head(10).tolist()
    )
    reasons = view.reasons
    assert reasons["title"].tolist() == view.after["title"].tolist() != view.before["title"].tolist()
    np.testing.assert_allclose(
        reasons["margin"], 0.563 * reasons["relevance_gain"] + 0.437 * reasons["calibration_gain"], atol=1e-9
    )
    assert (reasons["margin"] >= 0).all()
    assert view.genres[["target", "before", "after"]].sum().tolist() == pytest.approx([1, 1, 1])
    assert view.after["hit"].mean() == pytest.approx(
        view.metrics.loc["after", "recall"] * (view.history["part"] == "test").sum() / 10
    )
