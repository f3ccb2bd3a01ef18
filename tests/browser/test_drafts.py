"""Seeded walks of edits, mistakes and visits to other pages. What is then on screen is what happens."""

import random
from functools import partial

import pytest
from playwright.sync_api import expect

import calibcore
from calibcore.charts.labels import Names, divergence_label
from calibcore.datasets import library
from calibcore.experiment.grid import Grid
from calibcore.experiment.settings import Method
from calibcore.storage.folder import all_folders, new_folder
from calibcore.ui.state.drafts.fields import as_text
from tests import made_up, plain

# Every field in view, by its label: the text in its box, or the labels that are chosen.
ON_SCREEN = """() => Object.fromEntries(
    [...document.querySelectorAll(
        ["stTextInput", "stSelectbox", "stMultiSelect", "stButtonGroup", "stCheckbox"]
            .map((kind) => `[data-testid=${kind}]`).join()
    )]
    .filter((field) => field.checkVisibility() && field.querySelector("[data-testid=stWidgetLabel]"))
    .map((field) => {
        const texts = (selector) => [...field.querySelectorAll(selector)].map((one) => one.innerText.trim());
        const box = field.querySelector("input");
        const value = {
            stButtonGroup: () => texts("button[aria-pressed=true], button[aria-checked=true]"),
            stMultiSelect: () => texts("[data-tag]"),
            stCheckbox: () => String(box.checked),
        }[field.dataset.testid] ?? (() => box.value);
        return [field.querySelector("[data-testid=stWidgetLabel]").textContent.trim(), value()];
    })
)"""
RUN_SECTIONS = ("Filters and splits", "Lists and calibration", "Method", "Hyper-parameters", "What to deploy")


def on_screen(visitor):
    return visitor.page.evaluate(ON_SCREEN)


def walk(rng, pairs, others):
    """Each pair is a mistake and, some steps later, its correction."""
    steps = [step for pair in pairs for step in pair] + others
    rng.shuffle(steps)
    for pair in pairs:
        for at, step in zip(sorted(map(steps.index, pair)), pair, strict=True):
            steps[at] = step
    for step in steps:
        step()


def clear(visitor, label):
    visitor._box("stMultiSelect", label).get_by_role("button", name="Clear all").click()
    visitor.settle()


@pytest.mark.exhaustive
def test_after_a_walk_through_the_form_the_launched_grid_is_what_it_shows(films, visitor, tmp_path):
    train = plain.read(calibcore.split(tmp_path / "splits", dataset="films", splits=1, seed=4)[0])
    for name in ("first", "second"):
        made_up.scores_for(train).assign(split=1).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "wrong.csv").write_text("a,b\nx,y\n")

    def unfold():
        for title in (*RUN_SECTIONS, "Your own model"):
            visitor.expand(title)
        visitor.tab("SVD")

    def visit(title):
        before = on_screen(visitor)
        visitor.go(title)
        visitor.go("Runs")
        visitor.click("New run")
        unfold()
        assert on_screen(visitor) == before

    def type_weights():
        box = visitor._box("stMultiSelect", "Weights λ").get_by_role("combobox")
        box.click()
        for weight in ("0.25", "0.75"):
            box.fill(weight)
            visitor.page.get_by_role("option", name=weight).click()
            visitor.settle()
        visitor.page.keyboard.press("Escape")

    def mistype(label, text):
        visitor.type(label, text)
        expect(visitor.button("Launch")).to_be_disabled()

    visitor.open("runs?view=New+run&dataset=films")
    unfold()
    visitor.upload("Candidates", tmp_path / "first.csv")
    pairs = [
        (partial(mistype, label, wrong), partial(visitor.type, label, right))
        for label, wrong, right in (
            ("List size", 150, 5),
            ("n_factors", "2.5", 20),
            ("Evaluate a sample of users", "half", 50),
        )
    ]
    pairs.append((partial(clear, visitor, "Weights λ"), type_weights))
    pairs.append(
        (
            partial(visitor.upload, "More candidates", tmp_path / "wrong.csv"),
            partial(visitor.upload, "Candidates", tmp_path / "second.csv", nth=1),
        )
    )
    others = [
        partial(visitor.type, "Name", "walked"),
        partial(visitor.choose, "Scores", "scaled"),
        partial(visitor.click, "paper"),
        partial(visitor.click, "MMR"),
        partial(visitor.click, "NMF"),
        partial(visit, "Datasets"),
    ]
    walk(random.Random(3), pairs, others)

    # The last edit is still in its box when Launch is clicked.
    visitor.page.get_by_label("Candidates for each user", exact=True).fill("20")
    shown = on_screen(visitor)
    visitor.button("Launch").dblclick()
    visitor.sees("walked")
    visitor.settle()
    (folder,) = all_folders()
    grid = folder.grid
    launched = dict(grid) | dict(grid.method)
    launched |= {
        "preset": [grid.preset],
        "recommenders": list(Names.of(grid.names[:-2]).labels.values()),
        "divergences": list(map(divergence_label, grid.divergences)),
        "repeats": {"never": "Never: seen items are left out"}[grid.repeats],
    }
    compared = {one.label: launched[name] for name, one in (Grid.declared() | Method.declared()).items()}
    compared = {label: value for label, value in compared.items() if label in shown}
    assert len(compared) >= 30
    for label, value in compared.items():
        if isinstance(shown[label], list):
            assert sorted(shown[label]) == sorted(value), label
        else:
            assert shown[label] == as_text(value), label
    assert (folder.name, grid.preset, grid.method_changes) == ("walked", "paper", {"scores": "scaled"})
    assert (grid.list_size, grid.depth, grid.sample, grid.seed) == (5, 20, 50, 4)
    assert (grid.weights, grid.tradeoffs[-1], "nmf" in grid.names) == (("0.25", "0.75"), "MMR", False)
    assert grid.names[-2:] == ["first", "second"]
    assert (shown["n_factors"], grid.entries[grid.names.index("svd")].parameters) == ("20", {"n_factors": 20})


