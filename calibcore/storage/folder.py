"""One folder a run: its name, its state, and the lock that its coordinator holds while it lives."""

import json
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from calibcore import workspace
from calibcore.errors import InputError
from calibcore.experiment.grid import Grid
from calibcore.storage.manifest import Manifest
from calibcore.storage.progress import Progress

State = Literal["running", "finished", "cancelled", "failed", "interrupted"]
MANIFEST = "run.json"
RUN_FILE = "run.duckdb"
_SECONDS_TO_START = 20
_RESERVE_BYTES = 1 << 16


@dataclass(frozen=True)
class Status:
    """A run's state as a reader finds it."""

    state: State
    progress: Progress
    error: str = ""


class Note(BaseModel):
    """What a run's coordinator last wrote down, in `status.json`."""

    progress: Progress = Progress()
    state: State = "interrupted"  # once nobody holds the lock
    error: str = ""
    starts_by: float = 0.0


@dataclass(frozen=True)
class RunFolder:
    """A run in the workspace."""

    path: Path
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

    def noted(self) -> Note:
        """The coordinator's last note, or an empty one."""
        try:
            return Note.model_validate_json((self.path / "status.json").read_bytes())
        except (OSError, ValueError):
            return Note()

    def note(self, **status: Any) -> None:
        """Replace the note with one that has these fields."""
        with suppress(PermissionError):  # Windows refuses while a page reads the file; the next note will do
            workspace.write_text(self.path / "status.json", Note(**status).model_dump_json())

    def note_stop(self, state: State, error: str = "") -> None:
        """Record why the run stopped, as far as the disk allows."""
        (self.path / "reserve").unlink(missing_ok=True)  # room for this note on a full disk
        (self.path / "cancel").unlink(missing_ok=True)
        with suppress(OSError):
            self.note(progress=self.noted().progress, state=state, error=error)

    def status(self) -> Status:
        """A run counts as running only while a coordinator holds its lock, or is about to."""
        noted = self.noted()
        is_alive = not self.file.exists() and (time.time() < noted.starts_by or is_locked(self.path))
        if self.file.exists():
            return Status("finished", Progress(share=1.0))
        noted = noted if is_alive else self.noted()  # it may have stopped, and said why, in between
        return Status("running" if is_alive else noted.state, noted.progress, noted.error)

    def expect_start(self) -> None:
        """Count as running from now, although the coordinator has yet to take the lock."""
        (self.path / "cancel").unlink(missing_ok=True)
        self.note(starts_by=time.time() + _SECONDS_TO_START)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the run's one coordinator."""
        lock = FileLock(self.path / "lock", timeout=1)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"The run {self.name} is already under way in another process.") from None
        try:
            if not self.noted().starts_by:
                # Any request to cancel was meant for a coordinator that has since been killed.
                (self.path / "cancel").unlink(missing_ok=True)
            for leftover in list(self.path.rglob(f".*{workspace.PARTIAL_SUFFIX}*")):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
            yield
        finally:
            (self.path / "reserve").unlink(missing_ok=True)
            lock.release()

    def reserve_room(self) -> None:
        """Set a little of the disk aside, so that a full one can still be reported."""
        (self.path / "reserve").write_bytes(bytes(_RESERVE_BYTES))

    def cancel(self) -> None:
        """Ask the coordinator to stop. It looks whenever it reports progress."""
        if self.status().state == "running":
            (self.path / "cancel").touch()

    @property
    def is_cancelled(self) -> bool:
        return (self.path / "cancel").exists()

    def rename(self, name: str) -> None:
        """Change its name. The folder keeps its path, so a run under way goes on."""
        if name.strip() != self.name:
            with _claiming(name) as name:
                stored = json.loads((self.path / MANIFEST).read_bytes())
                workspace.write_text(self.path / MANIFEST, json.dumps(stored | {"name": name}))


def is_locked(path: Path) -> bool:
    """Whether a coordinator is at work in this folder."""
    if not path.exists():
        return False
    try:
        # Another reader may hold it briefly.
        with FileLock(path / "lock", timeout=0.02, poll_interval=0.005):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only workspace, in which no run can be under way
        return False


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
    """`name`, numbered if a run has it."""
    return workspace.unused(name, {folder.name for folder in all_folders()})


@contextmanager
def _claiming(name: str) -> Iterator[str]:
    name = workspace.checked_name(name)
    with FileLock(workspace.folder("runs") / "names.lock"):
        if named(name):
            raise InputError(
                f"A run called {name} exists, and a run is never overwritten. Choose another name."
            )
        yield name


def write_manifest(path: Path, name: str, **fields: Any) -> None:
    """Make a folder a run, under a name that no other has."""
    with _claiming(name) as name:
        manifest = Manifest(name=name, **{"created": time.time(), **fields})
        workspace.write_text(path / MANIFEST, manifest.model_dump_json())


def new_folder(name: str, file: Path | None = None, **fields: Any) -> RunFolder:
    """A run with this manifest, and with a copy of the finished `file` if there is one."""
    path = workspace.folder("runs") / f"{workspace.slug(name)}-{uuid.uuid4().hex[:8]}"
    with ExitStack() as until_it_is_listed, workspace.atomically(path) as hidden:
        hidden.mkdir()
        if file:
            shutil.copyfile(file, hidden / RUN_FILE)
        name = until_it_is_listed.enter_context(_claiming(name))
        manifest = Manifest(name=name, created=time.time(), **fields)
        (hidden / MANIFEST).write_text(manifest.model_dump_json(), "utf-8")
    return RunFolder(path, manifest)
