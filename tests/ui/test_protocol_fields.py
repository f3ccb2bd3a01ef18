"""The form's fields for splits and filters, and the work that a click costs."""

import pytest

import calibcore
from calibcore.datasets.splitting import Filtered
from tests import made_up, plain
from tests.ui.test_run_draft import Form, uploaded


def give_candidates(form, train):
    scores = made_up.scores_for(plain.read(train)).assign(split=1)
    form.store(form.review.more_models[0], uploaded("mine.csv", scores))


def test_the_fields_follow_the_way_of_splitting(films):
    form = Form(dataset="films", split_by="k-fold")
    assert (form.review.fields["splits"].value, form.grid.splits) == ("5", 5)
    assert "test_share" not in form.review.fields
    form.set(splits="1")
    assert form.blamed == {"splits"}
    form.set(split_by="leave-one-out", measured_on="validation")
    assert "splits" not in form.review.fields
    assert form.blamed == {"validation_share"}
    form.set(validation_share="0.1")
    assert form.grid.extent.endswith("on the validation rows of 1 split")


def test_the_preset_decides_between_a_core_and_one_pass(films):
    form = Form(dataset="films", min_user="10", min_item="10")
    core = form.review.plan.filtered.rows
    form.set(preset="paper")
    assert len(form.review.plan.filtered.rows) > len(core)
    form.set(filtering="k-core")
    assert len(form.review.plan.filtered.rows) == len(core)


def test_beside_an_own_test_set_a_validation_set_needs_a_hand_out(tmp_path):
    ratings, items = made_up.films()
    calibcore.add_dataset("given", ratings[ratings.index % 4 > 0], items, ratings.iloc[::4])
    form = Form(dataset="given")
    assert "split_by" not in form.review.fields
    form.set(validation_share="0.2", split_by="k-fold")
    assert form.blamed == {"split_by"}
    form.set(split_by="time", measured_on="validation")
    give_candidates(form, calibcore.split(tmp_path / "splits", form.grid, name="carved")[0])
    assert (form.grid.hand_out, form.grid.split_by, form.grid.measured_on) == ("carved", "time", "validation")
    assert form.review.fields["validation_share"].is_locked


@pytest.fixture
def splits_made(monkeypatch):
    made = []
    split = Filtered.split
    monkeypatch.setattr(Filtered, "split", lambda *given: made.append(given) or split(*given))
    return made


def test_a_click_splits_the_data_again_only_if_it_changes_the_split(films, splits_made):
    form = Form(dataset="films", seed="81", at_least="Drama=2", tradeoffs=["LIN", "SPAD"])
    assert splits_made
    splits_made.clear()
    form.set(name="mine", weights=["0.5"], list_size="8", depth="50", recommenders=["bpr"], at_least="Noir=1")
    assert "Noir" in form.review.mistakes[0]
    form.set(at_least="Horror=1")
    assert (form.grid.at_least, splits_made) == ({"Horror": 1}, [])
    form.set(seed="82")
    assert len(splits_made) == 1


def test_candidates_are_not_checked_again_at_every_click(films, tmp_path, splits_made):
    form = Form(dataset="films")
    give_candidates(form, calibcore.split(tmp_path / "splits", dataset="films", splits=1, seed=83)[0])
    splits_made.clear()
    form.set(weights=["0.5"], list_size="8", tradeoffs=["MMR"])
    assert ("mine" in form.grid.names, splits_made) == (True, [])
