"""Stopping a run by any means loses nothing. $CALIBCORE_KILLS sets the number of kills."""

import errno
import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

import calibcore
from calibcore import workspace
from calibcore.datasets import library
from calibcore.engine import coordinator, launch
from calibcore.engine.executors import open_executor
from calibcore.engine.scheduler import Unit, run_units
from calibcore.planning.plan import make_plan
from calibcore.storage.finding import find_folder
from calibcore.storage.folder import all_folders, named
from calibcore.storage.progress import FITTING, Tracker
from calibcore.storage.removing import remove_run
from calibcore.storage.store import Store
from tests import made_up
from tests.servers import dask_cluster

TABLES = ("ranking", "curves", "users", "lists", "genres", "trials", "profiles")
SLOW = made_up.GRID | {
    "recommenders": ["popularity", {"algorithm": "svd", "parameters": {"n_epochs": 1_000_000}}],
    "splits": 1,
}
TUNED = made_up.GRID | {"tuning": "mae", "recommenders": ["item-knn", "popularity", "ease"]}
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def assert_same(one, other):
    for table in TABLES:
        pd.testing.assert_frame_equal(one.table(table), other.table(table), check_exact=True)
    assert one.deploy().stored() == other.deploy().stored()


def command(tmp_path, name, settings, *options):
    (tmp_path / "grid.toml").write_text(calibcore.Grid.of(settings).to_toml())
    words = [sys.executable, "-m", "calibcore", "run", tmp_path / "grid.toml", "--name", name, *options]
    # Tests started in a shell's background ignore Ctrl-C, and the command would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = psutil.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    signal.signal(signal.SIGINT, before)
    return process


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def has_part(name, table):
    return (folder := named(name)) and (
        folder.file.exists() or any(folder.path.glob(f"parts/{table}/*.parquet"))
    )


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def undisturbed(tmp_path, monkeypatch, films):
    """From another workspace, so that nothing of it is reused."""
    with monkeypatch.context() as patch:
        patch.setenv("CALIBCORE_HOME", str(tmp_path / "other"))
        calibcore.add_dataset("films", *made_up.films())
        return calibcore.run("whole", **TUNED)


@pytest.mark.processes
@pytest.mark.exhaustive
def test_every_resume_after_a_kill_gives_the_undisturbed_tables(undisturbed, tmp_path):
    moments, kills = random.Random(0), int(os.environ.get("CALIBCORE_KILLS", "5"))
    # Each kill comes a random time after a stage has begun, so that every stage is hit, sealing too.
    stages = ["users", "trials", "user_metrics", "replicates", "sealing"]
    for stage in (stages * kills)[:kills]:
        process = command(tmp_path, "killed", TUNED)
        if stage == "sealing":
            until(
                lambda: (
                    (folder := named("killed"))
                    and (folder.file.exists() or folder.path.joinpath("parts/meta/results.parquet").exists())
                )
            )
        else:
            until(lambda stage=stage: has_part("killed", stage))
        time.sleep(moments.uniform(0, 0.12 if stage in stages[3:] else 0.5))
        children = process.children(recursive=True)
        process.kill()
        process.wait()
        until(lambda children=children: not any(map(is_alive, children)), 20)
        assert find_folder("killed").status().state in ("interrupted", "finished")
        assert_same(calibcore.run("killed", **TUNED), undisturbed)
        assert not [path for path in find_folder("killed").path.iterdir() if "part" in path.name]
        remove_run(find_folder("killed"))


@posix_only
@pytest.mark.parametrize("how", ["Ctrl-C", "Cancel"])
@pytest.mark.whole_system
def test_a_stopped_run_ends_its_workers_and_shows_its_parts_as_partial(films, tmp_path, cli, how):
    process = command(tmp_path, "slow", SLOW, "--workers", "2")
    until(lambda: has_part("slow", "position_means"))
    children = process.children(recursive=True)
    assert "under way" in cli("runs", "remove", "slow")[2]
    assert "already under way" in cli("runs", "resume", "slow")[2]
    os.killpg(process.pid, signal.SIGINT) if how == "Ctrl-C" else cli("runs", "cancel", "slow")
    assert "Traceback" not in process.communicate(timeout=60)[1]
    until(lambda: not any(map(is_alive, children)), 20)
    assert find_folder("slow").status().state == "cancelled"
    ranking = calibcore.open_run("slow").ranking()
    assert (set(ranking["recommender"]), ranking["partial"].all(), "win_probability" in ranking) == (
        {"popularity"},
        True,
        False,
    )
    assert "Partial results" in cli("export", "slow", "--table", "lists", "--user", "1")[2]


