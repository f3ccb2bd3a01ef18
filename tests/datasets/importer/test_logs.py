"""Logs as other systems write them: amounts, events, lists, many files, and ids that do not match."""

import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore.datasets import library
from calibcore.errors import InputError
from tests import made_up
from tests.datasets.importer.test_untidy_files import workbook
from tests.datasets.samples import classes_of, tarred, triples, zipped

RATINGS, ITEMS = made_up.films(12, 30, sizes=(4, 9))
RATINGS["day"] = np.where(RATINGS.index % 3, "2024-01-31", "2024-02-01")


@pytest.fixture
def clean(imported):
    return imported(RATINGS, ITEMS).info.fingerprint


def notes_of(dataset):
    return " ".join(dataset.info.notes)


def spark(folder):
    for number, part in enumerate((RATINGS[:0], RATINGS[:30], RATINGS[30:].astype({"rating": int}))):
        part.to_parquet(folder / f"part-0000{number}-{['aefb', '93c1', 'd2'][number]}-c000.snappy.parquet")
    (folder / "_SUCCESS").touch()
    (folder / ".part-00000.crc").write_bytes(b"\0")


def daily(folder):
    for (day, part), columns in zip(
        RATINGS.groupby("day"), (slice(None), slice(None, None, -1)), strict=True
    ):
        part.iloc[:, columns].to_csv(folder / f"events_{day}.csv.gz", index=False)
    (folder / "events_2024-02-02.csv.gz").touch()
    (folder / "README.txt").write_text("Made, every, night")


