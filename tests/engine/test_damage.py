"""Lost and damaged files, and what happens to a run while something else is using it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import calibcore
from calibcore import workspace
from calibcore.analysis import tables
from calibcore.engine import coordinator
from calibcore.engine.completeness import discard_unusable
from calibcore.storage import store
from calibcore.storage.finding import damaged_runs, find_folder
from calibcore.storage.folder import all_folders
from calibcore.storage.removing import remove_run
from calibcore.storage.sealing import sealing
from calibcore.storage.store import Store
from calibcore.storage.uploads import save_upload
from tests import made_up, plain
from tests.engine.test_resilience import assert_same

GRID = made_up.GRID | plain.ONE_SYSTEM | {"tuning": "precision", "recommenders": ["popularity", "ease"]}


def stopped_before_sealing(monkeypatch, name, **settings):
    with monkeypatch.context() as patch, pytest.raises(calibcore.RunError):
        patch.setattr("calibcore.storage.sealing._Copying._copy", None)
        calibcore.run(name, **settings)
    return find_folder(name)


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-40])


def with_a_flipped_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 1
    file.write_bytes(content)


@pytest.mark.exhaustive
def test_a_resume_redoes_any_part_that_is_missing_or_unreadable(films, tmp_path, monkeypatch):
    """A resume first deletes what it cannot read, so a part that is cut short is then missing too."""
    train = plain.read(calibcore.split(tmp_path / "splits", **GRID | {"splits": 1})[0])
    made_up.scores_for(train).assign(split=1).to_csv(tmp_path / "mine.csv", index=False)
    settings = GRID | {"candidates": tmp_path / "mine.csv", "splits": 1}
    folder = stopped_before_sealing(monkeypatch, "hurt", **settings)
    intact = shutil.copytree(folder.path, tmp_path / "intact")
    shutil.copy(calibcore.run("hurt", **settings).file, tmp_path / "whole.duckdb")
    remove_run(folder)
    whole = calibcore.open_run(tmp_path / "whole.duckdb")

    parts = [sorted(table.iterdir()) for table in (intact / "parts").iterdir()]
    assert len(parts) == 19
    for part in {files[at] for files in parts for at in (0, -1)}:
        shutil.copytree(intact, folder.path)
        damaged = folder.path / part.relative_to(intact)
        cut_short(damaged)
        discard_unusable(Store(folder.path), folder.grid)
        assert not damaged.exists()
        shutil.copytree(intact, folder.path, dirs_exist_ok=True)
        damaged.unlink()
        resumed = calibcore.run("hurt", **settings)
        for table in ("ranking", "users", "genres", "trials", "fits"):
            pd.testing.assert_frame_equal(resumed.table(table), whole.table(table), check_exact=True)
        assert resumed._results.meta == whole._results.meta
        assert resumed.user("1").after.equals(whole.user("1").after)
        remove_run(folder)


@pytest.mark.whole_system
def test_a_flipped_bit_is_found_and_a_damaged_run_lends_no_part(films, monkeypatch):
    folder = stopped_before_sealing(monkeypatch, "hurt", **GRID)
    with_a_flipped_bit(folder.path / "parts/user_metrics/00001-00001-00000.parquet")
    (folder.path / "parts/candidates/00002-00001.parquet").unlink()
    (folder.path / "parts/trials/00001-00001-00000-00000.parquet").unlink()
    cut_short(folder.path / "parts/position_means/00002-00000.parquet")
    with pytest.raises(calibcore.InputError, match="Resume the run"):
        calibcore.open_run("hurt").curves()
    other = calibcore.run("other", **GRID)
    assert_same(calibcore.run("hurt", **GRID), other)
    assert len(other.table("users")) == 160 * 2 * 4


def test_a_part_that_goes_missing_during_a_run_is_not_sealed_over(films, monkeypatch):
    finish = coordinator.finish

    def finish_without_a_part(folder, *rest):
        (folder.path / "parts/user_metrics/00002-00000-00000.parquet").unlink()
        finish(folder, *rest)

    with monkeypatch.context() as patch, pytest.raises(calibcore.RunError, match=r"went missing.*resume"):
        patch.setattr(coordinator, "finish", finish_without_a_part)
        calibcore.run("hurt", **GRID)
    assert not find_folder("hurt").file.exists()
    assert len(calibcore.run("hurt", **GRID).table("users")) == 160 * 2 * 4


MANIFESTS = {
    "empty": lambda text: "{}",
    "a list": lambda text: "[]",
    "cut short": lambda text: text[:100],
    "a newer key": lambda text: text.replace('"seed":', '"flux":1,"seed":'),
    "a newer format": lambda text: json.dumps(json.loads(text) | {"format": 99}),
    "missing": None,
}


@pytest.mark.parametrize("damage", MANIFESTS)
@pytest.mark.whole_system
def test_a_damaged_manifest_is_shown_harms_no_other_run_and_is_recovered(base, cli, damage):
    ranking, manifest = base.ranking(), base.file.with_name("run.json")
    manifest.write_text(MANIFESTS[damage](manifest.read_text())) if MANIFESTS[damage] else manifest.unlink()
    assert calibcore.run("other", **made_up.GRID).ranking().equals(ranking)
    code, listing, _ = cli("runs", "list")
    assert [line.split()[:2] for line in listing.splitlines()] == [["other", "finished"], ["base", "damaged"]]
    assert ("newer" in listing) == ("newer" in damage)
    code, _, message = cli("export", "base")
    assert (code, "is damaged" in message) == (2, True)
    assert cli("runs", "recover", "base")[1] == "Recovered base.\n"
    assert (calibcore.run("base", **made_up.GRID).file, damaged_runs()) == (base.file, [])
    assert calibcore.open_run("base").ranking().equals(ranking)


@pytest.mark.whole_system
def test_an_unfinished_run_is_recovered_and_one_without_results_removed(base, cli, monkeypatch):
    folder = stopped_before_sealing(monkeypatch, "hurt", **GRID)
    shutil.rmtree(folder.path / "parts/fits")
    (folder.path / "run.json").write_text("{}")
    (folder.path / "status.json").write_text('{"progress": 7}')
    assert (cli("runs", "recover", "hurt")[0], cli("runs", "resume", "hurt")[0]) == (0, 0)
    assert_same(calibcore.open_run("hurt"), calibcore.run("whole", **GRID))

    for file in (base.file, base.file.with_name("run.json")):
        file.write_text("")
    name = base.file.parent.name
    assert "no readable results" in cli("runs", "recover", name)[2]
    assert (cli("runs", "remove", name)[0], base.file.parent.exists()) == (0, False)


@pytest.mark.whole_system
def test_sealing_holds_little_in_memory_with_many_threads(tmp_path, monkeypatch):
    """A tenth of the memory and of the rows that once ran out of it."""
    connect, n_users, depth = duckdb.connect, 12_000, 1000
    monkeypatch.setattr(store, "_VALUES_A_BATCH", 400_000)
    monkeypatch.setattr(store, "_LIST_ROWS_A_GROUP", 512)
    monkeypatch.setattr(
        duckdb,
        "connect",
        lambda *path, config: connect(*path, config=config | {"threads": 16, "memory_limit": "100MB"}),
    )
    random, start, parts = np.random.default_rng(0), np.arange(n_users + 1) * depth, Store(tmp_path)
    items, scores = random.integers(50_000, size=start[-1], dtype=np.int32), random.random(start[-1])
    columns = {
        "user_key": np.arange(n_users),
        "items": store.lists(start, items),
        "scores": store.lists(start, scores),
    }
    parts.write("candidates", "all", split=1, recommender="mine", **columns)
    with sealing(parts, lambda share: None):
        pass
    with connect(parts.file, read_only=True) as connection:
        assert (
            connection.sql("SELECT items[-1] AS last FROM candidates").df()["last"].tolist()
            == items[depth - 1 :: depth].tolist()
        )


@pytest.mark.exhaustive
def test_lists_of_large_tied_scores_are_the_same_on_a_processor_without_fused_arithmetic(tmp_path):
    ratings, items = made_up.films(60)
    train, test = ratings[ratings.index % 3 > 0], ratings[ratings.index % 3 == 0]
    calibcore.add_dataset("own", train, items, test)
    scores = made_up.scores_for(train, 80)
    scores.assign(score=np.ceil(3 * scores["score"]) * 1.1e12).to_csv(tmp_path / "mine.csv", index=False)
    run = calibcore.run("large", dataset="own", preset="paper", candidates=tmp_path / "mine.csv")
    export = [
        sys.executable,
        "-m",
        "calibcore",
        "export",
        "large",
        "--table",
        "lists",
        "--output",
        "lists.parquet",
    ]
    subprocess.run(export, cwd=tmp_path, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
    assert pd.read_parquet(tmp_path / "lists.parquet").equals(run.table("lists"))


def test_a_run_can_be_renamed_while_it_is_under_way(films, cli, monkeypatch):
    finish = coordinator.finish
    monkeypatch.setattr(
        coordinator, "finish", lambda folder, *rest: folder.rename("later") or finish(folder, *rest)
    )
    code, output, _ = cli("run", "--name", "sooner", "--dataset", "films", "--recommenders", "ease")
    assert (code, "Winner" in output, [folder.name for folder in all_folders()]) == (0, True, ["later"])


@pytest.mark.parametrize("table", ["users", "lists", "candidates"])
def test_a_run_that_is_removed_during_its_export_leaves_a_message_and_no_file(
    base, cli, tmp_path, monkeypatch, table
):
    batch = tables._Tables._batch

    def batch_then_remove(*given, **columns):
        remove_run(base._results.folder)
        return batch(*given, **columns)

    monkeypatch.setattr(tables._Tables, "_batch", batch_then_remove)
    (tmp_path / "out").mkdir()
    code, _, message = cli("export", "base", "--table", table, "--output", tmp_path / "out/table.csv")
    assert (code, "was removed while" in message, list(tmp_path.glob("out/*"))) == (2, True, [])


@pytest.mark.parametrize("can_be_nameless", [True, False])
def test_a_killed_export_leaves_no_hidden_file(tmp_path, can_be_nameless):
    program = (
        "import os, pathlib, signal; from calibcore.workspace import exporting\n"
        f"{can_be_nameless} or vars(os).pop('O_TMPFILE', None)\n"
        "with exporting(pathlib.Path('lists.csv')) as sink:\n"
        "    sink.write(bytes(10**6)); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 9
    left = [file.name[:9] for file in tmp_path.iterdir()]
    assert left == ([] if can_be_nameless and sys.platform == "linux" else ["lists.csv"])
    assert not (tmp_path / "lists.csv").exists()


def test_deleting_for_good_takes_the_uploaded_copies_along(base, cli, tmp_path):
    def uploads():
        return sorted(file.name for file in workspace.folder("uploads").glob("*/*"))

    train = plain.read(calibcore.split(tmp_path / "splits", **GRID | {"splits": 1})[0])
    mine = save_upload("mine.csv", made_up.scores_for(train).assign(split=1).to_csv(index=False).encode())
    for name in ("one", "two"):
        calibcore.run(name, dataset="films", candidates=mine, **plain.ONE_SYSTEM)
    save_upload("theirs.duckdb", base.file.read_bytes())
    cli("runs", "remove", "one")
    assert uploads() == ["mine.csv"]
    cli("runs", "remove", "two")
    assert uploads() == []
    save_upload("ratings.csv", b"user,item\n")
    cli("datasets", "remove", "films")
    assert uploads() == []


def test_a_file_is_added_once_however_often_it_is_opened(base, tmp_path, monkeypatch):
    assert calibcore.open_run(base.file).file == base.file
    path = Path(shutil.copy(base.file, tmp_path / "theirs.duckdb"))
    monkeypatch.setenv("CALIBCORE_HOME", str(tmp_path / "other"))
    assert calibcore.open_run(path).file == calibcore.open_run(path).file
    assert [folder.name for folder in all_folders()] == ["theirs"]
