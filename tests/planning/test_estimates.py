"""Refusing a grid that the machine cannot hold."""

import pytest

import calibcore
from calibcore.engine.launch import assess
from calibcore.experiment.grid import Grid
from calibcore.planning.plan import make_plan
from tests import made_up
from tests.planning.test_machine import put_in_groups


def test_a_containers_memory_limit_counts(films, tmp_path, monkeypatch):
    plan = make_plan(calibcore.Grid.of(made_up.GRID))
    limit = (
        put_in_groups(monkeypatch, tmp_path, "0::/job/step", [("/", "cgroup2", "rw")], {}) / "0/memory.max"
    )
    limit.write_text("max\n")
    assert 5e8 < assess(plan, workers=1).memory < 1e9
    assert "This machine has" not in str(assess(plan, workers=1))
    limit.write_text("500000000\n")
    assert "This machine has 500 MB" in str(assess(plan, workers=1))
    limit.write_text("250000000\n")
    with pytest.raises(calibcore.InputError, match="has 250 MB"):
        assess(plan, workers=1)


def test_a_grid_that_cannot_fit_is_refused_with_the_remedy(films):
    huge = {"algorithm": "svd", "parameters": {"n_factors": 1_000_000}}
    with pytest.raises(calibcore.InputError, match=r"of memory.*fewer"):
        calibcore.run("huge", recommenders=[huge, {**huge, "name": "b"}], min_rating=0, min_item=0)
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(calibcore.InputError, match="EASE handles up to 100 items"),
    ):
        patch.setattr("calibcore.recommenders.algorithms.ease.EASE_MAX_ITEMS", 100)
        calibcore.run("wide", **made_up.GRID)


def test_a_search_is_expected_to_slow_down_more_than_the_greedy_choice(films):
    def growth(tradeoff, **settings):
        usual = Grid.of(made_up.GRID | {"tradeoffs": tradeoff})
        before, after = (assess(make_plan(grid), workers=1) for grid in (usual, usual.changed(**settings)))
        return after.work.reranking / before.work.reranking

    assert growth("SWAP", list_size=20) > growth("LIN", list_size=20)
    assert growth("PREFIX", list_size=20) > growth("SWAP", list_size=20)
    discounted = {"position_weights": "discounted"}
    assert growth("SWAP", **discounted) > growth("LIN", **discounted) == 1
