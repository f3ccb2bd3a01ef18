"""Any metric at any cut-off on any users, against plain references and against what a run stores."""

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.analysis.lists import measure_again, user_metrics
from calibcore.analysis.measuring import measure_users
from calibcore.analysis.resampling import halves
from calibcore.analysis.results import Results
from calibcore.analysis.verdict import verdict_of
from calibcore.experiment.configuration import Configuration
from calibcore.metrics.measures import Measure
from calibcore.metrics.names import CONFIGURATION
from calibcore.metrics.registry import METRICS
from calibcore.storage.finding import find_folder
from tests import made_up
from tests.metrics import plain

IN_GRID = Configuration("ease", "LIN", "KL", "0.3")
OFF_GRID = Configuration("svd", "LOG", "HE", "0.45")


def test_a_measure_is_a_metric_with_a_cutoff():
    assert Measure.of(" nDCG @ 5") == Measure("ndcg", 5)
    assert [Measure.of(text).heading(10) for text in ("ndcg@5", "MAP")] == ["nDCG@5", "MAP@10"]
    assert [Measure.of(text).lower_is_better for text in ("mrmc@3", "recall")] == [True, False]
    for text in ("ndcg@", "ndcg@0", "ndcg@-1", "ndcg@2.5", "ndcg@five", "ndcg@5@5", "ndcg@²"):
        with pytest.raises(calibcore.InputError, match="whole number from 1 up, as in ndcg@5"):
            Measure.of(text)
    with pytest.raises(calibcore.InputError, match=r"no metric auc\. Choose from map, "):
        Measure.of("auc@5")


@pytest.mark.parametrize(("configuration", "cutoff"), [(IN_GRID, 1), (IN_GRID, 10), (OFF_GRID, 4)])
def test_half_of_the_users_against_plain_references(base, tmp_path, configuration, cutoff):
    results = Results(find_folder("base"))
    half = halves(results)[1]
    calibcore.split(tmp_path, **made_up.GRID)
    lists = base.table("lists", **configuration._asdict())
    lists = lists[lists["user"].isin(results.user_ids[half]) & (lists["position"] <= cutoff)]
    expected = []
    for split, rows in lists.groupby("split"):
        train = pd.read_csv(tmp_path / f"train-{split}.csv", dtype={"user": str, "item": str})
        test = results.store.frame("histories", split=split).explode("test_items").dropna(subset="test_items")
        ids = results.store.frame("items").set_index("item_key")["id"]
        test = pd.DataFrame(
            {"user": test["user_key"].map(results.user_ids), "item": test["test_items"].map(ids)}
        )
        classes = base.table("classes", split=split).pivot(index="item", columns="class", values="share")
        by_user = {user: items.tolist() for user, items in rows.groupby("user")["item"]}
        expected.append(plain.figures(by_user, train, test, classes.fillna(0)))
    expected = {Measure(name, cutoff): mean for name, mean in pd.DataFrame(expected).mean().items()}

    (measured,) = measure_users(results, [configuration], list(expected), half)
    assert measured.means == pytest.approx(expected)
    assert {one.name for one in expected if one not in measured.per_user} == {"gini", "coverage"}
    for measure, values in measured.per_user.items():
        assert values.index.tolist() == half.tolist()
        assert values.mean() == pytest.approx(expected[measure])


def test_every_cutoff_equals_the_stored_means(films):
    run = calibcore.run("paper", **made_up.GRID | {"recommenders": ["svd"], "weights": [0.5]}, preset="paper")
    results = Results(find_folder("paper"))
    stored = (
        run.table("positions", metrics=list(METRICS))
        .groupby([*CONFIGURATION, "position"])[list(METRICS)]
        .mean()
    )
    configurations = [Configuration(*row) for row in results.configurations().to_numpy()]
    measures = [Measure(name, cutoff) for name in METRICS for cutoff in (1, 3, None)]
    for configuration, measured in zip(
        configurations, measure_users(results, configurations, measures), strict=True
    ):
        expected = {one: stored.loc[(*configuration, one.cutoff or 10), one.name] for one in measures}
        assert measured.means == pytest.approx(expected, abs=1e-6)


def test_what_a_run_holds_is_read_and_what_it_cannot_give_is_refused(base, monkeypatch):
    results = Results(find_folder("base"))
    (nobody,) = measure_users(results, [IN_GRID], [Measure("map"), Measure("gini")], np.array([], int))
    assert np.isnan(list(nobody.means.values())).all()
    monkeypatch.setattr("calibcore.analysis.from_lists.checked_picks", None)
    measures = [Measure.of(text) for text in ("map", "ndcg@10", "hit_rate", "precision@1", "lost_interests")]
    assert list(measure_users(results, [IN_GRID], measures)[0].per_user) == measures
    with pytest.raises(calibcore.InputError, match="have 10 items, so there is no ndcg@20"):
        measure_users(results, [IN_GRID], [Measure("ndcg", 20)])


def test_the_configuration_to_deploy_is_read_although_its_lambda_is_not_in_the_grid(base, monkeypatch):
    deployed = base.deploy().configuration
    assert deployed.weight not in base.grid.weights
    again = measure_again(base._results, deployed.recommender, [deployed.calibration])
    stored = user_metrics(Results(find_folder("base")), deployed)
    pd.testing.assert_frame_equal(stored, again[stored.columns], check_dtype=False)

    monkeypatch.setattr("calibcore.analysis.lists.measure_again", None)
    monkeypatch.setattr("calibcore.analysis.from_lists.checked_picks", None)
    results = Results(find_folder("base"))
    (measured,) = measure_users(results, [deployed], [Measure("map")])
    assert measured.means[Measure("map")] == pytest.approx(base.deploy().means["map"])
    lost = base.deploy().effects.set_index("metric").loc["lost_interests", "after"]
    assert verdict_of(results, base.deploy()).lost_after == pytest.approx(lost)
