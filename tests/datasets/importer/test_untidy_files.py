"""A file as people really save it gives the same dataset as a clean one."""

import bz2
import gzip
import io
import json
import lzma
import unicodedata

import pandas as pd
import pytest

from calibcore.datasets import library
from calibcore.io import files
from tests.datasets.samples import ITEMS, RATINGS, classes_of, tarred, triples, zipped


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def typed(text):
    table = frame(text)
    return table.astype({"rating": float, "timestamp": "datetime64[s]"}) if "rating" in table else table


def workbook(startrow=0, **sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=startrow)
    return buffer.getvalue()


def joined(text, delimiter):
    return "".join(delimiter.join(row) + "\n" for row in frame(text).to_numpy())


SAVED = {
    "bom.csv": lambda text: text.encode("utf-8-sig"),
    "utf16.txt": lambda text: frame(text).to_csv(sep="\t", index=False).encode("utf-16"),
    "windows.csv": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": lambda text: unicodedata.normalize("NFD", text).replace("\n", "\r"),
    "german.csv": lambda text: typed(text).to_csv(sep=";", decimal=",", index=False),
    "blank.csv": lambda text: text.replace("\n", "\n\n  \n,,\n"),
    "title.csv": lambda text: "My export\nMade on,2024-05-01\n\n" + text,
    "capitals.csv": lambda text: frame(text).rename(columns=lambda c: f" {c.upper()} ").to_csv(index=False),
    "index.csv": lambda text: frame(text).iloc[::-1, ::-1].to_csv(),
    "spaces.csv": lambda text: frame(text).to_csv(index=False, quoting=1).replace('","', '", "'),
    "trailing.csv": lambda text: text.replace("\n", ",\n"),
    "headless.csv": lambda text: text.split("\n", 1)[1],
    "colons.dat": lambda text: joined(text, "::"),
    "packed.csv.gz": lambda text: gzip.compress(text.encode()),
    "packed.zip": lambda text: zipped(
        {"a/table.csv": text, "__MACOSX/a/._table.csv": "\0", "README.txt": "x"}
    ),
    "packed.tar.gz": lambda text: tarred(
        {"./a/table.csv": text, "a/._table.csv": "\0", "a/notes.txt": "Hello"}
    ),
    "packed.csv.bz2": lambda text: bz2.compress(text.encode()),
    "packed.csv.xz": lambda text: lzma.compress(text.encode()),
    "backslashes.csv": lambda text: (
        frame(text)
        .assign(remark='a "b" \\')
        .to_csv(index=False, quoting=1, doublequote=False, escapechar="\\")
    ),
    "saved-twice.csv": lambda text: frame(frame(text).to_csv()).to_csv(),
    "lines.jsonl": lambda text: typed(text).to_json(orient="records", lines=True, date_format="iso"),
    "lines.json.gz": lambda text: gzip.compress(
        frame(text).to_json(orient="records", lines=True).replace("\n", "\r\n\n").encode("utf-8-sig")
    ),
    "python.json": lambda text: "\n".join(map(str, frame(text).to_dict("records"))),
    "pretty.json": lambda text: json.dumps({"data": frame(text).to_dict("records")}, indent=2).encode(
        "utf-16"
    ),
    **{
        f"{orient}.json": lambda text, orient=orient: typed(text).to_json(orient=orient, date_format="iso")
        for orient in ("records", "columns", "split", "table", "index")
    },
    "shuffled.parquet": lambda text: typed(text).iloc[[2, 0, 3, 1]].to_parquet(),
    "indexed.parquet": lambda text: typed(text).astype({"item": "category"}).set_index("item").to_parquet(),
    "typed.parquet": lambda text: typed(text).to_parquet(),
    "book.xlsx": lambda text: workbook(startrow=2, data=typed(text), empty=pd.DataFrame()),
}


