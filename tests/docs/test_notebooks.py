"""The example notebooks, run by a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests import tex
from tests.docs.manual import ROOT

EXAMPLE = ROOT / "examples" / "comparing-rerankers.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_example_is_valid_and_stored_without_outputs():
    notebook = nbformat.read(EXAMPLE, as_version=4)
    nbformat.validate(notebook)
    assert {(len(cell.outputs), cell.execution_count) for cell in code_cells(notebook)} == {(0, None)}


@pytest.mark.whole_system
def test_the_example_runs_and_each_cell_shows_a_table_or_a_chart(tmp_path):
    notebook = nbformat.read(EXAMPLE, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    *shown, caption = (cell.outputs[-1]["data"] for cell in code_cells(notebook))
    kinds = ["chart" if "vegaEmbed" in one["text/html"] else "table" for one in shown]
    assert kinds == ["table", "chart", "chart", "table", "table", "chart", "table", "chart"]
    assert max(len(one["text/plain"]) for one in shown) < 2000
    assert [
        one for cell in code_cells(notebook) for one in cell.outputs if "Warning" in one.get("text", "")
    ] == []
    assert "a line for each re-ranker" in caption["text/plain"]
    assert tex.overfull_boxes(tex.article(r"\input{ranking}\includegraphics{tradeoff.pdf}", tmp_path)) == []
