import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calibcore
from calibcore.datasets.filtering import kept_rows
from calibcore.datasets.model import Filters, Rows
from calibcore.planning.hand_outs import all_hand_outs
from calibcore.planning.plan import make_plan
from tests import made_up, plain
from tests.plain import ONE_SYSTEM

DATA = {"dataset": "films", "min_rating": 4, "min_user": 10, "min_item": 10, "splits": 1}
ONCE = {"method": {"filtering": "once"}}


def plan_of(**settings):
    return make_plan(calibcore.Grid.of(settings))


def peeled(pairs, least):
    """Take away one pair at a time, while there is one whose user or item has too few."""
    for pair in pairs:
        if any(sum(other[side] == pair[side] for other in pairs) < least[side] for side in (0, 1)):
            return peeled(pairs - {pair}, least)
    return pairs


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=12, max_size=45),
    st.tuples(st.integers(0, 4), st.integers(0, 4)),
)
def test_the_filters_leave_what_peeling_leaves(pairs, least):
    users, items = np.array(sorted(pairs)).T
    keep = kept_rows(Rows(users, items, np.ones(len(pairs)), None), Filters(0, *least))
    assert set(zip(users[keep], items[keep], strict=True)) == peeled(pairs, least)


def test_real_ratings_become_a_10_core_but_not_under_the_papers_preset():
    core, once = (plan_of(min_user=10, min_item=10, preset=preset) for preset in ("standard", "paper"))
    for ids in (core.filtered.rows.user, core.filtered.rows.item):
        assert np.unique(ids, return_counts=True)[1].min() == 10
    assert np.unique(once.filtered.rows.user, return_counts=True)[1].min() < 10
    assert (core.steps[-1].rows, once.steps[-1].rows) == (len(core.filtered.rows), len(once.filtered.rows))


def test_keys_tell_a_core_from_one_pass_wherever_they_differ(films):
    core, once = plan_of(**DATA).keys, plan_of(**DATA, **ONCE).keys
    for kind in ("identity", "split_keys", "candidates_keys", "fit_keys"):
        assert getattr(core, kind) != getattr(once, kind)
    mild = DATA | {"min_rating": 0, "min_item": 2}
    assert plan_of(**mild).keys.split_keys == plan_of(**mild, **ONCE).keys.split_keys


@pytest.mark.parametrize(("handed_out", "asked"), [("once", "k-core"), ("k-core", "once")])
def test_a_run_filters_as_its_hand_out_did(films, tmp_path, handed_out, asked):
    train, test, _ = calibcore.split(tmp_path / "splits", **DATA, method={"filtering": handed_out})
    calibcore.split(tmp_path / "others", **DATA, method={"filtering": asked})
    assert len(all_hand_outs()) == 2
    made_up.scores_for(plain.read(train), per_user=15).assign(split=1).to_csv(
        tmp_path / "mine.csv", index=False
    )
    own = {"candidates": tmp_path / "mine.csv", "hand_out": tmp_path / "splits"}
    run = calibcore.run("mine", **own, **ONE_SYSTEM, method={"filtering": asked})
    assert run.grid.method.filtering == handed_out
    assert len(make_plan(run.grid).split(1).test.index) == len(plain.read(test))


def test_an_empty_core_is_refused_with_a_way_out(films):
    strict = DATA | {"min_user": 18, "min_item": 18}
    with pytest.raises(calibcore.InputError, match=r"leave no rows.*filtering=once"):
        plan_of(**strict)
    assert len(plan_of(**strict, **ONCE).users) > 0
