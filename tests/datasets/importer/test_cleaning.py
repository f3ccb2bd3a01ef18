import numpy as np
import pandas as pd
import pytest

from calibcore.datasets import library
from calibcore.datasets.filtering import filter_steps
from calibcore.datasets.importer.cleaning import in_id_order
from calibcore.datasets.model import Filters
from calibcore.datasets.source import Source
from calibcore.datasets.unclassed import without_unclassed
from calibcore.errors import InputError
from tests.datasets.samples import triples


@pytest.mark.parametrize(
    "ordered",
    [["-1", "2", "007", "7", "10", "12345678901234567890", "12345678901234567891"], ["10", "2", "NA", "a"]],
)
def test_id_order(ordered):
    assert list(in_id_order(pd.Index(ordered[::-1]))) == ordered


def test_every_dropped_row_is_counted(imported):
    dataset = imported("user,item,rating\na,7,1\na,7,2\n,7,3\nb,7,n/a\nc,unknown,4\nd,007,5\n")
    assert [(step.users, step.items, step.rows) for step in dataset.info.cleaning] == [
        (4, 3, 6),
        (3, 3, 4),
        (3, 3, 3),
    ]
    assert triples(dataset) == [("a", "7", 2), ("c", "unknown", 4), ("d", "007", 5)]
    assert "Items without a class are kept: 1, with 1 rows." in dataset.info.notes
    classed = without_unclassed(dataset)
    assert triples(classed) == [("a", "7", 2), ("d", "007", 5)]
    assert (list(classed.user_ids), classed.info.cleaning[-1].rows) == (["a", "d"], 2)


@pytest.mark.parametrize("feedback", ["ratings", "plays", "clicks"])
def test_duplicates_agree_with_pandas(feedback):
    columns = np.random.default_rng(0).integers(1, 13, (4, 2_000))
    rows = pd.DataFrame(dict(zip(["user", "item", "rating", "time"], columns, strict=True)))
    library.add(Source(rows, pd.DataFrame({"item": range(13), "genre": "a"}), feedback=feedback), "log")
    how = {"ratings": "last", "plays": "sum", "clicks": "size"}[feedback]
    expected = (
        rows.sort_values("time", kind="stable").groupby(["user", "item"]).agg({"rating": how, "time": "max"})
    )
    cleaned = library.load("log").ratings
    assert list(cleaned.rating) == list(expected["rating"])
    assert list(cleaned.time) == list(expected["time"])


@pytest.mark.parametrize(
    ("ratings", "feedback", "total"),
    [
        ("user,item\na,7\na,7\n", "clicks", 2),
        ("1,7,1706695200\n1,7,1706695209\n", "clicks", 2),
        ("user,item,clicked\na,7,1\nb,7,0\n", "clicks", 1),
        ("user,item,Play Count\na,7,2\na,7,3\n", "plays", 5),
        ('user,item,plays\na,7,"1,234,567"\nb,7,3\n', "plays", 1_234_570),
        ("1 7 2\n2 7 3500\n", "plays", 3502),
        ("user,item,rating\na,7,10\nb,7,85\n", "ratings", 95),
    ],
)
def test_the_kind_of_feedback(imported, ratings, feedback, total):
    dataset = imported(ratings)
    assert (dataset.info.feedback, dataset.ratings.rating.sum()) == (feedback, total)


@pytest.mark.parametrize(
    ("profile", "values", "feedback", "expected"),
    [
        (80, [3, 4, 5], "ratings", Filters(4, 30, 3)),
        (80, [6, 8, 10], "ratings", Filters(8, 30, 3)),
        (80, [1, 2, 3], "ratings", Filters(0, 30, 3)),
        (9, [3, 4, 5], "ratings", Filters(4, 5, 3)),
        (80, [1, 5, 9], "plays", Filters(3, 30, 3)),
        (80, [1], "clicks", Filters(0, 5, 3)),
        (3, [1], "clicks", Filters(0, 2, 0)),
    ],
)
def test_default_filters_fit_the_data(profile, values, feedback, expected):
    rows = [(user, item, values[item % len(values)]) for user in range(10) for item in range(profile)]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating"])
    items = pd.DataFrame({"item": range(profile), "genres": [["a", "b"]] * profile})
    assert library.add(Source(ratings, items, feedback=feedback), "data").filters == expected


@pytest.mark.parametrize("stray", [6, 999])
def test_a_stray_rating_is_named_and_changes_neither_the_cut_nor_the_feedback(stray):
    rows = [(user, item, 1 + (user + item) % 5) for user in range(70) for item in range(96)]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating"])
    items = pd.DataFrame({"item": range(96), "genre": "a"})
    ratings.loc[41, "rating"] = stray
    with pytest.raises(
        InputError, match=f"row 42, column “rating”: “{stray}” is above 5, unlike 6,719 other"
    ):
        library.add(Source(ratings, items), "data")
    info = library.add(Source(ratings, items, feedback="ratings"), "data")
    assert (info.feedback, info.filters) == ("ratings", Filters(4, 30, 3))
    assert any(f"“{stray}” is above 5" in note for note in info.notes)


def test_a_test_file_and_a_users_file(imported):
    dataset = imported(
        test="user,item,rating\ncy,7,1\ncy,7,2\nann,gone,3\n", users="User,age\ncy,007\nzed,9\n"
    )
    assert triples(dataset, dataset.test) == [("ann", "gone", 3), ("cy", "7", 2)]
    assert list(dataset.user_ids) == ["ann", "bob", "cy"]
    assert list(dataset.user_attributes["age"]) == ["", "", "007"]
    assert dataset.info.filters == Filters(0, 0, 0)
    assert [step.rows for step in dataset.info.cleaning] == [7, 7, 6]


def test_the_bundled_dataset_has_its_published_size():
    dataset = library.load("ml-small")
    read = dataset.info.cleaning[0]
    *_, kept, core = filter_steps(dataset, dataset.info.filters)
    assert (read.rows, read.users, read.items) == (100_004, 671, 9_066)
    assert (kept.rows, kept.users, kept.items) == (43_151, 413, 2_884)
    assert (core.rows, core.users, core.items) == (42_804, 401, 2_871)
    assert len(dataset.class_names) == 19