def test_a_killed_worker_is_reported_with_the_remedy(films, tmp_path):
    process = command(tmp_path, "slow", SLOW, "--workers", "2")
    until(lambda: has_part("slow", "position_means"))
    next(child for child in process.children() if "LokyProcess" in " ".join(child.cmdline())).kill()
    assert "fewer workers" in process.communicate(timeout=60)[1]
    status = find_folder("slow").status()
    assert (process.returncode, status.state, "out of memory" in status.error) == (1, "failed", True)
    assert calibcore.open_run("slow").curves()["partial"].all()


@posix_only
@pytest.mark.processes
@pytest.mark.exhaustive
def test_a_write_that_the_system_refuses_keeps_the_parts(undisturbed, tmp_path):
    """A limit on file size stands in for a full disk; it lets the parts through and stops the final file."""
    limited = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000,) * 2); from "
        "calibcore.cli import main; sys.exit(main())"
    )
    (tmp_path / "grid.toml").write_text(calibcore.Grid.of(TUNED).to_toml())
    stopped = subprocess.run(
        [sys.executable, "-c", limited, "run", tmp_path / "grid.toml", "--name", "full"],
        capture_output=True,
        text=True,
    )
    assert (stopped.returncode, "disk is full" in stopped.stderr, "Traceback" in stopped.stderr) == (
        1,
        True,
        False,
    )
    assert calibcore.open_run("full").ranking()["partial"].all()
    assert_same(calibcore.run("full", **TUNED), undisturbed)


@pytest.mark.whole_system
def test_a_full_disk_in_mid_run_is_named(undisturbed, monkeypatch):
    write, budget = Store.write, iter(range(90))

    def write_until_full(*args, **columns):
        if next(budget, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*args, **columns)

    with monkeypatch.context() as patch, pytest.raises(calibcore.RunError, match="disk is full"):
        patch.setattr(Store, "write", write_until_full)
        calibcore.run("full", **TUNED)
    library.remove("films")  # the run holds all that it needs
    coordinator.execute(find_folder("full"))
    assert_same(calibcore.open_run("full"), undisturbed)


def test_a_file_reaches_the_disk_before_it_gets_its_name(tmp_path, monkeypatch):
    path, flushed = tmp_path / "part", []
    monkeypatch.setattr(os, "fsync", lambda file: flushed.append((os.fstat(file).st_size, path.exists())))
    workspace.write_text(path, "whole")
    assert (flushed, path.read_text()) == ([(5, False)], "whole")


def test_a_recommender_that_diverges_is_left_out_and_the_others_finish(films, cli, tmp_path):
    wild = {"name": "wild", "algorithm": "svd", "parameters": {"lr_all": 50}}
    run = calibcore.run("wild", **made_up.GRID | {"recommenders": [wild, "popularity"]})
    assert set(run.ranking()["recommender"]) == {"popularity"}
    assert "wild failed and is left out: its estimates are not finite" in cli("runs", "resume", "wild")[1]
    with pytest.raises(calibcore.InputError, match=r"no results\. wild failed.*learning rate"):
        calibcore.run("only wild", **made_up.GRID | {"recommenders": [wild]}).ranking()


@pytest.mark.whole_system
def test_a_detached_run_outlives_its_starter_and_starts_only_once(base):
    program = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "from calibcore import Grid; from calibcore.engine import launch\n"
        "from calibcore.planning.plan import make_plan\n"
        f"plan = make_plan(Grid.of({made_up.GRID!r}))\n"
        "list(ThreadPoolExecutor().map(launch.start_detached, ['detached'] * 2, [plan] * 2))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert [folder.name for folder in all_folders()] == ["detached", "base"]
    while find_folder("detached").status().state == "running":
        with suppress(calibcore.InputError):  # no results yet
            assert np.isfinite(calibcore.open_run("detached").curves()["map"]).all()
    assert_same(calibcore.open_run("detached"), base)


