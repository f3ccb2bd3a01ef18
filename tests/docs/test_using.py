"""One reader follows the whole manual in one workspace, so no page may clash with an earlier one."""

import os
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import duckdb
import pandas as pd
import pytest
from playwright.sync_api import expect

import calibcore
from calibcore.calibration.divergences import DIVERGENCES
from calibcore.storage.folder import all_folders
from tests import made_up
from tests.browser.driving import Visitor, addresses_served, serving
from tests.docs import outside, service
from tests.docs.manual import snippets
from tests.servers import dask_cluster

SCHEDULER = "tcp://127.0.0.1:8786"


class Reader:
    def __init__(self, cli, browser, cleanup):
        self.cli, self.browser, self.cleanup = cli, browser, cleanup
        self.address = service.ADDRESS

    def python(self, code):
        if code.startswith(service.FIRST_LINE):
            Path("serve.py").write_text(code, "utf-8")
        else:
            exec(code.replace(service.ADDRESS, self.address), {})

    def toml(self, code):
        Path("grid.toml").write_text(code, "utf-8")

    def sql(self, code):
        with duckdb.connect(calibcore.open_run("first").file, read_only=True) as connection:
            assert connection.sql(code).fetchall()

    def inline(self, code):
        if code.startswith("python serve.py"):
            self.address = self.cleanup.enter_context(service.started([sys.executable, *code.split()[1:]]))
            service.check_answers(self.address, calibcore.Calibrator.load("calibrator.json"))
            return
        if len(code.split()) == 2:  # a command that is only named, as in "with `calibcore split`"
            code += " --help"
        someones_file = shlex.quote(str(all_folders()[0].file)) if "FILE" in code else ""
        self.sh(code.replace("NAME", "first").replace("FILE", someones_file))

    def sh(self, code):
        for line in code.splitlines():
            program, *words = shlex.split(line, comments=True)
            assert program == "calibcore"
            if "--help" in words:
                with pytest.raises(SystemExit, match="0"):
                    self.cli(*words)
            elif words[0] == "dashboard":
                self.share(words)
            elif "--scheduler" in words:
                with dask_cluster(Path.cwd(), n_workers=1) as (address, _):
                    words[words.index(SCHEDULER)] = address
                    self.command(words)
            else:
                self.command(words)

    def command(self, words):
        status, _, message = self.cli(*words)
        assert status == 0, message

    def share(self, words):
        with serving([sys.executable, "-m", "calibcore", *words], Path.cwd(), dict(os.environ)) as address:
            wanted = words[words.index("--address") + 1] if "--address" in words else "127.0.0.1"
            assert addresses_served(address) == {wanted}
            visitor = Visitor(self.browser, address)
            visitor.open()
            visitor.sees("first")
            expect(visitor.button("Run the example")).to_have_count(int("--read-only" not in words))


def write_readers_files():
    """The files that the manual takes for the reader's own: a log with its items, and a model's output."""
    ratings, items = made_up.films()
    later = ratings.groupby("user").tail(5)
    history = ratings.drop(later.index)
    counts = history["item"].value_counts().rename("score").reset_index()
    scores = history[["user"]].drop_duplicates().merge(counts, how="cross")
    served = scores.assign(rank=scores.groupby("user").cumcount() + 1).query("rank <= 10")
    tables = {"ratings": ratings, "items": items, "history": history, "later": later, "scores": scores}
    for name, table in (tables | {"served": served[["user", "item", "rank"]]}).items():
        table.to_csv(f"{name}.csv", index=False)


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for SLURM is a shell script")
@pytest.mark.exhaustive
def test_every_command_and_snippet_works(cli, browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_readers_files()
    outside.write_publishers_files(tmp_path)
    with (
        outside.publishing(tmp_path),
        outside.batch_queue(tmp_path / "slurm"),
        patch.dict(DIVERGENCES),
        ExitStack() as cleanup,
    ):
        reader = Reader(cli, browser, cleanup)
        for page, language, code in snippets("using"):
            try:
                getattr(reader, language)(code)
            except Exception as error:
                error.add_note(f"in {page.name}:\n{code}")
                raise

    assert {folder.status().state for folder in all_folders()} == {"finished"}
    for name in ("on-dask", "on-slurm"):
        pd.testing.assert_frame_equal(
            calibcore.open_run(name).curves(), calibcore.open_run("ml-20m").curves()
        )
    assert "Registered to" in Path("slurm/node/log").read_text()
