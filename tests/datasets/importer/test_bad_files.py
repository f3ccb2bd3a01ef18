"""What is wrong or ambiguous is refused, with its place and a remedy, and leaves nothing behind."""

import gzip

import pytest

from calibcore.datasets import library
from calibcore.datasets.importer import cleaning
from calibcore.errors import InputError
from calibcore.io import files, json_tables, opening, tables
from tests.datasets.importer.test_untidy_files import SAVED
from tests.datasets.samples import ITEMS, RATINGS, triples, zipped

HEAD = "user,item,rating,time\n"


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        ("", "holds no table"),
        (HEAD, "no rows of data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        ("Title\n\n" + HEAD + "a,7,4,1\n\nb,7,good,1\n", "ratings.csv, line 6, column “rating”: “good”"),
        (HEAD + '"a\nb",7,4,1\nb,7,inf,1\n', "line 4, column “rating”: “inf” is not a finite"),
        (HEAD + "a,7,4,1\nb,7,4,5,1\n", "line 3, column 5: the row has 5 cells"),
        (HEAD + 'a,7,4,1\n"b,7,4,1\nc,7,4,1\n', "line 3: a quote is not closed"),
        (HEAD + 'a,7,4,1\n"b,7,4,1\n"c,7,4,1\n', "line 3: a quote is not closed"),
        (HEAD + "a,7,4,01/02/2024\n", "line 2, column “time”.*--date-order"),
        (HEAD + "a,7,4,13/02/2024\nb,7,4,02/13/2024\n", "line 3.*another order"),
        (HEAD + "a,7,4,18:30\n", "is not a date"),
        (HEAD + "a,1.23457E+19,4,1\n", "line 2, column “item”.*rounded"),
        ("user;item;plays\na;7;1.234\nb;7;5\n", "line 2, column “plays”.*--decimal"),
        ("user,item,plays\na,7,-1\n", "no row is left at the step “Counts above 0”"),
        ("user,item,rating\n{},7,4\n".format("Жизнь").encode("cp1251"), "not text"),
        ("a,7,0.4\nb,7,37.5\n", "ratings, or amounts such as hours.*--feedback"),
        ("user,item,value\n" + "a,7,1\n" * 9 + "a,7,6\n", "ratings, or amounts"),
        ("a 7 007 NA\nb 7\nc NA 7\n", "a line holds many items"),
        ("".join(f"{row},a,7,4\n" for row in range(12)), "a row number is no user"),
        ('user,item\na,"7 007 NA"\nb,7\n', "“7 007 NA” holds a list.*--item-separator"),
        ("who,item,rating\na,7,4\n", "--user-column.*who, item, rating"),
        ("user,item,grade\na,7,4\n", "--rating-column.*--feedback clicks"),
        ("user,item,rating,rating\na,7,4,5\n", "could be in “rating” or"),
        ("user,item,rating\na,8,4\n", r"none of its items \(8"),
    ],
)
def test_bad_ratings(imported, ratings, message):
    with pytest.raises(InputError, match=message):
        imported(ratings)
    assert len(library.installed()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": None}, "--items"),
        ({"items": "item,colour,brand\n7,red,b\n"}, "--class-column"),
        ({"items": "item,genres\n7,\n"}, "no item has a class"),
        ({"items": "item,a,b,c\n7,1,0,2\n", "class_columns": ("a", "b", "c")}, "line 2, column “c”"),
        (
            {"items": 'item,genres\n7,"a,b"\n8,"a,c"\n9,"a|b,c"\n'},
            "3 cells hold “,”, and 1 hold “|”.*--separator",
        ),
        ({"items": "item,genres\n7,\"[{'id': 1, 'a': 'x', 'b': 'y'}]\"\n"}, "which field"),
        ({"where": "rating > 3"}, "Write a condition like"),
        ({"where": "event = purchase"}, "No table has a column “event”"),
        ({"where": "user = cy"}, "no row has user = cy.*ann, bob"),
        ({"sheet": "second"}, "no sheet or file “second”"),
        ({"test": [1, 2]}, "as a DataFrame or a path, not as list"),
        ({"rating_column": "stars"}, "no column “stars”"),
        ({"user_column": "1", "item_column": "user"}, "two roles"),
        ({"feedback": "stars"}, "one of: ratings, plays, clicks"),
        ({"users": "user,age\nann,1\nann,2\n"}, "line 3.*listed before"),
    ],
)
def test_bad_choices(imported, options, message):
    with pytest.raises(InputError, match=message):
        imported(**options)


