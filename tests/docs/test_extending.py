"""The manual's components, added as written to a copy of the code, in every interface."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from calibcore.experiment.grid import Grid
from tests.browser.driving import ROOT, Visitor, serving
from tests.docs.manual import snippets
from tests.kernels import share_kernels

GRID = """
dataset = "films"
splits = 1
min_rating = 3
min_user = 5
recommenders = [
  "popularity",
  { algorithm = "acclaim", parameters = { total = "mean", centred = false, damping = 0.0 } },
]
tradeoffs = ["LIN", "MMR", "AFFINITY"]
divergences = ["KL", "HE"]
weights = [0, 0.2, 0.5, 0.9, "TOP"]
metrics = ["top_share"]
"""


def apply_diff(folder, diff):
    """An added line follows the line before it in the diff."""
    heading, *changes = diff.splitlines()
    path = folder / heading.removeprefix("--- ")
    lines = path.read_text("utf-8").splitlines()
    at = 0
    for change in changes:
        if change[0] == "+":
            lines.insert(at, change[1:])
        else:
            at = lines.index(change[1:])
        if change[0] == "-":
            del lines[at]
        else:
            at += 1
    path.write_text("\n".join(lines), "utf-8")


@pytest.fixture
def extended(tmp_path):
    folder = tmp_path / "extended"
    for name in ("calibcore", "pages", ".streamlit"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    share_kernels(folder / "calibcore")
    shutil.copy(ROOT / "app.py", folder)
    shutil.copytree(ROOT / "data", folder / "data")
    for _, language, code in snippets("extending"):
        if language == "diff":
            apply_diff(folder, code)
        else:
            (folder / code.splitlines()[0].removeprefix("# ")).write_text(code, "utf-8")
    return folder


@pytest.mark.exhaustive
def test_each_component_works_in_the_commands_and_on_every_page(base, extended, browser):
    environment = os.environ | {"PYTHONPATH": str(extended)}

    def command(*words):
        program = [sys.executable, "-m", "calibcore", *words]
        return subprocess.check_output(program, cwd=extended, env=environment, text=True)

    def exported(*words):
        return pd.read_csv(io.StringIO(command("export", "added", *words)), dtype={"weight": str})

    Path(extended, "grid.toml").write_text(GRID)
    command("run", "grid.toml", "--name", "added")
    narrow = ["--recommender", "acclaim", "--tradeoff", "AFFINITY", "--weight", "TOP"]
    lists = exported("--table", "lists", *narrow)
    top_share = lists["item"].value_counts(normalize=True).max()
    assert exported("--table", "curves", *narrow)["top_share"].item() == pytest.approx(top_share)

    with serving([sys.executable, "-m", "streamlit", "run", "app.py"], extended, environment) as address:
        visitor = Visitor(browser, address)
        system = "run=added&recommender=acclaim&tradeoff=AFFINITY"
        for number, (path, text) in enumerate(
            [
                ("curves?run=added", "The share of the user's top genre"),
                ("curves?run=added&plot=Against+λ&metric=top_share", "that the most listed item takes"),
                ("curves?run=base&plot=Against+position&metric=top_share", "that the most listed item takes"),
                ("ranking?run=added", "lowest score of 8 systems"),
                ("ranking?run=added&detail=Heat+tables", "Darker is better"),
                ("ranking?run=added&detail=Recommenders", "Before calibration"),
                (f"user?{system}&rule=TOP", "gives no reasons"),
                (f"fairness?{system}", "Bands are 95% intervals"),
                (f"fairness?{system}&aspect=Gap+by+λ", "Acclaim · AFFINITY"),
                (f"fairness?{system}&aspect=Genres", "Acclaim · AFFINITY · λ"),
                ("compare?run=added", "nDCG"),
                ("datasets", "Feedback"),
            ]
        ):
            visitor.open(path)
            visitor.reads(text)
            visitor.shoot(f"extended-{number}", height=1300)
        visitor.open("ranking?run=added&detail=Export")
        assert b"AFFINITY adds the profile" in visitor.download("HTML report")

        visitor.open("runs?view=New+run&dataset=films")
        for name in ("Acclaim", "AFFINITY", "Top item's share"):
            visitor.click(name)
        visitor.expand("Hyper-parameters and tuning")
        visitor.page.get_by_role("tab", name="Acclaim").click()
        visitor.choose("total", "mean")
        visitor.type("damping", 0)
        visitor.sees("centred")
        visitor.sees(f"× {len(Grid().tradeoffs) * len(Grid().divergences) + 1} × 13")
        visitor.shoot("extended-form", height=1300)