LAYOUTS = {
    "spark": spark,
    "daily": daily,
    "partitioned": lambda folder: RATINGS.to_parquet(folder, partition_cols=["day", "user"]),
    "hadoop": lambda folder: [
        part.drop(columns="day").to_csv(folder / f"part-0000{number}", index=False, header=False)
        for number, part in RATINGS.groupby(RATINGS.index % 2)
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_of_parts_is_one_table(imported, clean, tmp_path, write, layout):
    (folder := tmp_path / "log").mkdir()
    LAYOUTS[layout](folder)
    files = {
        str(path.relative_to(tmp_path)): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
    for given in (folder, write("log.zip", zipped(files))):
        assert imported(given, ITEMS).info.fingerprint == clean


def test_parts_that_do_not_belong_together_are_not_joined(imported, write):
    text = RATINGS.to_csv(index=False)
    for files, message in (
        (
            {"train-1.csv": text, "test-1.csv": text},
            r"not clear which table.*test-1\.csv; train-1\.csv.*--sheet",
        ),
        ({"ratings.csv": text, "samples/ratings.csv": text}, "not clear which table"),
        (
            {"day-1.csv": text, "day-2.csv": text.replace("rating", "stars")},
            r"day-2\.csv in log\.tgz has the columns",
        ),
        (
            {"day-1.csv": text, "day-2.csv": text.replace(",4.0,", ",good,", 1)},
            r"day-2\.csv in log\.tgz, line \d+",
        ),
        ({"part-0.csv": text, "_delta_log/0.json": "{}"}, "Delta table"),
    ):
        with pytest.raises(InputError, match=message):
            imported(write("log.tgz", tarred(files)), ITEMS)


def test_a_sheet_is_chosen_where_several_fit(imported, clean, write):
    book = write("book.xlsx", workbook(Old=RATINGS[:20], New=RATINGS, Films=ITEMS, Draft=ITEMS[:3]))
    with pytest.raises(InputError, match=r"Old; New\. Choose one \(--sheet\)"):
        imported(book, None)
    with pytest.raises(InputError, match=r"Films; Draft\. Choose one \(--items-sheet\)"):
        imported(book, None, sheet="new")
    assert imported(book, None, sheet="new", items_sheet="Films").info.fingerprint == clean


def test_json_lines_keep_long_ids_and_survive_a_change_of_type(imported, write, monkeypatch):
    monkeypatch.setattr("calibcore.io.json_tables.SAMPLE_ROWS", 2)
    monkeypatch.setattr("calibcore.io.files.BLOCK_SIZE", 60)
    users = ["9007199254740993", "2", "null", '"x"', "12345678901234567890123"]
    lines = "".join(
        f'{{"user": {user}, "item": 7, "rating": {4 + at / 4:g}}}\n' for at, user in enumerate(users)
    )
    assert triples(imported(write("log.jsonl", lines))) == [
        ("12345678901234567890123", "7", 5),
        ("2", "7", 4.25),
        ("9007199254740993", "7", 4),
        ("x", "7", 4.75),
    ]


@pytest.mark.parametrize("kind", ["frame", "csv", "parquet", "json", "records", "spaces"])
def test_a_list_of_items_for_each_user(imported, write, kind):
    lists = RATINGS.groupby("user", as_index=False)[["item", "rating"]].agg(list)
    records = RATINGS.groupby("user")[["item", "rating"]].apply(lambda rows: rows.to_dict("records"))
    given, options = {
        "frame": (lists, {}),
        "csv": (lists.to_csv(index=False), {}),
        "parquet": (write("lists.parquet", lists.to_parquet()), {}),
        "json": (write("lists.jsonl", lists.to_json(orient="records", lines=True)), {}),
        "records": (records.to_frame("items"), {}),
        "spaces": (
            lists.assign(item=[" ".join(map(str, items)) for items in lists["item"]]),
            {"item_separator": " "},
        ),
    }[kind]
    assert triples(imported(given, ITEMS, **options)) == triples(imported(RATINGS, ITEMS))


def test_hours_are_plays_and_rows_can_be_kept_by_their_event(imported):
    log = "1,7,purchase,1.0,0\n1,7,play,273.0,0\n1,NA,purchase,1.0,0\n2,7,Play,0.5,0\n2,NA,wish,2,0\n"
    columns = {"user_column": 1, "item_column": 2, "rating_column": 4}
    dataset = imported(log, where="3 = play", **columns)
    assert (dataset.info.feedback, triples(dataset)) == ("plays", [("1", "7", 273), ("2", "7", 0.5)])
    assert "rating from “column 4”. Not used: “column 3”, “column 5”." in notes_of(dataset)
    kept = imported(log, where=["3=play", "3 == 'wish'", "4 != 0.50"], **columns)
    assert triples(kept) == [("1", "7", 273), ("2", "NA", 2)]


def test_quantities_are_plays_with_their_returns_counted_and_their_dates(imported):
    sales = (
        "InvoiceNo,StockCode,Category,Quantity,InvoiceDate,CustomerID,ShippedOn\n"
        "1,A,Tea,8,2020-01-01 08:00,1.0,2020-02-01\nC1,A,Tea,-1,2020-01-02 08:00,1.0,\n2,B,Jam,3,2020-01-03 "
        "08:00,2.0,\n"
    )
    dataset = imported(sales, None)
    assert (dataset.info.feedback, dataset.info.has_times) == ("plays", True)
    assert triples(dataset) == [("1", "A", 8), ("2", "B", 3)]
    assert "1 row(s) with a negative “Quantity”" in notes_of(dataset)
    assert "time from “InvoiceDate”. Not used: “InvoiceNo”, “ShippedOn”." in notes_of(dataset)


def test_classes_from_rows_of_properties(imported):
    properties = (
        "itemid,property,value\n7,categoryid,1001\n7,price,n15.0\nNA,categoryid,1001\n007,categoryid,9\n"
    )
    dataset = imported(items=properties, class_columns="value", where={"property": "categoryid"})
    assert classes_of(dataset) == {"007": ["9"], "12345678901234567890": [], "7": ["1001"], "NA": ["1001"]}
    assert "2 classes, with the number of items in each: “1001” 2, “9” 1." in dataset.info.notes


@pytest.mark.parametrize("marker", [0, -1])
def test_a_rating_that_may_mean_not_rated_is_named_with_a_way_that_works(imported, marker):
    ratings = RATINGS.assign(rating=(2 * RATINGS["rating"]).mask(RATINGS.index < 20, marker))
    assert f"20 rows have the rating {marker}, which may mean “not rated”" in notes_of(
        imported(ratings, ITEMS)
    )
    clicks = imported(ratings, ITEMS, rating_column="")
    assert (clicks.info.feedback, len(clicks.ratings)) == ("clicks", len(ratings))
    assert len(imported(ratings, ITEMS, where=f"rating != {marker}").ratings) == len(ratings) - 20


def test_pandas_row_numbers_are_neither_ratings_nor_attributes(imported, write):
    clicks, people = RATINGS[["user", "item"]].sample(frac=1, random_state=0), made_up.viewers(12)[::-2]
    for given in (
        pd.read_csv(write("once.csv", clicks.to_csv())).to_csv(),
        write("c.parquet", clicks.to_parquet()),
    ):
        dataset = imported(given, ITEMS, users=people.to_csv())
        assert (dataset.info.feedback, list(dataset.user_attributes)) == ("clicks", ["region", "age"])


def test_ids_of_another_system_stop_the_import_until_it_is_confirmed(cli, write):
    items = ITEMS.assign(item=ITEMS["item"].where(ITEMS["item"] < 3, ITEMS["item"] + 1000))
    files = ["--ratings", write("r.csv", RATINGS.to_csv()), "--items", write("i.csv", items.to_csv())]
    code, _, message = cli("datasets", "add", *files)
    unknown = RATINGS.loc[RATINGS["item"] >= 3, "item"]
    assert (code, len(library.installed())) == (2, 1)
    assert (
        f"{len(unknown) / len(RATINGS):.0%} of its rows match no item. They have ids such as "
        f"{unknown.iloc[0]}," in message
    )
    assert "the items have 10" in message
    assert cli("datasets", "add", *files, "--allow-unmatched")[0] == 0


def test_an_import_of_which_nearly_no_user_can_be_measured_stops(imported):
    strangers = RATINGS.assign(user="u" + RATINGS["user"].astype(str))
    with pytest.raises(
        InputError, match=r"100% of its users \(u1, u2, u3, …\) have no row in ratings, whose users are 1, 2"
    ):
        imported(RATINGS, ITEMS, strangers)
    sessions = RATINGS.assign(user=RATINGS.index + 500)
    with pytest.raises(InputError, match="have a single row"):
        imported(sessions, ITEMS)
    assert len(imported(sessions, ITEMS, allow_unmatched=True).user_ids) == len(sessions)


def test_times_that_only_count_steps_cannot_weigh_by_recency():
    calibcore.add_dataset("steps", RATINGS.assign(timestamp=RATINGS.index), ITEMS)
    with pytest.raises(InputError, match="recency would weigh all items alike"):
        calibcore.run("one", dataset="steps", profile_weights="recency")


def test_python_takes_files_and_frames_together_and_names_mistakes(write, capsys):
    calibcore.add_dataset("mixed", RATINGS, str(write("items.csv", ITEMS.to_csv())), class_columns="country")
    assert "3 classes, with the number of items in each" in capsys.readouterr().err
    for given, options, message in (
        (RATINGS, {"genre_column": "genres"}, "no option called genre_column"),
        (RATINGS.to_numpy(), {}, "not as ndarray"),
        (None, {}, "Give the ratings too"),
    ):
        with pytest.raises(InputError, match=message):
            calibcore.add_dataset("bad", given, ITEMS, **options)
