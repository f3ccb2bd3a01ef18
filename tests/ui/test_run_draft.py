"""The draft of a run, edited through the very fields that its form draws."""

import random
from dataclasses import replace
from typing import Annotated, Literal

import pandas as pd
import pytest
from pydantic import Field

import calibcore
from calibcore.datasets import library
from calibcore.engine.launch import add_run_file, is_run_of
from calibcore.experiment.grid import Grid
from calibcore.experiment.presets import DEFAULT_RECOMMENDERS
from calibcore.experiment.settings import Method
from calibcore.rerankers.registry import RERANKERS
from calibcore.rerankers.reranker import Parameters
from calibcore.storage.finding import find_folder
from calibcore.storage.folder import new_folder
from calibcore.storage.removing import remove_dataset, remove_run, unfinished_runs_on
from calibcore.storage.store import Store
from calibcore.ui import access
from calibcore.ui.state.drafts.files import GivenFile, Upload
from calibcore.ui.state.drafts.run import RunDraft
from calibcore.ui.state.drafts.run_review import RunReview
from tests import made_up, plain


class Form:
    def __init__(self, origin=None, **edits):
        self.draft = RunDraft()
        if origin:
            self.draft.start_from(origin)
        self.review = RunReview(self.draft)
        self.set(**edits)

    def store(self, field, value):
        field.store(value)
        self.review = RunReview(self.draft)

    def set(self, **edits):
        for name, value in edits.items():
            self.store(self.review.fields[name], value)

    def parameter(self, entry, name):
        (fields,) = (fields for (_, owner), fields in self.review.parameters.items() if owner == entry)
        return next(field for field in fields if field.label == name)

    def again(self, setting, name):
        chosen = self.review.fields[setting].value
        self.draft.enter_again(setting, chosen, name, self.review.label_of(setting, name))
        self.review = RunReview(self.draft)

    @property
    def blamed(self):
        return {name for name, field in self.review.fields.items() if field.mistake}

    @property
    def grid(self):
        self.review = RunReview(self.draft)
        assert self.review.mistakes == []
        return self.review.plan.grid

    def entry(self, name):
        return self.grid.entries[self.grid.names.index(name)]


def uploaded(name, table):
    return GivenFile(Upload(name, table.to_csv(index=False).encode()))


def from_toml(text):
    return Form(origin="A TOML file", toml=GivenFile(Upload("grid.toml", text.encode())))


@pytest.fixture(autouse=True)
def at_the_server(monkeypatch):
    monkeypatch.setattr(access, "may_use_paths", lambda: True)


@pytest.fixture
def scores(films, tmp_path):
    trains = calibcore.split(tmp_path / "splits", dataset="films", splits=1)
    return made_up.scores_for(plain.read(trains[0])).assign(split=1)


# What a user may enter for a setting: with the grid's value for it, or with None if it is a mistake.
ENTRIES = {
    "dataset": [("films", "films"), ("others", "others")],
    "preset": [("paper", "paper"), ("standard", "standard")],
    "recommenders": [(["svd", "ease"], ["svd", "ease"]), (["svd"], ["svd"]), ([], None)],
    "tradeoffs": [(["MMR", "LIN"], ("MMR", "LIN")), ([], None)],
    "divergences": [(["JS"], ("JS",)), ([], None)],
    "weights": [([".5", "0.25"], ("0.25", "0.5")), (["VAR"], ("VAR",)), ([], None), (["2"], None)],
    "list_size": [("5", 5), (" 7 ", 7), ("", 10), ("150", None), ("five", None), ("0", None)],
    "test_share": [("0.2", 0.2), ("0.25", 0.25), ("20", None), ("0,2", None)],
    "min_user": [("5", 5), ("0", 0), ("-1", None), ("1000", None)],
    "min_rating": [("2.5", 2.5), ("4,", None), ("nan", None)],
    "seed": [("7", 7), ("1.5", None)],
    "tuning": [("mae", "mae"), ("none", "none")],
    "position_weights": [("discounted", "discounted"), ("uniform", "uniform")],
    "max_loss": [("0.123456789", 0.123456789), ("5", None)],
}


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_and_mistakes_the_plan_has_the_last_value_of_each_field(films, seed):
    calibcore.add_dataset("others", *made_up.films(80, seed=1))
    rng = random.Random(seed)
    form = Form(dataset="films", name="mine")
    form.store(form.parameter("svd", "n_factors"), "20")
    all_fields = set(form.review.fields)
    last = {}
    n_plans = 0
    for _ in range(50):
        wrong = [name for name, (_, value) in last.items() if value is None]
        name = rng.choice(wrong if wrong and rng.random() < 0.7 else list(ENTRIES))
        last[name] = rng.choice(ENTRIES[name])
        form.set(**{name: last[name][0]})

        assert set(form.review.fields) == all_fields
        assert all(form.review.fields[name].value == entered for name, (entered, _) in last.items())
        if any(value is None for _, value in last.values()):
            assert form.review.plan is None
            assert form.review.mistakes
            continue
        n_plans += 1
        grid = form.review.plan.grid
        planned = dict(grid) | {"recommenders": grid.names}
        assert {name: planned[name] for name in last} == {name: value for name, (_, value) in last.items()}
        assert grid.entries[grid.names.index("svd")].parameters == {"n_factors": 20}
        assert (grid.method_changes, form.review.run_name) == ({}, "mine")
    assert n_plans >= 5


