"""Run files, grid files, names and exports, from strangers too."""

import csv
import html
import io
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import calibcore
from calibcore.runs.folder import all_folders
from calibcore.runs.planning import make_plan
from calibcore.runs.starting import assess
from calibcore.runs.studies import STUDIES
from tests import made_up

HOSTILE = [
    "=1+1",
    "![x](http://127.0.0.1:9/x.png)",
    "../../up",
    'it\'s "quoted", <b>100%</b> & _so_ \\on',
    "@SUM(1)",
]


def altered(run, tmp_path, sql):
    path = shutil.copy(run.file, tmp_path / "theirs.duckdb")
    with duckdb.connect(path) as connection:
        connection.execute(sql)
    return path


def test_a_copied_file_is_the_whole_run_and_older_duckdb_reads_it(base, tmp_path, monkeypatch):
    expected, path = base.table("lists", user="2"), shutil.copy(base.file, tmp_path / "it's [1].duckdb")
    with duckdb.connect(path, read_only=True) as connection:
        assert connection.sql(
            "SELECT tags['storage_version'] FROM duckdb_databases() WHERE NOT internal"
        ).fetchall() == [("v1.0.0+",)]
    monkeypatch.setenv("CALIBCORE_HOME", str(tmp_path / "else's [where]"))
    pd.testing.assert_frame_equal(calibcore.open_run(Path(path)).table("lists", user="2"), expected)
    calibcore.add_dataset("films", *made_up.films())
    pd.testing.assert_frame_equal(calibcore.run("again", **made_up.GRID).table("lists", user="2"), expected)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("UPDATE meta SET value = '3' WHERE name = 'format'", "newer calibcore"),
        ("DROP TABLE replicates", "not a calibcore run"),
        ("DELETE FROM meta", "not a calibcore run"),
        ("CREATE MACRO avg(x) AS 0", "macros"),
        ("CREATE MACRO duckdb_functions() AS TABLE SELECT 1", "macros"),
        ("ALTER TABLE users RENAME TO u; CREATE VIEW users AS FROM u", "views"),
        (
            "DROP TABLE users; CREATE TABLE users (user_key INTEGER, id VARCHAR AS (version()))",
            "computed columns",
        ),
    ],
)
def test_a_newer_foreign_or_rigged_file_is_refused(base, tmp_path, cli, sql, message):
    code, _, error = cli("runs", "add", altered(base, tmp_path, sql))
    assert (code, message in error) == (2, True)
    assert [folder.name for folder in all_folders()] == ["base"]


@pytest.mark.parametrize("damage", ["empty", "text", "half", "tail", "flipped"])
def test_a_damaged_file_is_refused(base, tmp_path, cli, damage):
    data = base.file.read_bytes()
    flipped = bytes(byte ^ (at % 100_000 == 99_999) for at, byte in enumerate(data))
    content = {
        "empty": b"",
        "text": b"user,item\n1,2\n",
        "half": data[: len(data) // 2],
        "tail": data[:-1000],
        "flipped": flipped,
    }
    (tmp_path / "bad.duckdb").write_bytes(content[damage])
    code, _, error = cli("runs", "add", tmp_path / "bad.duckdb")
    assert (code, "bad.duckdb" in error) == (2, True)
    assert len(base.ranking()) == 18


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("UPDATE candidates SET items = [x + 100000 FOR x IN items]", "contradict"),
        ("UPDATE split_items SET bias = -bias", "differ from those"),
    ],
)
def test_lists_are_not_shown_from_tables_that_were_changed(base, tmp_path, sql, message):
    with pytest.raises(calibcore.InputError, match=message):
        calibcore.open_run(Path(altered(base, tmp_path, sql))).table("lists")


