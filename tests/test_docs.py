"""A page's blocks run in order, in a folder with ratings.csv and items.csv.

Commands in `text` blocks that need a network, or never return, are only parsed here.
"""

import re
import shlex
from pathlib import Path

import duckdb
import pytest

from calibcore.calibration.divergences import DIVERGENCES
from calibcore.cli import build_parser
from calibcore.runs.grid import Grid
from calibcore.runs.schema import TABLES
from calibcore.ui.answers import SNIPPET
from tests import made_up

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_every_block_works(page, base, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("ratings.csv", "items.csv"), made_up.films(), strict=True):
        table.to_csv(name, index=False)
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("grid.toml").write_text(code, "utf-8")
        elif language == "sql":
            with duckdb.connect(base.file, read_only=True) as connection:
                assert connection.sql(code).fetchall()
        for line in code.splitlines() if language in ("sh", "text") else ():
            program, *words = shlex.split(line, comments=True) or [""]
            if language == "sh":
                status, _, message = cli(*words)
                assert (program, status) == ("calibcore", 0), message
            elif words[:1] == ["run"] and "--scheduler" not in words:  # a study, here on made-up data
                assert cli(*words, "--dataset", "films", "--min-user", 5, "--splits", 1)[0] == 0
            elif program == "calibcore":
                assert build_parser().parse_args(words).handler
    DIVERGENCES.pop("Euclidean", None)


def test_the_ranking_pages_snippet_works(base, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base.calibrator().save("calibrator.json")
    names = {
        "candidates": base.table("candidates", recommender="ease", split=1),
        "history": made_up.films()[0],
    }
    exec(SNIPPET, names)
    assert (sorted(names["items"]), names["lists"]["user"].nunique()) == (["1", "2"], 160)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_setting_table_and_column_is_documented():
    commands, storage = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("command-line.md", "storage.md")
    )
    assert [name for name in Grid.model_fields if not re.search(rf"`\[?{name}\]?`", commands)] == []
    assert [
        name for table, columns in TABLES.items() for name in (table, *columns) if f"`{name}`" not in storage
    ] == []