def test_every_declared_setting_has_a_field_wherever_it_has_an_effect(films):
    for name, setting in (Grid.declared() | Method.declared()).items():
        form = Form(dataset="films")
        if setting.only_if:
            other, *values = setting.only_if
            choices = form.review.fields[other].choices
            form.set(**{other: next(one for one in choices if one not in values)})
            assert name not in form.review.fields
            form.set(**{other: values[0]})
        assert form.review.fields[name].label == setting.label


def test_each_mistake_stands_beside_its_own_field(films):
    form = Form(dataset="films", test_share="20", list_size="150", seed="x", nmf_init_high="0", weights=[])
    assert form.blamed == {"test_share", "depth", "seed", "nmf_init_high", "weights"}
    assert form.review.fields["test_share"].mistake == "It should be less than 1."
    form.store(form.parameter("svd", "n_factors"), "2.5")
    assert "SVD, n_factors: It takes a whole number above 0, up to a million." in form.review.mistakes


def test_a_choice_that_the_data_or_the_method_rules_out_is_said_at_its_field():
    ratings, items = made_up.films(40)
    calibcore.add_dataset("timeless", ratings.drop(columns="timestamp"), items)
    assert Form(dataset="timeless", split_by="time").blamed == {"split_by"}
    assert Form(preset="paper", calibrate_on="subprofiles").blamed == {"calibrate_on"}
    assert Form(split_by="date", split_date="1800-01-01").blamed == {"split_date"}


def test_the_form_follows_the_preset_until_the_user_has_chosen(films):
    form = Form(dataset="films", preset="paper")
    assert form.grid.names == list(DEFAULT_RECOMMENDERS["paper"])
    assert form.grid.tradeoffs == Grid.of({"preset": "paper"}).tradeoffs
    form.set(preset="standard")
    assert form.grid.tradeoffs == Grid.of({}).tradeoffs
    form.set(recommenders=["als"], tradeoffs=["MMR"], scores="scaled", ties="id")
    form.set(ties="popular", preset="paper")
    assert (form.grid.names, form.grid.tradeoffs) == (["als"], ("MMR",))
    assert form.grid.method_changes == {"scores": "scaled"}


def test_values_and_searches_outlast_changes_of_tuning(films):
    form = Form(dataset="films", recommenders=["svd"])
    form.store(form.parameter("svd", "n_factors"), "20")
    form.set(tuning="mae")
    form.store(form.parameter("svd", "n_epochs"), "3, 4")
    assert (form.entry("svd").parameters["n_factors"], form.entry("svd").search["n_epochs"]) == (20, (3, 4))
    assert "n_factors" not in form.entry("svd").search
    form.set(tuning="none")
    assert (form.entry("svd").parameters, form.entry("svd").search) == ({"n_factors": 20}, None)
    form.set(tuning="precision")
    assert form.entry("svd").search["n_epochs"] == (3, 4)


def test_replacing_or_removing_one_model_keeps_the_other(scores):
    form = Form(dataset="films", recommenders=[])
    for name in ("a.csv", "b.csv"):
        form.store(form.review.more_models[0], uploaded(name, scores))
    form.store(form.review.models[0].file, uploaded("broken.csv", scores.drop(columns="user")))
    assert [bool(model.file.mistake) for model in form.review.models] == [True, False]
    form.store(form.review.models[0].file, uploaded("c.csv", scores))
    assert (form.grid.names, form.grid.splits) == (["c", "b"], 1)
    form.store(form.review.models[0].file, GivenFile())
    form.store(form.review.models[0].details[-1], "Ours")
    assert form.grid.names == ["Ours"]


