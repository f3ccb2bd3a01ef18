"""Copies in the workspace of what came without a path: a browser's uploads, and DataFrames of candidates."""

import hashlib
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from calibcore import workspace
from calibcore.storage.folder import all_folders
from calibcore.storage.study_manifest import study_manifests

KEPT_SECONDS = 7 * 86_400


def save_upload(name: str, content: bytes) -> Path:
    """Keep an upload under its content's digest. Its name stays: datasets and models are named by it."""
    remove_uploads(older_than=KEPT_SECONDS)
    folder = workspace.folder("uploads") / hashlib.sha256(content).hexdigest()[:24]
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    safe_name = re.sub(r"[^\w .+()-]", "_", re.split(r"[/\\]", name)[-1])[-60:].strip(". ")
    path = folder / (safe_name or "upload")
    if not path.exists():
        with workspace.atomically(path) as partial:
            partial.write_bytes(content)
    return path


def remove_uploads(older_than: float = 0.0) -> None:
    """All but the files that a run or a study names, which it needs to be resumed or duplicated.

    A draft that holds one saves its upload again.
    """
    grids = [run.grid for run in all_folders()]
    grids += [grid for study in study_manifests().values() for grid in study.design.grids]
    files = [*(one.file for grid in grids for one in grid.entries), *(grid.targets for grid in grids)]
    needed = {Path(file).parent for file in files if file}
    for folder in set(workspace.folder("uploads").iterdir()) - needed:
        with suppress(FileNotFoundError):  # another process got there first
            if time.time() - folder.stat().st_mtime >= older_than:
                shutil.rmtree(folder)
