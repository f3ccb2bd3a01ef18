"""Files on disk, in a folder or in an archive, behind one way to open them."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from calibcore.errors import InputError

MAX_BYTES = 8 * 10**9  # of one table, unpacked; the Taste Profile has 3 GB
MAX_MEMBERS = 1_000


@dataclass(frozen=True)
class File:
    name: str  # for messages
    path: PurePosixPath  # in lower case, from the archive's own name on, and without .gz
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    is_gzip: bool

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        check_size(self.name, self.size)
        with unpacking(self.name), self.opener() as stream:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.is_gzip else stream


def check_size(name: str, size: int, limit: int | None = None) -> None:
    limit = limit or MAX_BYTES
    if size > limit:
        raise InputError(
            f"{name} unpacks to more than the limit of {limit / 1e9:g} GB. Leave out the columns that "
            "calibcore does not need, take a sample of the users, or save it as Parquet."
        )


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{name} cannot be unpacked ({error}). Download or save it again.") from error


def members(path: Path) -> list[File]:
    """The files in a zip archive or a folder; any other file is its own only member."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.is_dir():
        found = [
            _on_disk(each, f"{path.absolute().name}/") for each in sorted(path.iterdir()) if each.is_file()
        ]
    elif path.suffix.lower() == ".zip":
        found = _in_zip(path)
    else:
        return [_on_disk(path)]
    if len(found) > MAX_MEMBERS:
        raise InputError(f"{path.name} holds more than {MAX_MEMBERS:,} files. Give the tables on their own.")
    return [file for file in found if not file.path.name.startswith((".", "~$"))]


def _file(name: str, path: str, size: int, opener: Callable[[], AbstractContextManager[IO[bytes]]]) -> File:
    path = path.lower().replace("\\", "/")
    return File(name, PurePosixPath(path.removesuffix(".gz")), size, opener, path.endswith(".gz"))


def _on_disk(path: Path, folder: str = "") -> File:
    return _file(path.name, folder + path.name, path.stat().st_size, lambda: path.open("rb"))


def _in_zip(path: Path) -> list[File]:
    with unpacking(path.name), zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(f"{path.name} needs a password. Unpack it, and give the files that it holds.")
    return [
        _file(
            f"{entry.filename} in {path.name}",
            f"{path.stem}/{entry.filename}",
            entry.file_size,
            partial(_open_member, path, entry),
        )
        for entry in entries
    ]


@contextmanager
def _open_member(path: Path, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(entry) as stream:
        yield stream
