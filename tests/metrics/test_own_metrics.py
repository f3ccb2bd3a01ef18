"""A user's own metric: on new runs and old ones, and in a process that lacks its function."""

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.metrics import own, registry
from tests import made_up
from tests.ui.result_pages import opened

SOME = {"recommender": "ease", "tradeoff": "LIN", "divergence": "KL", "weight": [0.3, 0.45]}


def forget_own_metrics():
    """Leave this process as a new one is."""
    for name in set(registry.METRICS) - set(registry.BUILT_IN):
        del registry.METRICS[name], registry.METRIC_LABELS[name]
        registry.LOWER_IS_BETTER.discard(name)
    own._definitions.clear()


@pytest.fixture(autouse=True)
def _forgetting():
    yield
    forget_own_metrics()


def test_own_functions_equal_the_built_in_metrics_that_they_spell_out(base):
    def kl(items, classes, target):
        q = 0.99 * classes.mean(axis=0) + 0.01 * target
        return sum(p * np.log2(p / share) for p, share in zip(target, q, strict=True) if p)

    calibcore.add_metric("my_recall", lambda items, test: len(test & set(items)) / len(test))
    calibcore.add_metric("my_arp", lambda items, counts: np.mean([counts[item] for item in items]))
    calibcore.add_metric("my_kl", kl, lower_is_better=True)
    calibcore.add_metric("seen", lambda items, history: any(item in history for item in items))
    names = ["my_recall", "my_arp", "my_kl", "seen", "average_popularity"]
    table = base.table("positions", metrics=names, split=1, **SOME)
    np.testing.assert_allclose(table[names[:3]], table[["recall", "average_popularity", "miscalibration"]])
    assert (table["seen"] == 0).all()


def test_a_run_keeps_the_means_for_a_process_without_the_function(films, cli, tmp_path):
    grid = made_up.GRID | {"recommenders": ["ease"], "splits": 1, "metrics": ["first_id"]}
    with pytest.raises(calibcore.InputError, match=r"no metric first_id here.*calibcore\.add_metric"):
        calibcore.run("mine", **grid)
    calls = []
    calibcore.add_metric(
        "first_id", lambda items: calls.append(1) or int(items[0]), lower_is_better=True, help="An *id*."
    )
    run = calibcore.run("mine", **grid)
    calls.clear()
    stored = run.curves()
    assert not calls
    assert stored["first_id"].nunique() > 1

    calibcore.add_metric("first_id", lambda items: 7)
    assert (run.curves()["first_id"] == 7).all()

    forget_own_metrics()
    run = calibcore.open_run("mine")
    pd.testing.assert_frame_equal(run.curves(), stored)
    assert run.curves(**SOME)["first_id"].isna().tolist() == [False, True]
    assert "first_id" in registry.LOWER_IS_BETTER
    run.report(tmp_path / "report.html")
    assert "First id: An *id*." in (tmp_path / "report.html").read_text()
    code, _, message = cli("export", "mine", "--table", "groups", "--metrics", "first_id")
    assert code and "A run holds no code" in message

    page = opened("curves?x=first_id")
    assert set(page.table("curves")["first_id"]) <= set(stored["first_id"])
    assert "An *id*." in page.text


def test_a_user_without_a_value_is_left_out(base):
    calibcore.add_metric("first_id", lambda items, user: int(items[0]) if int(user) <= 30 else None)
    lists = base.table("lists", **SOME).query("position == 1")
    lists = lists[lists["user"].astype(int) <= 30]
    expected = (
        lists["item"].astype(int).groupby([lists["weight"], lists["split"]]).mean().groupby("weight").mean()
    )
    assert base.curves(metrics="first_id", **SOME)["first_id"].tolist() == pytest.approx(expected.tolist())
    groups = base.table("groups", metrics="first_id", by="region", **SOME)
    assert groups.groupby("weight")["users"].sum().tolist() == [lists["user"].nunique()] * 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda items: 1 / 0, "odd raised ZeroDivisionError for user 1: division by zero"),
        (lambda items: "high", "odd returned 'high' for user 1"),
        (lambda items: np.inf, "odd returned inf for user 1"),
        (lambda items, target: target.sort(), "read-only"),
    ],
)
def test_a_faulty_function_is_named_with_its_user(base, function, message):
    calibcore.add_metric("odd", function)
    with pytest.raises(calibcore.InputError, match=message):
        base.curves(metrics="odd", **SOME)


def test_bad_definitions_are_refused():
    for name in ("ndcg", "gini_index", "weight", "score", "My metric", "a@5", "", None):
        with pytest.raises(calibcore.InputError, match="A metric needs a name"):
            calibcore.add_metric(name, len)
    for function in (3, lambda: 0, lambda items, ratings: 0):
        with pytest.raises(calibcore.InputError, match="must be a function of a list's items"):
            calibcore.add_metric("mine", function)
