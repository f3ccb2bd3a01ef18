"""Tables and reports that leave the workspace, with users' text in them."""

import csv
import html
import io

import pandas as pd
import pytest

import calibcore
from tests import made_up, tex

HOSTILE = [
    "=1+1",
    "![x](http://127.0.0.1:9/x.png)",
    "../../up",
    'it\'s "quoted", <b>100%</b> & _so_ \\on',
    "@SUM(1)",
]


def test_exports_have_the_documented_columns_in_every_format(base, cli, tmp_path):
    first_columns = {
        "ranking": "rank,recommender,tradeoff,divergence,map,mace,mrmc,cce,cmc,score",
        "curves": "recommender,tradeoff,divergence,weight,map,mace,mrmc",
        "users": "recommender,tradeoff,divergence,weight,split,user,map,mace,mrmc",
        "lists": "recommender,tradeoff,divergence,weight,split,user,position,item",
        "profiles": "split,user,size,inconsistency",
    }
    for table, columns in first_columns.items():
        output = cli("export", "base", "--table", table, "--recommender", "svd", "--weight", ".30")[1]
        assert output.startswith(columns)
        cli(
            "export",
            "base",
            "--table",
            table,
            "--recommender",
            "svd",
            "--weight",
            ".30",
            "--output",
            tmp_path / "t.parquet",
        )
        stored = pd.read_parquet(tmp_path / "t.parquet")[columns.split(",")]
        printed = pd.read_csv(
            io.StringIO(output), dtype=stored.dtypes.to_dict(), float_precision="round_trip"
        )
        pd.testing.assert_frame_equal(printed[stored.columns], stored, check_exact=True)


@pytest.fixture
def hostile(tmp_path):
    ratings, items = made_up.films(70)
    named = dict(zip(range(1, 6), HOSTILE, strict=True))
    ratings, items = (table.astype({"item": object}).replace({"item": named}) for table in (ratings, items))
    items["genres"] = (
        items["genres"].str.replace("Drama", HOSTILE[0]).str.replace("Action", "<script>alert(1)</script>")
    )
    calibcore.add_dataset(HOSTILE[2], ratings.astype({"item": str}), items.astype({"item": str}))
    entries = [{"name": name, "algorithm": "ease"} for name in HOSTILE]
    return calibcore.run(
        HOSTILE[3], **made_up.GRID | {"dataset": HOSTILE[2], "recommenders": entries, "splits": 1}
    )


def test_users_text_stays_text_in_files(hostile, home, tmp_path):
    assert set(HOSTILE) <= set(hostile.table("lists")["item"])
    assert hostile.file.is_relative_to(home / "runs")
    for table in ("lists", "genres", "ranking"):
        hostile.export(table, tmp_path / "t.csv")
        cells = {
            cell for row in csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines()) for cell in row
        }
        assert ({"'=1+1", "'@SUM(1)", HOSTILE[3]} <= cells, "=1+1" in cells) == (True, False)
    hostile.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("<script" in page, "<b>" in page, "&lt;b&gt;100%" in page, 'src="http' in page) == (
        False,
        False,
        True,
        False,
    )


def test_latex_escapes_names_and_compiles(hostile, tmp_path):
    for table in ("ranking", "baselines"):
        hostile.export(table, tmp_path / f"{table}.tex", divergence="CHI")
    text = (tmp_path / "ranking.tex").read_text("utf-8")
    assert all(
        part in text
        for part in (
            r"100\%",
            r"\&",
            r"\_so\_",
            r"\textbackslash{}on",
            r"\textbf{",
            r"$^\dagger$",
            r"\toprule",
        )
    )
    assert tex.overfull_boxes(tex.article(r"\input{ranking}\input{baselines}", tmp_path)) == []


def test_the_reports_toml_reproduces_the_run(base, cli, tmp_path):
    assert cli("report", "base", "--output", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("data:image/svg+xml") == 7
    assert "A random 30% of each user" in page
    (tmp_path / "grid.toml").write_text(html.unescape(page.split("<pre>")[1].split("</pre>")[0]))
    pd.testing.assert_frame_equal(calibcore.run("again", tmp_path / "grid.toml").ranking(), base.ranking())