def test_the_clean_files_are_read_right(imported):
    dataset = imported()
    assert triples(dataset) == [
        ("ann", "007", 4.5),
        ("ann", "NA", 3),
        ("bob", "12345678901234567890", 5),
        ("bob", "7", 2.5),
    ]
    assert dataset.ratings.time[0] == 1_706_695_200
    assert list(dataset.titles) == ["Amélie", "1984", "Señor Müller, the “second”", "Léon"]
    assert classes_of(dataset)["NA"] == ["Crime", "Drama"]
    assert list(dataset.item_classes.row(0)[1]) == [0.5, 0.5]


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize(("role", "text"), [("ratings", RATINGS), ("items", ITEMS)], ids=["ratings", "items"])
def test_a_way_of_saving_changes_nothing(imported, write, name, role, text):
    assert imported(**{role: write(name, SAVED[name](text))}).info == imported().info
    assert len(library.installed()) == 2


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%d %b %Y %H:%M",
        "%Y%m%d%H%M%S",
        "%Y%m%d%H%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S UTC",
    ],
)
def test_date_spellings(imported, spelling):
    ratings = typed(RATINGS).to_csv(index=False, date_format=spelling)
    assert imported(ratings).info == imported().info


@pytest.mark.parametrize("count", ["1706695200", "1706695200000", "1706695200000000000", "45322.41666666667"])
def test_counted_times(imported, count):
    assert imported(f"user,item,rating,time\na,7,1.5,{count}\n").ratings.time[0] == 1_706_695_200


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("20240131", "2024-01-31"),
        ("2024013110", "2024-01-31 10:00"),
        ("202401", "2024-01-01"),
        ("2024", "2024-01-01"),
    ],
)
def test_a_date_in_digits_is_no_number_of_seconds(imported, written, moment):
    assert (
        imported(f"user,item,rating,time\na,7,1.5,{written}\n").ratings.time[0]
        == pd.Timestamp(moment).timestamp()
    )


def test_one_file_with_everything(imported, write):
    flat = frame(RATINGS).merge(frame(ITEMS)).to_csv(index=False)
    book = write("both.xlsx", workbook(films=frame(ITEMS), stars=typed(RATINGS)))
    archive = write("both.zip", zipped({"a.csv": ITEMS, "b.csv": RATINGS}))
    assert {imported(each, None).info.fingerprint for each in (flat, book, archive)} == {
        imported().info.fingerprint
    }


def test_numeric_ids_match_between_a_workbook_and_a_csv(imported, write):
    ratings = pd.DataFrame({"user": [1, 1, 2], "item": [7, None, 10**12], "rating": [2, 3, 4]})
    items = "item,genre\n7,a\n1000000000000,b\n"
    for path in (
        write("r.xlsx", workbook(r=ratings)),
        write("r.parquet", ratings.to_parquet()),
        ratings.to_csv(),
    ):
        assert triples(imported(path, items)) == [("1", "7", 2), ("2", "1000000000000", 4)]


@pytest.mark.parametrize(
    "items",
    [
        "id,genres\n7,Sci Fi|Drama\n007,Drama\nNA,\n",
        'id,genres\n7,"Sci  Fi , Drama"\n007,drama\n007,Drama\nNA,(no genres listed)\n',
        "id,genres\n7,Sci Fi;Drama;Drama\n007,Drama\n",
        "id,genres\n7,\"['Sci Fi', 'Drama']\"\n007,['Drama']\nNA,[]\n",
        "id,genres\n7,\"[{'id': 1, 'name': 'Sci Fi'}, {'id': 2, 'name': 'Drama'}]\"\n007,Drama\n",
        "id,genre\n7,Sci Fi\n007,Drama\n7,Drama\n",
        "id,genre\n7,Sci Fi\n007,Drama\n7,Drama.\n007,\uff24rama\n",
        'id,genres\n7,"Sci Fi\r\nDrama"\n007,Drama\n',
        "id:token\tclass:token_seq\n7\t'Sci Fi', 'Drama'\n007\t'Drama'\n",
        "id,genre 1,genre 2\n7,Sci Fi,Drama\n007,Drama\n",
        "id,year,Sci Fi,Drama\n7,1999,1,1\n007,2001,0,1\nNA,2001,0,0\n",
        "id,Sci Fi,Drama\n7,x,TRUE\n007,,TRUE\n",
    ],
)
def test_layouts_of_genres(imported, items):
    assert classes_of(imported(items=items)) == {
        "007": ["Drama"],
        "7": ["Drama", "Sci Fi"],
        "NA": [],
        "12345678901234567890": [],
    }


