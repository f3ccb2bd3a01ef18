"""Removing runs and datasets for good, with the uploaded copies that they came from."""

import shutil
import uuid
from contextlib import suppress

from calibcore import workspace
from calibcore.datasets import library
from calibcore.errors import InputError
from calibcore.storage.activity import is_locked
from calibcore.storage.finding import DamagedRun
from calibcore.storage.folder import RunFolder, all_folders
from calibcore.storage.studies import StudyFolder, all_studies
from calibcore.storage.uploads import remove_uploads

_REMOVED = ".removed"


def remove_run(run: RunFolder | DamagedRun) -> None:
    """Delete a run that is not under way, and the uploads that no other run needs."""
    if run.status().state == "running" if isinstance(run, RunFolder) else is_locked(run.path):
        raise InputError(f"The run {run.name} is under way. Cancel it first.")
    with suppress(FileNotFoundError):  # renamed first, so that no reader finds half a run
        run.path.rename(run.path.with_name(f".{uuid.uuid4().hex}{_REMOVED}"))
    for folder in workspace.folder("runs").glob(f".*{_REMOVED}"):
        shutil.rmtree(folder, ignore_errors=True)
    remove_uploads()


def remove_study(study: StudyFolder) -> None:
    """Delete a study that is not under way, with its runs."""
    if study.status().state == "running":
        raise InputError(f"The study {study.name} is under way. Cancel it first.")
    for run in filter(None, study.runs()):
        remove_run(run)
    shutil.rmtree(study.path)


def unfinished_runs_on(dataset: str) -> list[RunFolder | StudyFolder]:
    """The runs and studies that need this dataset to go on, or to be resumed."""
    needing: list[RunFolder | StudyFolder] = [run for run in all_folders() if run.grid.dataset == dataset]
    needing += [study for study in all_studies() if dataset in study.design.datasets]
    return [one for one in needing if not one.is_finished]


def remove_dataset(name: str) -> None:
    """Delete a dataset, and the uploads that no run needs."""
    library.remove(name)
    remove_uploads()
