"""Where calibcore keeps datasets and runs, and how it writes there safely."""

import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_data_path

from calibcore.errors import InputError

MAX_NAME_LENGTH = 100
PARTIAL_SUFFIX = ".partial"


def folder(name: str) -> Path:
    """A folder of the workspace: `$CALIBCORE_HOME`, else the user's data directory."""
    home = Path(os.environ.get("CALIBCORE_HOME") or user_data_path("calibcore", appauthor=False))
    path = home.expanduser().absolute() / name
    # A read-only workspace can still be read, and a folder that it lacks is as good as empty.
    if not path.parent.is_dir() or os.access(path.parent, os.W_OK):
        path.mkdir(parents=True, exist_ok=True)
    return path


def shipped(relative: str) -> Path:
    """A file that a wheel holds inside the package, and a checkout beside it."""
    package = Path(__file__).parent
    return package / relative if (package / relative).exists() else package.parent / relative


def checked_name(name: str) -> str:
    """A user's name for a run, a dataset or a recommender: any printable text."""
    name = name.strip()
    if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A name needs 1 to {MAX_NAME_LENGTH} printable characters on one line.")
    return name


def unused(name: str, taken: Collection[str]) -> str:
    """The name, with a number after it if it is taken."""
    numbered = (f"{name[: MAX_NAME_LENGTH - 5]} {number}" for number in count(2))
    return next(one for one in chain([name], numbered) if one not in taken)


def slug(name: str) -> str:
    """The part of a name that is safe in a file name on every platform."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "unnamed"


@contextmanager
def atomically(path: Path, prefix: str = "", flush: bool = True) -> Iterator[Path]:
    """Yield a temporary path, for a file or a folder, that becomes `path` only if the block ends well.

    Without a `prefix` to its name, it is hidden. Without `flush` it is much quicker, but a power cut may
    leave it damaged, so its reader must check it and be able to do without it.
    """
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} into.")
    partial = path.with_name(f"{prefix}.{uuid.uuid4().hex[:12]}{PARTIAL_SUFFIX}")
    try:
        yield partial
        if flush:
            _flush(partial)
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    """After a power cut, a file that was renamed before it reached the disk can be there but empty."""
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("r+b") as stream:  # Windows flushes only what is open for writing
            os.fsync(stream.fileno())


def write_text(path: Path, text: str) -> None:
    """Replace a file of the workspace, whole or not at all."""
    with atomically(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def exporting(path: Path) -> Iterator[BinaryIO]:
    """Write a file in a folder of the user's, where nobody would clear up after a killed process.

    Linux keeps the file nameless until it is whole. Elsewhere it has a name that the user can see.
    """
    with atomically(path, prefix=path.name[:100]) as partial:
        nameless = None
        with suppress(AttributeError, OSError):
            if Path("/proc/self/fd").is_dir():
                nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
        with partial.open("wb") if nameless is None else os.fdopen(nameless, "wb") as sink:
            yield sink
            if nameless is not None:
                sink.flush()
                os.fsync(nameless)
                # Only with a descriptor for the source does Python follow the link in /proc.
                os.link(f"/proc/self/fd/{nameless}", partial, src_dir_fd=nameless, follow_symlinks=True)


def export_text(path: Path, text: str) -> None:
    """Write a file that the user asked for, whole or not at all."""
    with exporting(path) as sink:
        sink.write(text.encode())
