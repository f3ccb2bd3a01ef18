import re

import pandas as pd
import pytest

from calibcore.experiment.grid import Grid
from calibcore.storage.schema import TABLES
from calibcore.ui.ranking.answers import COMMAND, SNIPPET
from tests import made_up
from tests.docs.manual import PAGES, ROOT


def test_the_ranking_pages_snippet_and_command_work(base, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base.calibrator().save("calibrator.json")
    names = {
        "candidates": base.table("candidates", recommender="ease", split=1),
        "history": made_up.films()[0],
    }
    exec(SNIPPET, names)
    assert (sorted(names["items"]), names["lists"]["user"].nunique()) == (["1", "2"], 160)
    names["candidates"].to_csv("scores.csv", index=False)
    names["history"].to_csv("ratings.csv", index=False)
    assert cli(*COMMAND.split()[1:])[0] == 0
    assert pd.read_csv("lists.csv", dtype=str)["item"].tolist() == names["lists"]["item"].tolist()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_every_setting_table_and_column_is_documented():
    commands, storage = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("command-line.md", "storage.md")
    )
    assert [name for name in Grid.model_fields if not re.search(rf"`\[?{name}\]?`", commands)] == []
    assert [
        name for table, columns in TABLES.items() for name in (table, *columns) if f"`{name}`" not in storage
    ] == []