def test_finished_lists_enter_as_they_are_and_need_the_hand_out_too(scores):
    form = Form(dataset="films", recommenders=["popularity"])
    form.store(form.review.more_models[1], uploaded("theirs.csv", scores.assign(method="Spread")))
    assert (form.entry("theirs").algorithm, form.entry("theirs").lists) == ("lists", (("Spread", ""),))
    assert form.grid.hand_out == "films-seed-0"
    form.store(form.review.models[0].file, uploaded("theirs.csv", scores.drop(columns="split")))
    assert "has no split column" in form.review.refusal


def test_an_upload_outlasts_the_removal_of_a_run(scores):
    form = Form(dataset="films", recommenders=[])
    form.store(form.review.more_models[0], uploaded("a.csv", scores))
    remove_run(new_folder("other", grid={}))
    assert form.grid.names == ["a"]


def test_a_copy_is_the_same_run_even_after_that_was_renamed_or_removed(base):
    folder = find_folder("base")
    form = Form("Copy of base")
    assert is_run_of(folder, form.review.plan)
    folder.rename("other")
    assert form.grid == base.grid
    remove_run(find_folder("other"))
    assert form.grid == base.grid
    assert Form("Copy of base").blamed == {"origin"}


def test_nothing_is_planned_once_the_dataset_is_gone(films):
    form = Form(dataset="films", seed="4")
    remove_dataset("films")
    review = RunReview(form.draft)
    assert (review.plan, review.fields["dataset"].value, review.fields["seed"].value) == (None, "films", "4")
    assert review.mistakes == ["Dataset: films is not in the workspace. Add it, or choose another dataset."]


def test_a_copy_finds_its_data_by_content(base):
    library.remove("films")
    calibcore.add_dataset("films", *made_up.films(seed=1))
    form = Form("Copy of base")
    assert (form.blamed, form.review.fields["dataset"].value) == ({"dataset"}, None)
    calibcore.add_dataset("renamed", *made_up.films(), users=made_up.viewers())
    assert Form("Copy of base").grid == base.grid.changed(dataset="renamed")


def test_copied_filters_stay_with_their_dataset_and_typed_ones_go_along(base):
    form = Form("Copy of base", min_item="1", dataset="ml-small")
    assert tuple(vars(form.grid.filters).values()) == (4, 30, 1)
    form.set(dataset="films")
    assert tuple(vars(form.grid.filters).values()) == (3, 10, 1)


def test_a_copy_takes_a_further_entry_of_a_recommender_and_gives_up_its_sample(films):
    second = {"name": "SVD (2)", "algorithm": "svd", "parameters": {"n_factors": 5}}
    new_folder("twice", grid={"dataset": "films", "recommenders": ["svd", second], "sample": 20})
    form = Form("Copy of twice")
    form.again("recommenders", "svd")
    assert (form.grid.names, form.grid.sample) == (["svd", "SVD (2)", "SVD (3)"], 20)
    assert form.entry("SVD (2)").parameters == {"n_factors": 5}
    form.set(sample="")
    assert form.grid.sample is None


def test_a_copy_says_what_it_leaves_out_and_which_file_is_missing(films, tmp_path):
    entries = ["svd", {"name": "mine", "algorithm": "python"}, {"file": str(tmp_path / "gone.csv")}]
    rerankers = {"tradeoffs": ["LIN", "spread"], "variants": {"spread": {"reranker": "python"}}}
    settings = {"dataset": "films", "recommenders": entries, "divergences": ["KL", "cubic"]}
    new_folder("own", grid=settings | rerankers)
    form = Form("Copy of own")
    assert form.draft.left_out == [
        "The divergence cubic is left out: it is Python code.",
        "The model mine is left out: it is Python code.",
        "The re-ranker spread is left out: it is Python code.",
    ]
    assert form.review.mistakes == [
        f"Recommenders: There is no file {tmp_path / 'gone.csv'}. Deselect gone, and give its file under "
        "“Your own model”."
    ]
    form.set(recommenders=["svd"])
    assert (form.grid.names, form.grid.tradeoffs, form.grid.divergences) == (["svd"], ("LIN",), ("KL",))


def test_settings_with_several_parts_are_typed_as_text_and_copied_whole(films):
    form = Form(dataset="films", calibrate_on="genres=0.7, country=0.3", blocked="3, 4", pinned="5=1")
    assert "country" in form.review.fields["calibrate_on"].choices
    assert not form.blamed
    form.set(divergences=["WTV"])
    assert form.blamed == {"divergences"}  # it cannot weigh several attributes
    form.set(divergences=["KL"])
    grid = form.grid
    assert (grid.calibrate_on, grid.blocked) == ({"genres": 0.7, "country": 0.3}, ("3", "4"))
    assert grid.pinned == {"5": 1}
    with_comma = grid.changed(blocked=["3", "a, b"])
    assert from_toml(with_comma.to_toml()).grid == with_comma


