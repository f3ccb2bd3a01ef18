"""Making a run from a plan or from someone's file, and starting one that outlives its caller."""

import filecmp
import subprocess
import sys
import threading
from pathlib import Path

from filelock import FileLock

from calibcore import workspace
from calibcore.datasets import library
from calibcore.engine.executors import local_workers
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.io.headers import key
from calibcore.planning.estimates import Estimate, estimate
from calibcore.planning.hand_outs import HandOut
from calibcore.planning.own_candidates import check_offers
from calibcore.planning.plan import Plan
from calibcore.storage.activity import Activity
from calibcore.storage.folder import MANIFEST, RunFolder, all_folders, named, new_folder, unused_name
from calibcore.storage.store import Store, read_shared_file


def assess(plan: Plan, workers: int | None = None, scheduler: str | None = None) -> Estimate:
    """Estimate a plan, and refuse one that may leak test rows or cannot fit."""
    check_offers(plan)
    return checked_estimate(plan, workers, scheduler)


def checked_estimate(plan: Plan, workers: int | None = None, scheduler: str | None = None) -> Estimate:
    """Estimate a plan, and refuse one that cannot fit. A cluster's memory is not checked."""
    expected = estimate(plan, local_workers(workers))
    expected.check_fits(is_local=not scheduler)
    return expected


def is_run_of(folder: RunFolder, plan: Plan) -> bool:
    """Whether the run has this plan's settings and data. Models from Python are compared when it is run."""
    rows_keys = [plan.reuse.rows_key(number) for number in plan.grid.split_numbers]
    content = plan.dataset.info.fingerprint, plan.offer_digests, rows_keys
    return folder.manifest.is_of(plan.grid, plan.keys, content)


def same_run(name: str, plan: Plan) -> RunFolder | None:
    """The run of that name, if there is one: it must be of this very plan."""
    folder = named(name)
    if folder and not is_run_of(folder, plan):
        raise InputError(
            f"A run called {name} exists with other settings or data{_differences(folder.grid, plan.grid)}, "
            "and a run is never overwritten. Choose another name; or open, resume or remove that one."
        )
    return folder


def _differences(stored: Grid, wanted: Grid) -> str:
    theirs, ours = ({**grid.essence, **dict(grid.method), "method": None} for grid in (stored, wanted))
    names = [name for name in ours if theirs[name] != ours[name]]
    # Settings that only shape the answer are seldom the cause, so they are named only if nothing else is.
    names = [name for name in names if name not in Grid.declared("answer")] or names
    return f" (it differs in {', '.join(names)})" if names else ""


def dataset_of_run(folder: RunFolder) -> str | None:
    """The workspace's name for the data that the run was made from, if it has that data.

    Data counts by its content: the run may be someone else's, and a name may have gone to other data since.
    """
    grid = folder.grid
    stored = Store(folder.path).meta().get("dataset")
    namesake_first = sorted(library.installed(), key=lambda info: info.name != grid.dataset)
    if stored is None:  # it has yet to read any data, and will ask for it by name
        return grid.dataset if namesake_first[0].name == grid.dataset else None
    its_splits = HandOut(
        name=folder.name,
        created=folder.manifest.created,
        fingerprint=stored["fingerprint"],
        unclassed=grid.method.unclassed,
        settings={},
    )
    # An item table's further columns are no part of the fingerprint.
    wanted = set(map(key, grid.attribute_names))
    columns = {(name, digest) for name, digest in stored.get("attributes") or () if key(name) in wanted}
    with_columns = (info for info in namesake_first if columns <= set(info.attributes or ()))
    return next((info.name for info in with_columns if its_splits.is_of(info)), None)


def create_run(name: str, plan: Plan, expected: Estimate, place: str | None = None) -> RunFolder:
    """Make the folder of a run that has yet to begin. A study settles the folder's name, its `place`."""
    return new_folder(
        name,
        place=place,
        grid=plan.grid,
        feedback=plan.dataset.info.feedback,
        work=expected.work,
        **plan.keys.model_dump(),
    )


def start_detached(name: str, plan: Plan) -> RunFolder:
    """Doing this twice at once, as a double click does, starts one run."""
    with FileLock(workspace.folder("runs") / "starting.lock"):
        folder = same_run(name, plan) or create_run(name, plan, assess(plan))
        launch(folder)
    return folder


def launch(folder: Activity) -> None:
    """Start or resume a run or a study in a detached process, unless it is under way or finished."""
    if folder.status().state in ("running", "finished"):
        return
    folder.expect_start()
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    else:
        detached = {"start_new_session": True}
    with (folder.path / "log.txt").open("ab") as log:
        command = [sys.executable, "-m", "calibcore.engine.detached", folder.kind, str(folder.path)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **detached)  # type: ignore[call-overload]
    threading.Thread(target=process.wait, daemon=True).start()  # or it would linger as a zombie


def run_with_file(path: Path, name: str | None = None) -> RunFolder | None:
    """The oldest run whose file has this content, among all or among those with this `name`."""
    for folder in reversed(all_folders()):
        is_wanted = name is None or name.strip() == folder.name
        if is_wanted and folder.file.exists() and filecmp.cmp(path, folder.file, shallow=False):
            return folder
    return None


def add_run_file(path: Path, name: str | None = None) -> RunFolder:
    """Copy someone's `.duckdb` file into the workspace. One that is there already is not copied again."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with FileLock(workspace.folder("runs") / "starting.lock"):
        if folder := run_with_file(path, name):
            return folder
        stored_name, grid = read_shared_file(path)
        is_named_anew = path.stem not in ("run", workspace.slug(stored_name))
        folder = new_folder(name or unused_name(path.stem if is_named_anew else stored_name), path, grid=grid)
        return _with_own_date(folder)


def _with_own_date(folder: RunFolder) -> RunFolder:
    """A file that does not say when its run was made keeps the time at which it was added."""
    created = Store(folder.path).meta().get("created")
    if not isinstance(created, float) or not 0 < created < folder.manifest.created:
        return folder
    manifest = folder.manifest.model_copy(update={"created": created})
    workspace.write_text(folder.path / MANIFEST, manifest.model_dump_json())
    return RunFolder(folder.path, manifest)
