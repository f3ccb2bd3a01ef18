"""Whether a run or a study is under way: its coordinator's notes, and the lock that it holds."""

import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from calibcore import workspace
from calibcore.errors import InputError
from calibcore.storage.progress import Progress

State = Literal["running", "finished", "cancelled", "failed", "interrupted"]
_SECONDS_TO_START = 20
_RESERVE_BYTES = 1 << 16


@dataclass(frozen=True)
class Status:
    """The state as a reader finds it."""

    state: State
    progress: Progress
    error: str = ""


class Note(BaseModel):
    """What a coordinator last wrote down, in `status.json`."""

    progress: Progress = Progress()
    state: State = "interrupted"  # once nobody holds the lock
    error: str = ""
    starts_by: float = 0.0


@dataclass(frozen=True)
class Activity(ABC):
    """Work that has a folder in the workspace, and that can be followed, cancelled and resumed."""

    kind: ClassVar[str]
    path: Path

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def is_finished(self) -> bool: ...

    def noted(self) -> Note:
        """The coordinator's last note, or an empty one."""
        try:
            return Note.model_validate_json((self.path / "status.json").read_bytes())
        except (OSError, ValueError):
            return Note()

    def note(self, **status: Any) -> None:
        """Replace the note with one that has these fields."""
        # Windows refuses while a page reads the file; the next note will do.
        with (
            suppress(PermissionError),
            workspace.atomically(self.path / "status.json", flush=False) as partial,
        ):
            partial.write_text(Note(**status).model_dump_json(), "utf-8")

    def note_stop(self, state: State, error: str = "") -> None:
        """Record why it stopped, as far as the disk allows."""
        (self.path / "reserve").unlink(missing_ok=True)  # room for this note on a full disk
        (self.path / "cancel").unlink(missing_ok=True)
        with suppress(OSError):
            self.note(progress=self.noted().progress, state=state, error=error)

    def status(self) -> Status:
        """It counts as running only while a coordinator holds its lock, or is about to."""
        noted = self.noted()
        is_alive = not self.is_finished and (time.time() < noted.starts_by or is_locked(self.path))
        if self.is_finished:
            return Status("finished", Progress(share=1.0))
        noted = noted if is_alive else self.noted()  # it may have stopped, and said why, in between
        return Status("running" if is_alive else noted.state, noted.progress, noted.error)

    def expect_start(self) -> None:
        """Count as running from now, although the coordinator has yet to take the lock."""
        (self.path / "cancel").unlink(missing_ok=True)
        self.note(starts_by=time.time() + _SECONDS_TO_START)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be its one coordinator."""
        lock = FileLock(self.path / "lock", timeout=1)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"The {self.kind} {self.name} is already under way in another process."
            ) from None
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