def test_a_table_of_targets_is_uploaded_and_no_shared_server_reads_one_by_path(films, tmp_path, monkeypatch):
    monkeypatch.setattr(access, "may_use_paths", lambda: False)
    targets = pd.DataFrame({"user": [1], "class": ["Drama"], "share": [1.0]})
    grid = Form(dataset="films", targets=uploaded("targets.csv", targets)).grid
    new_folder("aimed", grid=grid)
    remove_run(new_folder("other", grid={}))
    assert pd.read_csv(Form("Copy of aimed").grid.targets).equals(targets)

    targets.to_csv(tmp_path / "private.csv", index=False)
    form = from_toml(grid.changed(targets=tmp_path / "private.csv").to_toml())
    assert form.review.mistakes == [
        "Table of targets: This server reads no paths, so private.csv must be uploaded."
    ]


def test_a_bad_toml_file_leaves_the_choices_as_they_are(films):
    form = from_toml('dataset = "films"\nseed = 3')
    form.set(list_size="5", toml=GivenFile(Upload("bad.toml", b"seed = ")))
    assert (form.blamed, form.review.fields["list_size"].value) == ({"toml"}, "5")


class Dials(Parameters):
    reach: Annotated[int, Field(ge=1, description="How far it looks.")] = 3
    mode: Literal["near", "far"] = "near"
    is_strict: bool = False


@pytest.fixture
def dialled(monkeypatch):
    def unsuited(items, settings):
        return "needs short lists." if settings.list_size > 20 else None

    monkeypatch.setitem(RERANKERS, "DIAL", replace(RERANKERS["MMR"], parameters=Dials(), unsuited=unsuited))


def test_a_reranker_with_other_values_becomes_a_variant_and_outlasts_a_copy(films, dialled):
    form = Form(dataset="films", tradeoffs=["DIAL"])
    assert (form.grid.tradeoffs, form.grid.variants) == (("DIAL",), {})
    form.store(form.parameter("DIAL", "reach"), "0")
    assert form.review.mistakes == ["DIAL, reach: It should be greater than or equal to 1."]
    form.store(form.parameter("DIAL", "reach"), "5")
    form.again("tradeoffs", "DIAL")
    form.store(form.parameter("DIAL (2)", "mode"), "far")
    form.store(form.parameter("DIAL (2)", "is_strict"), True)
    assert {name: one.parameters for name, one in form.grid.variants.items()} == {
        "DIAL (reach 5)": {"reach": 5},
        "DIAL (2)": {"reach": 5, "mode": "far", "is_strict": True},
    }
    copy = from_toml(form.grid.to_toml())
    assert copy.grid == form.grid
    copy.store(copy.parameter("DIAL", "reach"), "6")
    assert copy.grid.tradeoffs == ("DIAL (reach 6)", "DIAL (2)")


def test_an_unsuited_reranker_is_said_at_its_field(films, dialled):
    form = Form(dataset="films", tradeoffs=["LIN", "DIAL"], list_size="30")
    assert form.review.mistakes == ["Re-rankers: DIAL needs short lists."]


def test_the_suggested_name_stays_with_its_run_so_that_a_second_click_starts_no_other(base):
    find_folder("base").rename("films standard")
    form = Form("Copy of films standard")
    assert form.review.run_name == "films standard"
    form.set(seed="1")
    assert form.review.run_name == "films standard 2"


def test_only_unfinished_runs_need_their_dataset(base):
    new_folder("stopped", grid={"dataset": "films"})
    new_folder("elsewhere", grid={})
    assert [folder.name for folder in unfinished_runs_on("films")] == ["stopped"]


def test_a_downloaded_run_keeps_its_name_and_date(films, tmp_path, monkeypatch):
    run = calibcore.run("My Run (final)", **made_up.GRID | plain.ONE_SYSTEM)
    (tmp_path / "my-run-final.duckdb").write_bytes(run.file.read_bytes())
    remove_run(find_folder(run.name))
    meta = Store.meta
    monkeypatch.setattr(Store, "meta", lambda store: meta(store) | {"created": 1e9})
    add_run_file(tmp_path / "my-run-final.duckdb")
    assert find_folder("My Run (final)").manifest.created == 1e9
