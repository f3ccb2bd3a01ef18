"""Run files and their names, from strangers too."""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import calibcore
from calibcore.storage.folder import all_folders
from tests import made_up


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
