"""Refusing a grid that the machine cannot hold."""

import numpy as np
import pandas as pd
import pytest

import calibcore
from benchmarks import shapes
from calibcore.engine.launch import assess
from calibcore.experiment.grid import Grid
from calibcore.planning.estimates import estimate
from calibcore.planning.memory import count_classes
from calibcore.planning.plan import make_plan
from tests import made_up
from tests.planning.test_machine import put_in_groups


@pytest.fixture
def in_processes(monkeypatch):
    """Otherwise the estimate depends on whether kernels are compiled yet."""
    monkeypatch.setattr("calibcore.planning.estimates.suits_threads", lambda *_: False)


def test_a_containers_memory_limit_counts(films, tmp_path, monkeypatch, in_processes):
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


def expected_memory(workers=2, **settings):
    unfiltered = {"min_rating": 0, "min_user": 0, "min_item": 0, "recommenders": ["popularity"], "splits": 2}
    return estimate(make_plan(Grid.of(unfiltered | settings)), workers).memory


@pytest.fixture
def wide(in_processes):
    """40 users and 4,000 items, with 2,000 classes in use."""
    item = np.arange(4100)
    ratings = pd.DataFrame({"user": item[:4000] % 40, "item": item[:4000], "rating": item[:4000] % 5 + 1})
    classes = np.where(item < 4000, item % 2000, item)
    items = pd.DataFrame({"item": item, "genres": [f"class {one}" for one in classes]})
    return calibcore.add_dataset("wide", ratings, items.assign(maker=[f"maker {one % 7}" for one in item]))


def test_the_classes_of_rated_items_are_counted_in_every_attribute(wide):
    def counted(attributes):
        grid = {"dataset": wide, "min_rating": 0, "min_user": 0, "min_item": 0, "calibrate_on": attributes}
        return count_classes(make_plan(Grid.of(grid)))

    assert counted("genres") == 2000
    assert counted("genres=0.5,maker=0.3,popularity=0.2") == 2000 + 7 + 3
    assert counted("genres=0,maker=1") == 7


def test_a_table_of_candidates_by_classes_counts_in_each_busy_worker(wide):
    def more_than_lin(**settings):
        mmr, lin = (
            expected_memory(dataset=wide, depth=4000, tradeoffs=one, **settings) for one in ("MMR", "LIN")
        )
        return (mmr - lin) / (8 * 4000 * 2000)

    assert 1 <= more_than_lin(workers=1) <= 2
    assert more_than_lin(workers=2) == pytest.approx(2 * more_than_lin(workers=1), rel=0.01)
    assert more_than_lin(workers=8) == pytest.approx(more_than_lin(workers=2))  # there are only two blocks


def test_tuning_counts_its_largest_setting_in_every_worker(wide):
    svd = {"algorithm": "svd", "search": {"n_factors": [10, 10_000]}}
    tuned = expected_memory(3, dataset=wide, recommenders=[svd], tuning="mae", splits=1)
    assert tuned - expected_memory(3, dataset=wide, recommenders=["svd"], splits=1) > 3 * 8 * 10_000 * 4000


@pytest.mark.processes
@pytest.mark.exhaustive
@pytest.mark.parametrize("case", ["… with score weights", "… with MMR and XQUAD"])
def test_the_estimate_is_within_twice_the_measured_peak(case):
    calibcore.add_dataset("wide", *shapes.made_up(shapes.DATA["wide"]))
    estimated, usage = shapes.estimated_and_measured(shapes.CASES[case])
    assert usage.memory / 2 < estimated < usage.memory * 2