def test_a_wider_grid_reuses_splits_and_candidates(base, monkeypatch):
    wider = made_up.GRID | {
        "weights": [0.3, 0.55],
        "divergences": "KL,JS",
        "recommenders": ["als", "ease", "svd"],
    }
    fitted, units = [], coordinator.Fitting.units
    monkeypatch.setattr(
        coordinator.Fitting,
        "units",
        lambda self, one, *rest: fitted.append(one.name) or units(self, one, *rest),
    )
    monkeypatch.setattr(coordinator.Plan, "split", None)
    assert launch.assess(make_plan(calibcore.Grid.of(wider))).reused == 4
    run = calibcore.run("wider", **wider)
    assert fitted == ["als", "als"]
    shared = {"recommender": "svd", "divergence": "KL", "weight": 0.3}
    pd.testing.assert_frame_equal(
        run.table("users", **shared), base.table("users", **shared), check_exact=True
    )
    for changes in (
        {"seed": 1},
        {"depth": 41},
        {"preset": "paper"},
        {"tuning": "mae"},
        {"min_user": 11},
        {"sample": 50},
    ):
        assert launch.assess(make_plan(calibcore.Grid.of(wider | changes))).reused == 0


@pytest.mark.exhaustive
def test_a_second_process_compiles_nothing(base, tmp_path):
    def compiled_for(name, seed):
        words = [
            sys.executable,
            "-m",
            "calibcore",
            "run",
            "--name",
            name,
            "--dataset",
            "films",
            "--seed",
            seed,
            "--splits",
            "1",
        ]
        log = subprocess.check_output(
            words, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}, text=True, stderr=subprocess.STDOUT
        )
        assert "data loaded" in log
        return [line for line in log.splitlines() if "data saved" in line]

    compiled_for("first", "1")
    assert compiled_for("second", "2") == []


@pytest.mark.processes
@pytest.mark.exhaustive
def test_a_cluster_gives_a_local_runs_results_although_a_worker_is_killed(undisturbed, tmp_path):
    with dask_cluster(tmp_path, n_workers=2) as (address, (_, worker, _)):
        process = command(tmp_path, "cluster", TUNED, "--scheduler", address)
        until(lambda: has_part("cluster", "trials"))
        assert not find_folder("cluster").file.exists()
        worker.kill()
        assert process.wait(120) == 0, process.stderr.read()
    assert_same(calibcore.open_run("cluster"), undisturbed)
    assert not (tmp_path / "no shared disk").exists()


def test_a_lost_scheduler_is_named(films, tmp_path):
    with dask_cluster(tmp_path, n_workers=1) as (address, (scheduler, _)):
        process = command(tmp_path, "slow", SLOW, "--scheduler", address)
        until(lambda: (folder := named("slow")) and folder.status().progress.stages)
        scheduler.kill()
        assert f"scheduler at {address} is gone" in process.communicate(timeout=60)[1]
    assert (process.returncode, find_folder("slow").status().state) == (1, "failed")


ALL_AT_WORK = threading.Barrier(6)


def meet_the_others():
    return ALL_AT_WORK.wait(timeout=30)


def test_workers_that_join_a_cluster_late_all_get_work():
    arrivals = []
    units = [Unit(FITTING, 1, meet_the_others, arrivals.append)] * ALL_AT_WORK.parties
    in_threads = {"processes": False, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        LocalCluster(n_workers=0, protocol="tcp", **in_threads) as cluster,
        open_executor(None, cluster.scheduler_address) as (executor, capacity),
    ):
        tracker = Tracker({FITTING: len(units)}, capacity(), lambda _: cluster.scale(len(units)))
        run_units(units, executor, capacity, tracker)
    assert sorted(arrivals) == list(range(len(units)))
