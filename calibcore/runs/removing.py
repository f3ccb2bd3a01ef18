"""Removing runs and datasets for good, with the uploaded copies that they came from."""

import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

from calibcore import workspace
from calibcore.datasets import library
from calibcore.errors import InputError
from calibcore.runs.finding import DamagedRun
from calibcore.runs.folder import RunFolder, all_folders, is_locked

_REMOVED = ".removed"


def remove_run(run: RunFolder | DamagedRun) -> None:
    if run.status().state == "running" if isinstance(run, RunFolder) else is_locked(run.path):
        raise InputError(f"The run {run.name} is under way. Cancel it first.")
    with suppress(FileNotFoundError):  # renamed first, so that no reader finds half a run
        run.path.rename(run.path.with_name(f".{uuid.uuid4().hex}{_REMOVED}"))
    for folder in workspace.folder("runs").glob(f".*{_REMOVED}"):
        shutil.rmtree(folder, ignore_errors=True)
    remove_uploads()


def remove_dataset(name: str) -> None:
    library.remove(name)
    remove_uploads()


def remove_uploads(older_than: float = 0.0) -> None:
    """All but the files of candidates that a run names, which it needs to be resumed or duplicated.

    A form that is still open saves its upload again.
    """
    needed = {Path(one.file).parent for run in all_folders() for one in run.grid.entries if one.file}
    for folder in set(workspace.folder("uploads").iterdir()) - needed:
        with suppress(FileNotFoundError):  # another process got there first
            if time.time() - folder.stat().st_mtime >= older_than:
                shutil.rmtree(folder)
