"""The benchmarks on inputs far too small to time: every part must still print its table."""

import re
import runpy
import shlex
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pytest

from benchmarks import (
    auditing,
    features,
    importing,
    pages,
    paper,
    release,
    rerankers,
    runs,
    serving,
    shapes,
    synthetic,
    timing,
)
from tests.docs import outside
from tests.docs.manual import ROOT, snippets


def shrink_inputs(monkeypatch, archive):
    make = synthetic.make
    monkeypatch.setattr(
        synthetic, "make", lambda shape: make(replace(shape, users=60, items=300, profile=(40, 50, 90)))
    )
    for module in (timing, importing):
        monkeypatch.setattr(module, "ML_1M", archive)
    for name in ("ratings_csv", "triplets"):
        monkeypatch.setattr(importing, name, partial(getattr(importing, name), n_rows=1000))
    small = {"DATASETS": {"ml-1m": archive.name}, "SEEDS": (1,), "WEIGHTS": (0, 0.5), "EXACT_USERS": 2}
    small["GRIDS"] = ({"tradeoffs": "LIN,SWAP,SORTED,PREFIX", "divergences": "KL,TV"},)
    for name, value in (small | {"ARCHIVES": archive.parent}).items():
        monkeypatch.setattr(rerankers, name, value)
    for module in (auditing, serving):
        monkeypatch.setattr(module, "USERS", 100)
    monkeypatch.setattr(serving, "TIMED_USERS", 5)
    monkeypatch.setattr(paper, "DATASETS", ["ml-1m"])
    monkeypatch.setattr(paper, "STUDY", '\nrecommenders = ["popularity"]\nweights = [0, 0.5]\nsplits = 1')
    monkeypatch.setattr(shapes, "PRODUCTS", [(300, 5000, 8)])
    monkeypatch.setattr(shapes, "DATA", dict.fromkeys(shapes.DATA, shapes.Data(30, 120, 6, 20)))
    monkeypatch.setattr(runs, "compared", lambda *_: "1 s")
    monkeypatch.setattr(runs, "both_versions", lambda: nullcontext([]))
    monkeypatch.setattr(features, "USERS", {"usual size": 60})
    monkeypatch.setattr(pages, "RUNS", ["ml-1m"])
    monkeypatch.setattr(pages, "MANY_RUNS", 3)


@pytest.mark.exhaustive
def test_every_part_prints_its_table(cli, needs_chromium, tmp_path, monkeypatch):
    def in_this_process(*words, **_):
        """Saves starting workers for twenty runs. Other parts still start the real command."""
        if words != ("--help",):
            less = ("--splits", 1, "--weights", "0,0.5,1", "--tuning", "none") if words[0] == "run" else ()
            assert cli(*words, *less)[0] == 0
        return timing.Usage(1, 1, 1, 1, "")

    outside.write_publishers_files(tmp_path)
    shrink_inputs(monkeypatch, tmp_path / "ml-1m.zip")
    for module in (runs, paper, features):
        monkeypatch.setattr(module, "command", in_this_process)
    ((_, _, line),) = snippets("benchmarks")
    _, _, module, *words = shlex.split(line)
    monkeypatch.setattr(sys, "argv", [module, *words])
    printed = []
    with outside.publishing(tmp_path):
        runpy.run_module(module, {"print": lambda text, **_: printed.append(text)}, "__main__")

    tables = dict(re.findall(r"### (\w+)\n([^#]*)", "\n".join(printed)))
    manual = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("performance.md", "rerankers.md"))
    headings = " ".join(re.findall(r"^## .*", manual, re.M))
    assert set(tables) == set(re.findall(r"`(\w+)`", headings))
    assert [name for name, table in tables.items() if not re.search(r"\d (s|µs)\b", table)] == []


def test_two_versions_take_turns_with_their_own_code_and_no_earlier_run(tmp_path):
    for name, megabytes in (("old", 200), ("new", 0)):
        (tmp_path / name / "calibcore").mkdir(parents=True)
        (tmp_path / name / "calibcore/__init__.py").touch()
        (tmp_path / name / "calibcore/__main__.py").write_text(
            "import os, time\n"
            "os.makedirs(os.environ['CALIBCORE_HOME'] + '/runs')\n"
            f"print({name!r}, file=open({str(tmp_path / 'turns')!r}, 'a'))\n"
            f"held = b'x' * {megabytes}_000_000\n"
            "time.sleep(0.3)\n"
        )
    versions = [release.Version(tmp_path / name, tmp_path / f"{name}-files") for name in ("old", "new")]
    new, old = map(float, re.findall(r"([\d.]+) GB", release.compared(versions, (), 2)))
    assert (tmp_path / "turns").read_text().split() == ["old", "new"] * 2
    assert new < 0.2 < old
