"""One folder a run: its name, its state, and the lock that its coordinator holds while it lives."""

import json
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from calibcore import workspace
from calibcore.errors import InputError
from calibcore.runs.progress import Progress

State = Literal["running", "finished", "cancelled", "failed", "interrupted"]
_SECONDS_TO_START = 20
_RESERVE_BYTES = 1 << 16


@dataclass(frozen=True)
class Status:
    state: State
    progress: Progress
    error: str = ""


@dataclass(frozen=True)
class RunFolder:
    """`manifest` holds the name, the grid and the keys of the run's splits and candidates."""

    path: Path
    manifest: dict[str, Any]

    @classmethod
    def at(cls, path: Path) -> "RunFolder":
        return cls(path, json.loads((path / "run.json").read_bytes()))

    @property
    def name(self) -> str:
        return self.manifest["name"]

    @property
    def file(self) -> Path:
        return self.path / "run.duckdb"

    def noted(self) -> dict[str, Any]:
        try:
            return json.loads((self.path / "status.json").read_bytes())
        except (OSError, ValueError):
            return {}

    def note(self, **status: Any) -> None:
        with suppress(PermissionError):  # Windows refuses while a page reads the file; the next note will do
            _write_json(self.path / "status.json", status)

    def note_progress(self, progress: Progress) -> None:
        self.note(progress=asdict(progress))

    def note_stop(self, state: State, error: str = "") -> None:
        (self.path / "reserve").unlink(missing_ok=True)  # room for this note on a full disk
        (self.path / "cancel").unlink(missing_ok=True)
        with suppress(OSError):
            self.note(progress=self.noted().get("progress", {}), state=state, error=error)

    def status(self) -> Status:
        noted = self.noted()
        is_alive = not self.file.exists() and (time.time() < noted.get("starts_by", 0) or self._is_locked())
        if self.file.exists():
            return Status("finished", Progress(share=1.0))
        noted = noted if is_alive else self.noted()  # it may have stopped, and said why, in between
        state: State = "running" if is_alive else noted.get("state", "interrupted")
        return Status(state, Progress(**noted.get("progress", {})), noted.get("error", ""))

    def _is_locked(self) -> bool:
        if not (self.path / "run.json").exists():
            return False
        try:
            # Another reader may hold it briefly.
            with FileLock(self.path / "lock", timeout=0.02, poll_interval=0.005):
                return False
        except Timeout:
            return True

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
            if "starts_by" not in self.noted():
                # Any request to cancel was meant for a coordinator that has since been killed.
                (self.path / "cancel").unlink(missing_ok=True)
            for leftover in list(self.path.rglob(f".*{workspace.PARTIAL_SUFFIX}*")):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
            yield
        finally:
            (self.path / "reserve").unlink(missing_ok=True)
            lock.release()

    def reserve_room(self) -> None:
        (self.path / "reserve").write_bytes(bytes(_RESERVE_BYTES))

    def cancel(self) -> None:
        if self.status().state == "running":
            (self.path / "cancel").touch()

    @property
    def is_cancelled(self) -> bool:
        return (self.path / "cancel").exists()

    def rename(self, name: str) -> None:
        if name.strip() != self.name:
            with _claiming(name) as name:
                _write_json(self.path / "run.json", self.manifest | {"name": name})

    def delete(self) -> None:
        if self.status().state == "running":
            raise InputError(f"The run {self.name} is under way. Cancel it first.")
        (self.path / "run.json").unlink(missing_ok=True)  # from here on nobody lists it
        shutil.rmtree(self.path, ignore_errors=True)


def _write_json(path: Path, content: dict[str, Any]) -> None:
    workspace.write_text(path, json.dumps(content))


def all_folders() -> list[RunFolder]:
    """Newest first."""
    folders = []
    for manifest in workspace.folder("runs").glob("[!.]*/run.json"):
        with suppress(OSError, ValueError):  # deleted just now, or damaged: the others still open
            folders.append(RunFolder.at(manifest.parent))
    return sorted(folders, key=lambda folder: -folder.manifest["created"])


def named(name: str) -> RunFolder | None:
    return next((folder for folder in all_folders() if folder.name == name.strip()), None)


def find_folder(name: str) -> RunFolder:
    if folder := named(name):
        return folder
    names = ", ".join(folder.name for folder in all_folders()[:10])
    raise InputError(
        f"There is no run called {name}. " + (f"There are: {names}." if names else "There are none yet.")
    )


def unused_name(name: str) -> str:
    taken, stem = {folder.name for folder in all_folders()}, name[: workspace.MAX_NAME_LENGTH - 5]
    return next(one for one in (name, *(f"{stem} {n}" for n in range(2, len(taken) + 3))) if one not in taken)


@contextmanager
def _claiming(name: str) -> Iterator[str]:
    name = workspace.checked_name(name)
    with FileLock(workspace.folder("runs") / "names.lock"):
        if named(name):
            raise InputError(
                f"A run called {name} exists, and a run is never overwritten. Choose another name."
            )
        yield name


@contextmanager
def new_folder(name: str, manifest: dict[str, Any]) -> Iterator[Path]:
    """Yield a folder to fill. It becomes a run, under a name that no other has, when the block ends."""
    path = workspace.folder("runs") / f"{workspace.slug(name)}-{uuid.uuid4().hex[:8]}"
    path.mkdir()
    try:
        yield path
        with _claiming(name) as name:
            _write_json(path / "run.json", {**manifest, "name": name, "created": time.time()})
    except BaseException:
        shutil.rmtree(path, ignore_errors=True)
        raise