def test_a_users_own_duckdb_client_can_share_the_file(base):
    holding = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == 'read'); "
        "print(flush=True); input()"
    )
    base.ranking()
    for mode in ("read", "write"):
        with subprocess.Popen(
            [sys.executable, "-c", holding, base.file, mode], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as client:
            assert client.stdout.readline().strip() == b""
            if mode == "write":
                with pytest.raises(calibcore.InputError, match="open for writing"):
                    calibcore.open_run("base").ranking()
            assert len(calibcore.run(mode, **made_up.GRID).ranking()) == 18
            client.communicate(b"\n")
            assert client.returncode == 0


def test_a_run_is_never_overwritten(base, cli):
    written = base.file.stat().st_mtime_ns
    assert calibcore.run("base", **made_up.GRID).file == base.file
    with pytest.raises(calibcore.InputError, match="never overwritten"):
        calibcore.run("base", **made_up.GRID | {"seed": 1})
    assert cli("runs", "add", base.file, "--name", "base 2")[1].strip() == "It is in the workspace as base 2."
    assert cli("runs", "rename", "base 2", "base")[0] == 2
    assert cli("runs", "rename", "base 2", "../other")[0] == cli("runs", "remove", "../other")[0] == 0
    assert (len(all_folders()), base.file.stat().st_mtime_ns) == (1, written)


def test_grids_round_trip_through_toml(tmp_path):
    own = {
        "name": "small",
        "algorithm": "svd",
        "parameters": {"n_factors": 5},
        "search": {"reg_all": [0.1, 0.2]},
    }
    entries = ["als", own, {"algorithm": "nmf", "search": {}}, {"file": str(tmp_path / "mine.csv")}]
    grid = calibcore.Grid.of(
        {"recommenders": entries, "preset": "paper", "method": {"ties": "popular"}, "weights": "cgr, .05,1"}
    )
    (tmp_path / "grid.toml").write_text(grid.to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert calibcore.Grid.from_toml(tmp_path / "grid.toml") == grid
    assert (grid.weights, grid.method.ties, grid.method.mrmc) == (("0.05", "1.0", "CGR"), "popular", "own")
    assert grid.changed(preset="standard").method == calibcore.Grid().method
    assert [calibcore.Grid.from_toml(path).dataset for path in STUDIES.values()] == [
        "ml-1m",
        "ml-20m",
        "taste-profile",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --name x --weights 1.5", "from 0 to 1"),
        ("run --name x --recommenders os.system", "no recommender os.system. Choose from user-knn"),
        ("run --name x --recommenders svd,svd", "two recommenders"),
        ("run --name x --divergences KLD", "no divergence called KLD"),
        ("run --name x --list-size 20 --depth 10", "depth of at least 20"),
        ("run --name x --splits many", "splits: input should be a valid integer"),
        ("run --name x --preset Paper", "'standard' or 'paper'"),
        ("run --name x --min-user 100000", "leave no rows"),
        ("run --name x --workers 0", "workers"),
        ("run --name x --dataset ml-20m", "calibcore datasets add ml-20m"),
        ("run missing.toml --name x", "missing.toml"),
        ("run --name x --ratings missing.csv", "missing.csv"),
        ("export nothing", "There are: base"),
        ("export base --table scores", "Choose from ranking"),
        ("export base --table users --weight 1.4", "from 0 to 1"),
        ("run --name x --split-date 2020-01-01", "for a split by date"),
        ("run --name x --split-by date --split-date 1.2.2020", "like 2024-01-31"),
        (
            "run --name x --split-by date --split-date 2030-01-01",
            "nothing to test: the rows run from 1996-03-30",
        ),
        ("run --name x --method scores=best", "'rank', 'scaled' or 'clipped'"),
        ("run --name x --hand-out lost", "no hand-out called lost"),
        ("runs recover base", "not damaged"),
        ("export base --table lists --user nobody", "no user nobody"),
        ("export base --table lists --split 3", "no split 3"),
        ("export base --output table.doc", ".csv, .parquet or .tex"),
        ("export base --output nowhere/table.csv", "no folder"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(base, cli, words, message):
    code, output, error = cli(*words.split())
    assert (code, output, message in error) == (2, "", True), error
    assert len(all_folders()) == 1


def test_an_empty_grid_file_is_not_taken_for_the_defaults(tmp_path):
    (tmp_path / "grid.toml").touch()
    with pytest.raises(calibcore.InputError, match="holds no settings"):
        calibcore.Grid.from_toml(tmp_path / "grid.toml")


def test_a_containers_memory_limit_counts(films, tmp_path, monkeypatch):
    limit, plan = tmp_path / "memory.max", make_plan(calibcore.Grid.of(made_up.GRID))
    monkeypatch.setattr("calibcore.runs.estimates._CONTAINER_LIMITS", [limit])
    limit.write_text("max\n")
    assert assess(plan, workers=1).memory > 5e8
    limit.write_text("500000000\n")
    with pytest.raises(calibcore.InputError, match="has 500 MB"):
        assess(plan, workers=1)


def test_a_grid_that_cannot_fit_is_refused_with_the_remedy(films):
    huge = {"algorithm": "svd", "parameters": {"n_factors": 1_000_000}}
    with pytest.raises(calibcore.InputError, match=r"of memory.*fewer"):
        calibcore.run("huge", recommenders=[huge, {**huge, "name": "b"}], min_rating=0, min_item=0)
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(calibcore.InputError, match="EASE handles up to 100 items"),
    ):
        patch.setattr("calibcore.recommenders.rankers.EASE_MAX_ITEMS", 100)
        calibcore.run("wide", **made_up.GRID)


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
        printed = pd.read_csv(io.StringIO(output), dtype=stored.dtypes.to_dict())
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
        for part in (r"100\%", r"\& \_so\_ \textbackslash{}on", r"\textbf{", r"$^\dagger$", r"\toprule")
    )
    if not shutil.which("pdflatex"):
        pytest.skip("compiling needs pdflatex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{ranking}\input{baselines}\end{document}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL
    )


def test_the_reports_toml_reproduces_the_run(base, cli, tmp_path):
    assert cli("report", "base", "--output", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("data:image/svg+xml") == 7
    assert "A random 30% of each user" in page
    (tmp_path / "grid.toml").write_text(html.unescape(page.split("<pre>")[1].split("</pre>")[0]))
    pd.testing.assert_frame_equal(calibcore.run("again", tmp_path / "grid.toml").ranking(), base.ranking())


def test_help_imports_nothing_heavy():
    program = (
        "import sys, calibcore.cli; print(sorted({'numpy', 'pandas', 'numba', 'pydantic'} & "
        "set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