@pytest.mark.exhaustive
def test_after_a_walk_through_the_import_the_columns_on_screen_are_read(visitor, tmp_path):
    ratings, items = made_up.films(40)
    ratings = ratings.assign(household=ratings["user"] // 2, votes=6 - ratings["rating"])
    ratings.to_csv(tmp_path / "fixed.csv", index=False)
    ratings.assign(votes=["many", *ratings["votes"][1:]]).to_csv(tmp_path / "log.csv", index=False)
    items.to_csv(tmp_path / "items.csv", index=False)

    def visit(title):
        before = on_screen(visitor)
        visitor.go(title)
        visitor.go("Datasets")
        visitor.click("Add a dataset")
        assert on_screen(visitor) == before

    visitor.open("datasets?section=Add+a+dataset")
    visitor.upload("Ratings file", tmp_path / "log.csv")
    visitor.upload("Items file", tmp_path / "items.csv")
    visitor.choose("Rating column", "votes")
    visitor.click("Import")
    visitor.reads("“many”")
    where = partial(visitor.type, "Keep only rows where")
    pairs = [
        (partial(where, "colour = red"), partial(where, "rating != 1")),
        (
            partial(clear, visitor, "Class to calibrate on"),
            partial(visitor.choose, "Class to calibrate on", "country", "stMultiSelect"),
        ),
    ]
    others = [
        partial(visitor.upload, "Ratings file", tmp_path / "fixed.csv"),
        partial(visitor.choose, "User column", "household"),
        partial(visitor.choose, "Time column", "(none)"),
        partial(visitor.type, "Dataset name", "walked"),
        partial(visit, "Runs"),
        partial(visit, "Start"),
    ]
    walk(random.Random(1), pairs, others)

    shown = on_screen(visitor)
    labels = ("User column", "Rating column", "Time column", "Class to calibrate on", "Dataset name")
    assert [shown[label] for label in labels] == ["household", "votes", "(none)", ["country"], "walked"]
    visitor.click("Import")
    expect(visitor.page.get_by_text("walked is ready")).to_be_in_viewport()
    dataset = library.load("walked")
    kept = ratings[ratings["rating"] != 1]
    assert (dataset.class_names, dataset.ratings.time) == (("Brazil", "Japan", "Kenya"), None)
    assert set(dataset.user_ids) == set(kept["household"].astype(str))
    assert (dataset.info.cleaning[0].rows, set(dataset.ratings.rating)) == (len(kept), set(kept["votes"]))
    visitor.click("Add a dataset")
    assert (on_screen(visitor)["Dataset name"], "fixed.csv" in visitor.text()) == ("", False)


@pytest.mark.whole_system
def test_launch_says_why_not_if_the_data_went_or_changed_in_another_tab(films, visitor):
    visitor.open("runs?view=New+run&dataset=films")
    library.remove("films")
    calibcore.add_dataset("films", *made_up.films(seed=1))
    visitor.click("Launch")
    visitor.sees("Nothing was launched")
    library.remove("films")
    visitor.click("Launch")
    visitor.sees("films is not in the workspace")
    assert all_folders() == []

    calibcore.add_dataset("films", *made_up.films(40))
    new_folder("stopped", grid={"dataset": "films"})
    visitor.go("Datasets")
    visitor.choose("Dataset", "films")
    visitor.click("Delete")
    visitor.sees("cannot go on until the same data is added again: stopped")
