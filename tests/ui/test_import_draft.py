"""The draft of an import, edited through the very fields that its form draws."""

import random

import pandas as pd
import pytest

from calibcore.datasets import library
from calibcore.ui import access
from calibcore.ui.state.drafts.files import GivenFile
from calibcore.ui.state.drafts.import_review import ImportReview
from calibcore.ui.state.drafts.importing import ImportDraft
from tests import made_up
from tests.ui.test_run_draft import uploaded

RATINGS, ITEMS = made_up.films(30, 40, sizes=(8, 15))
RATINGS = RATINGS.assign(household=RATINGS["user"] // 2, votes=6 - RATINGS["rating"])
ITEMS = ITEMS.assign(studio=["Ost", "West"] * 20)


def edited(draft, **edits):
    for name, value in edits.items():
        ImportReview(draft).fields[name].store(value)
    return ImportReview(draft)


def columns_read(info):
    """As the import itself reports them."""
    taken = " ".join(note.partition(" Not used")[0] for note in info.notes if " from “" in note)
    return taken.replace("“", "").replace("”", "")


def columns_shown(review):
    shown = {name.removesuffix("_column"): field.value for name, field in review.fields.items()}

    def listed(**roles):
        return ", ".join(f"{role} from {column}" for role, column in roles.items() if column)

    of_ratings = listed(user=shown["user"], item=shown["item"], rating=shown["rating"], time=shown["time"])
    of_items = listed(item=shown["item_key"], title=shown["title"], classes=", ".join(shown["class_columns"]))
    return f"{review.tables.ratings.name}: {of_ratings}. {review.tables.items.name}: {of_items}."


ENTRIES = {
    "ratings": [
        uploaded("all.csv", RATINGS),
        uploaded("reversed.csv", RATINGS.iloc[:, ::-1]),
        uploaded("fewer.csv", RATINGS.drop(columns=["household", "votes"])),
        uploaded("empty.csv", pd.DataFrame()),
    ],
    "items": [
        uploaded("items.csv", ITEMS),
        uploaded("no-genres.csv", ITEMS.drop(columns="genres")),
        uploaded("two.csv", ITEMS[["item", "title", "country"]]),
    ],
    "user_column": ["user", "household", "item"],
    "rating_column": ["rating", "votes", ""],
    "time_column": ["timestamp", ""],
    "title_column": ["title", "country", ""],
    "class_columns": [["country"], ["genres"], ["country", "studio"], []],
    "where": ["", "rating != 1", "nothing = 1"],
}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (1, 2))])
@pytest.mark.whole_system
def test_after_any_edits_and_files_the_columns_that_are_shown_are_those_that_are_read(seed):
    rng = random.Random(seed)
    draft = ImportDraft()
    last = {"ratings": ENTRIES["ratings"][0], "items": ENTRIES["items"][0]}
    review = edited(draft, **last)
    n_imports = 0
    for _ in range(50):
        wrong = [name for name, field in review.fields.items() if field.mistake and name in ENTRIES]
        if review.unreadable:
            wrong = ["ratings"]
        elif review.fields["item_column"].mistake:
            wrong = ["user_column"]
        name = rng.choice(wrong if wrong and rng.random() < 0.7 else list(ENTRIES))
        last[name] = rng.choice(ENTRIES[name])
        review = edited(draft, **{name: last[name]})
        assert {name: review.fields[name].value for name in last} == last
        assert (review.source is None) == bool(review.mistakes)
        if review.source:
            info = library.add(review.source, "walked")
            n_imports += 1
            assert columns_read(info) == columns_shown(review)
            library.remove("walked")
    assert n_imports >= 5


def test_choices_outlast_a_refusal_and_the_corrected_file():
    draft = ImportDraft()
    spoilt = RATINGS.astype({"votes": object})
    spoilt.loc[3, "votes"] = "many"
    files = {"ratings": uploaded("log.csv", spoilt), "items": uploaded("items.csv", ITEMS)}
    review = edited(draft, **files, rating_column="votes", class_columns=["country"], name="mine")
    assert draft.add(review.source, review.name) is None
    assert "many" in draft.refusal_of(review.source, review.name).message

    review = edited(draft, ratings=uploaded("fixed.csv", RATINGS.rename(columns={"votes": "Votes "})))
    assert draft.refusal_of(review.source, review.name) is None
    draft.add(review.source, review.name)
    dataset = library.load("mine")
    assert dataset.class_names == ("Brazil", "Japan", "Kenya")
    assert dataset.ratings.rating.sum() == RATINGS["votes"].sum()


def test_a_chosen_column_that_the_new_file_lacks_is_said_and_not_replaced():
    draft = ImportDraft()
    edited(draft, ratings=ENTRIES["ratings"][0], items=ENTRIES["items"][0], rating_column="votes")
    review = edited(draft, ratings=ENTRIES["ratings"][2])
    assert review.mistakes == ["Rating column: fewer.csv has no column “votes”. Choose another."]


def test_no_class_column_is_not_taken_for_the_usual_one():
    review = edited(ImportDraft(), ratings=ENTRIES["ratings"][0], items=ENTRIES["items"][0], class_columns=[])
    assert review.mistakes == ["Class to calibrate on: Choose a column."]


def test_a_mistyped_path_of_the_test_file_stops_the_import(tmp_path, monkeypatch):
    monkeypatch.setattr(access, "may_use_paths", lambda: True)
    files = {"ratings": ENTRIES["ratings"][0], "items": ENTRIES["items"][0]}
    review = edited(ImportDraft(), **files, test=GivenFile(typed=str(tmp_path / "tset.csv")))
    assert review.source is None
    assert review.fields["test"].mistake.startswith("There is no file")