def test_options_settle_what_is_ambiguous(imported):
    plays = "user;item;plays;day\na;7;1.234;01/02/1970\n"
    rows = imported(plays, decimal="comma", date_order="day-first", time_column="day").ratings
    assert (rows.rating[0], rows.time[0]) == (1234, 31 * 86_400)
    assert imported(plays, decimal="point").ratings.rating[0] == 1.234
    swapped = imported("what,who,grade\n7,a,4\n", user_column="who", item_column="1", rating_column="Grade")
    assert "ratings.csv: the row that starts with “what” was taken as the header." in swapped.info.notes
    assert triples(swapped) == [("a", "7", 4)]
    assert triples(imported("ann,NA\n", header=False, items="NA,Drama\n")) == [("ann", "NA", 1)]


@pytest.mark.parametrize(
    "name", ["packed.csv.gz", "packed.csv.xz", "packed.tar.gz", "packed.zip", "typed.parquet", "book.xlsx"]
)
def test_a_file_that_was_cut_short(imported, write, name):
    with pytest.raises(InputError, match=f"{name} cannot be"):
        imported(write(name, SAVED[name](RATINGS)[:-30]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            '{"user": 1, "item": 7}\n\n{"user": 2, "item"\n',
            "a.jsonl, line 3: this is no JSON record",
        ),
        (
            "a.jsonl",
            '{"user": 1, "item": 7, "rating": 4}\n{"user": 1, "item": 7, "rating": "x"}\n',
            "line 2, column “rating”",
        ),
        ("a.json", '[\n{"user": 1, "item": 7},\n{"user": 2', "a.json, line 3: this is not JSON"),
        ("a.json", "42", "holds no table"),
        ("a.json", "", "no rows of data"),
    ],
)
def test_bad_json(imported, write, name, content, message):
    with pytest.raises(InputError, match=message):
        imported(write(name, content))


def test_an_archive_with_two_candidates_for_the_ratings(imported, write):
    with pytest.raises(InputError, match=r"not clear which table.*a\.csv.*b\.csv"):
        imported(write("two.zip", zipped({"a.csv": RATINGS, "b.csv": RATINGS, "c.csv": ITEMS})), None)


@pytest.mark.parametrize(
    ("module", "limit", "value", "name"),
    [
        (files, "MAX_BYTES", 1_000, "a.csv"),
        (files, "MAX_BYTES", 1_000, "packed.zip"),
        (files, "MAX_BYTES", 1_000, "packed.csv.gz"),
        (files, "MAX_BYTES", 1_000, "packed.tar.gz"),
        (json_tables, "MAX_DOCUMENT_BYTES", 1_000, "records.json"),
        (tables, "MAX_ROWS", 50, "lines.jsonl"),
        (opening, "MAX_WORKBOOK_BYTES", 10_000, "book.xlsx"),
        (tables, "MAX_ROWS", 50, "a.csv"),
        (tables, "MAX_ROWS", 50, "typed.parquet"),
        (cleaning, "MAX_CLASSES", 3, "a.csv"),
    ],
)
def test_limits(imported, write, monkeypatch, module, limit, value, name):
    long = RATINGS + RATINGS.split("\n", 1)[1] * 20
    assert len(gzip.compress(long.encode())) < 1_000
    path = write(name, SAVED.get(name, str)(long))
    library.installed()  # the bundled dataset is read under the real limits
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match="limit"):
        imported(path)


def test_a_thousand_classes(imported):
    items = "item,brand\n" + "".join(f"{item},brand {item}\n" for item in range(1_000))
    assert len(imported(items=items).class_names) == 1_000