@pytest.mark.parametrize(
    "cell",
    [
        '["Sci Fi", "Dr\\u0061ma"]',
        "[u'Sci Fi', u'Drama']",
        "('Sci Fi', 'Drama')",
        "{'Sci Fi', 'Drama'}",
        "[Sci Fi, Drama]",
        '{"Sci Fi",Drama}',
        "['Sci Fi'\n 'Drama']",
        "[np.str_('Sci Fi'), np.str_('Drama')]",
        "array(['Sci Fi', 'Drama'], dtype=object)",
        'c("Sci Fi", "Drama")',
        "[['Sci Fi'], ['Drama', 'Sci Fi']]",
        '{"/m/1": "Sci Fi", "/m/2": "Drama"}',
        '{"Sci Fi": 0.7, "Drama": 12, "Horror": 0}',
        '[{"genre_id": 1, "text": "Sci Fi"}, {"genre_id": 2, "text": "Drama"}]',
        '[{"id": 1, "name": "Sci Fi", "slug": "sf"}, {"id": 2, "name": "Drama", "slug": "d"}]',
        ["Sci Fi", "Drama"],
        {"Sci Fi", "Drama"},
        [{"id": 1, "name": "Sci Fi"}, {"id": 2, "name": "Drama"}],
    ],
)
def test_a_list_in_any_spelling(imported, write, cell):
    items = pd.DataFrame({"item": ["7"], "genres": [cell]})
    for given in (items, items.to_csv(index=False), write("items.parquet", items.to_parquet())):
        assert classes_of(imported(items=given))["7"] == ["Drama", "Sci Fi"]


@pytest.mark.parametrize(
    "cell", ["[8, 27]", "[ 8 27]", "{8,27}", "[8.0, 27.0]", "[np.int64(8), np.int64(27)]"]
)
def test_a_list_of_numbers(imported, cell):
    assert imported(items=f'item,feat\n7,"{cell}"\n').class_names == ("27", "8")


def test_text_that_only_looks_like_code_stays_one_class(imported):
    cells = ["(Other)", "Top(40)", "[__import__('os').getcwd()]", "Rock 'n' Roll", '12" Singles']
    items = pd.DataFrame({"item": "7", "genre": cells})
    assert set(imported(items=items).class_names) == {*cells[:2], cells[2][1:-1], *cells[3:]}


def test_a_flag_that_is_named_like_a_title_stays_a_class(imported):
    assert imported(items="item,News,Sport,Music\n7,1,1,1\n").class_names == ("Music", "News", "Sport")


def test_any_column_can_be_the_class(imported):
    items = 'item,genres,country\n7,a,"Korea, Republic of"\n007,b,NA\n'
    whole = imported(items=items, class_columns=("Country",))
    assert whole.class_names == ("Korea, Republic of", "NA")
    assert any("not split" in note for note in whole.info.notes)
    assert len(imported(items=items, class_columns=("3",), separator=",").class_names) == 3


def test_recbole_atomic_files(imported, write):
    inter = write("a.inter", "user_id:token\titem_id:token\trating:float\n1\t5\t4\n")
    item = write("a.item", 'item_id:token\tmovie_title:token_seq\tclass:token_seq\n5\t"A" B\tWar Drama\n')
    dataset = imported(inter, item)
    assert (dataset.class_names, list(dataset.titles)) == (("Drama", "War"), ['"A" B'])


@pytest.mark.parametrize("block_size", [16, 30, 64])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_rows_and_cells_may_cross_blocks(imported, monkeypatch, block_size, encoding):
    items = (ITEMS.replace("Léon", '"Léon,\nthe\n""cleaner"""') + "8,Up\n").encode(encoding)
    whole = imported(items=items)
    monkeypatch.setattr(files, "BLOCK_SIZE", block_size)
    assert imported(items=items).info == whole.info
    assert whole.titles[-1] == 'Léon,\nthe\n"cleaner"'


def test_an_id_in_full_width_digits_is_that_number(imported):
    assert imported(items=ITEMS.replace("\n7,", "\n\uff17,")).info == imported().info


def test_only_ids_lose_an_exports_apostrophe(imported):
    dataset = imported("user,item,rating\n'@ann,'-a,4\n", "item,title,genres\n-a,'-30-','+18'\n")
    assert (list(dataset.user_ids), list(dataset.titles)) == (["@ann"], ["'-30-'"])
    assert classes_of(dataset) == {"-a": ["'+18'"]}
