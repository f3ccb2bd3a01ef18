"""One folder a run, under a name that no other run or study has."""

import json
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from calibcore import workspace
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.storage.activity import Activity
from calibcore.storage.manifest import Manifest
from calibcore.storage.study_manifest import study_names

MANIFEST = "run.json"
RUN_FILE = "run.duckdb"


@dataclass(frozen=True)
class RunFolder(Activity):
    """A run in the workspace."""

    kind = "run"
    manifest: Manifest

    @classmethod
    def at(cls, path: Path) -> "RunFolder":
        """The run in the folder `path`. Raises InputError if its manifest cannot be used."""
        return cls(path, Manifest.read(path / MANIFEST))

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def grid(self) -> Grid:
        return self.manifest.grid

    @property
    def file(self) -> Path:
        return self.path / RUN_FILE

    @property
    def is_finished(self) -> bool:
        return self.file.exists()

    def rename(self, name: str) -> None:
        """Change its name. The folder keeps its path, so a run under way goes on."""
        if name.strip() != self.name:
            with claiming(name) as name:
                stored = json.loads((self.path / MANIFEST).read_bytes())
                workspace.write_text(self.path / MANIFEST, json.dumps(stored | {"name": name}))


def folder_paths() -> list[Path]:
    """Of every run, sound or damaged. A folder that is being filled or removed is hidden."""
    return sorted(path for path in workspace.folder("runs").glob("[!.]*") if path.is_dir())


def all_folders() -> list[RunFolder]:
    """Those that are not damaged, newest first."""
    folders = []
    for path in folder_paths():
        with suppress(InputError):
            folders.append(RunFolder.at(path))
    return sorted(folders, key=lambda folder: -folder.manifest.created)


def named(name: str) -> RunFolder | None:
    """The run with this name, if there is one."""
    return next((folder for folder in all_folders() if folder.name == name.strip()), None)


def unused_name(name: str) -> str:
    """`name`, numbered if a run or a study has it."""
    return workspace.unused(name, {folder.name for folder in all_folders()} | study_names())


def require_unused(name: str) -> str:
    """The name, checked. Runs and studies share their names, as commands take either."""
    name = workspace.checked_name(name)
    if kind := "run" if named(name) else "study" if name in study_names() else None:
        raise InputError(
            f"A {kind} called {name} exists, and a {kind} is never overwritten. Choose another name."
        )
    return name


@contextmanager
def claiming(name: str) -> Iterator[str]:
    """Keep others from taking the name."""
    with FileLock(workspace.folder("runs") / "names.lock"):
        yield require_unused(name)


def write_manifest(path: Path, name: str, **fields: Any) -> None:
    """Make a folder a run, under a name that no other has."""
    with claiming(name) as name:
        manifest = Manifest(name=name, **{"created": time.time(), **fields})
        workspace.write_text(path / MANIFEST, manifest.model_dump_json())


def folder_name(name: str) -> str:
    """A new one, for a run or a study with this name."""
    return f"{workspace.slug(name)}-{uuid.uuid4().hex[:8]}"


def new_folder(name: str, file: Path | None = None, place: str | None = None, **fields: Any) -> RunFolder:
    """A run with this manifest, and with a copy of the finished `file` if there is one.

    `place` is the name of its folder, where a study has settled that beforehand.
    """
    path = workspace.folder("runs") / (place or folder_name(name))
    with ExitStack() as until_it_is_listed, workspace.atomically(path) as hidden:
        hidden.mkdir()
        if file:
            shutil.copyfile(file, hidden / RUN_FILE)
        name = until_it_is_listed.enter_context(claiming(name))
        manifest = Manifest(name=name, created=time.time(), **fields)
        (hidden / MANIFEST).write_text(manifest.model_dump_json(), "utf-8")
    return RunFolder(path, manifest)
