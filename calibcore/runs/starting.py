"""Making a run from a plan or from someone's file, and starting one that outlives its caller."""

import json
import shutil
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

import duckdb
from filelock import FileLock

from calibcore import workspace
from calibcore.errors import InputError
from calibcore.runs.estimates import Estimate, estimate
from calibcore.runs.executors import local_workers
from calibcore.runs.folder import RunFolder, named, new_folder, unused_name
from calibcore.runs.grid import Grid
from calibcore.runs.own_candidates import check_offers
from calibcore.runs.planning import Plan
from calibcore.runs.runfile import check_run_file, open_run_file
from calibcore.runs.schema import TABLES
from calibcore.runs.store import Store


def assess(plan: Plan, workers: int | None = None, scheduler: str | None = None) -> Estimate:
    """Estimate a plan, and refuse one that may leak test rows or cannot fit."""
    check_offers(plan)
    expected = estimate(plan, local_workers(workers))
    expected.check_fits(is_local=not scheduler)
    return expected


def same_run(name: str, plan: Plan) -> RunFolder | None:
    """The run of that name, if there is one: it must be of this very plan."""
    folder = named(name)
    if folder and folder.manifest.get("identity") != plan.manifest["identity"]:
        raise InputError(
            f"A run called {name} exists with other settings or data, and a run is never overwritten. "
            "Choose another name; or resume or remove that one (calibcore runs, or the Runs page)."
        )
    return folder


def create_run(name: str, plan: Plan, expected: Estimate) -> RunFolder:
    manifest = plan.manifest | {"work": asdict(expected.work), "seconds": expected.seconds / expected.pace}
    with new_folder(name, manifest) as path:
        pass
    return RunFolder.at(path)


def start_detached(name: str, plan: Plan) -> RunFolder:
    """Doing this twice at once, as a double click does, starts one run."""
    with FileLock(workspace.folder("runs") / "starting.lock"):
        folder = same_run(name, plan) or create_run(name, plan, assess(plan))
        launch(folder)
    return folder


def launch(folder: RunFolder) -> None:
    """Start or resume in a detached process, unless the run is under way or finished."""
    if folder.status().state in ("running", "finished"):
        return
    folder.expect_start()
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    else:
        detached = {"start_new_session": True}
    with (folder.path / "log.txt").open("ab") as log:
        command = [sys.executable, "-m", "calibcore.runs.worker", str(folder.path)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **detached)  # type: ignore[call-overload]
    threading.Thread(target=process.wait, daemon=True).start()  # or it would linger as a zombie


def add_run_file(path: Path, name: str | None = None) -> RunFolder:
    """Copy someone's `.duckdb` file into the workspace, once all of it has been read without fault."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with open_run_file(path) as connection:
            check_run_file(connection, path)
            for table in TABLES:  # DuckDB checks a block's checksum when it reads the block
                connection.execute(f"SELECT bit_xor(hash(COLUMNS(*))) FROM run.main.{table}").fetchall()
        meta = Store(path.parent, path.name).meta()
        manifest = {"grid": Grid.of(meta["grid"]).model_dump(mode="json")}
    except (duckdb.Error, KeyError, AttributeError, json.JSONDecodeError) as error:
        raise InputError(f"{path.name} is damaged, or not a calibcore run. {error}") from None
    with new_folder(
        name or unused_name(str(meta["name"]) if path.stem == "run" else path.stem), manifest
    ) as folder:
        shutil.copyfile(path, Store(folder).file)
    return RunFolder.at(folder)
