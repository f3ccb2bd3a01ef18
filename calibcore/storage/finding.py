"""Finding a run by its name, and the runs whose manifest cannot be read."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.storage.folder import (
    MANIFEST,
    RunFolder,
    all_folders,
    folder_paths,
    named,
    unused_name,
    write_manifest,
)
from calibcore.storage.manifest import Keys
from calibcore.storage.store import Store


@dataclass(frozen=True)
class DamagedRun:
    """A run's folder whose manifest cannot be read."""

    path: Path
    name: str  # the one that it started with, or else its folder's
    problem: str
    is_recoverable: bool

    def recover(self) -> RunFolder:
        """The damaged manifest is kept beside the new one."""
        if not self.is_recoverable:
            raise InputError(f"The run {self.name} has no readable results to recover. Remove it.")
        meta = Store(self.path).meta()
        manifest = self.path / MANIFEST
        created = min(file.stat().st_mtime for file in self.path.iterdir())
        with suppress(FileNotFoundError):
            manifest.replace(manifest.with_suffix(".damaged"))
        write_manifest(
            self.path,
            unused_name(self.name),
            created=created,
            format=meta["format"],
            grid=meta["grid"],
            feedback=meta["dataset"]["feedback"],
            **{key: meta[key] for key in Keys.model_fields if key in meta},
        )
        return RunFolder.at(self.path)


def damaged_runs() -> list[DamagedRun]:
    """Those of the workspace."""
    found = []
    for path in folder_paths():
        try:
            RunFolder.at(path)
        except InputError as error:
            if path.exists():
                name = _stored_name(path)
                found.append(DamagedRun(path, name or path.name, str(error), is_recoverable=bool(name)))
    return found


def _stored_name(path: Path) -> str | None:
    with suppress(InputError, ValueError, KeyError):
        meta = Store(path).meta()
        Grid.of(meta["grid"])
        return meta["name"]
    return None


def find_damaged(name: str) -> DamagedRun | None:
    """The damaged run with this name, or this folder's name."""
    return next((one for one in damaged_runs() if name.strip() in (one.name, one.path.name)), None)


def find_folder(name: str) -> RunFolder:
    """The run with this name. Raises InputError if it is missing or damaged."""
    if folder := named(name):
        return folder
    if damaged := find_damaged(name):
        raise InputError(
            f"The run {name} is damaged. {damaged.problem} Recover or remove it with `calibcore runs`.",
            f"The run {name} is damaged. {damaged.problem} Recover or delete it on the Runs page.",
        )
    names = ", ".join(folder.name for folder in all_folders()[:10])
    raise InputError(
        f"There is no run called {name}. " + (f"There are: {names}." if names else "There are none yet.")
    )
