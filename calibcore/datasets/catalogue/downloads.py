"""Fetching a catalogue entry's files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pooch

from calibcore.datasets.catalogue.entries import CATALOGUE, Download
from calibcore.datasets.source import Source
from calibcore.errors import InputError

OnProgress = Callable[[int, int], None]  # bytes so far and in all (0 if unknown), of the current file
CHUNK_BYTES = 1 << 18


@dataclass
class _Progress:
    """The part of tqdm's interface that pooch calls."""

    report: OnProgress
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        self.report(min(self.done, self.total or self.done), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        """Nothing is held open."""


def fetch(key: str, folder: Path, on_progress: OnProgress | None) -> Source:
    """Download into `folder`, and return the source that reads what arrived."""
    paths = [_fetch_file(key, download, folder, on_progress) for download in CATALOGUE[key].downloads]
    if key == "taste-profile":
        return Source(paths[0], paths[1], tracks=paths[2])
    return Source(paths[0] if len(paths) == 1 else folder)


def _fetch_file(key: str, download: Download, folder: Path, on_progress: OnProgress | None) -> Path:
    progress = _Progress(on_progress) if on_progress else False
    downloader = pooch.HTTPDownloader(progressbar=progress, chunk_size=CHUNK_BYTES, timeout=30)
    checksum = download.md5 and f"md5:{download.md5}"
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(
            pooch.retrieve(
                download.url, checksum, download.url.rpartition("/")[2], folder, downloader=downloader
            )
        )
    except (OSError, ValueError) as error:  # requests raises OSErrors, and a wrong checksum is a ValueError
        files = "TRIPLETS --items GENRES --tracks TRACKS" if key == "taste-profile" else "ARCHIVE"
        problem = f"{download.url} could not be downloaded: {_cause(error)}."
        remedy = "Try again later, or get it in your browser and"
        raise InputError(
            f"{problem} {remedy} use the file that you have: `calibcore datasets add {key} --ratings "
            f"{files}`.",
            f"{problem} {remedy} choose “Use a file I have”.",
        ) from error


def _cause(error: Exception) -> str:
    if "certificate has expired" in str(error):
        return "the server's certificate has expired, which only its publisher can mend"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate could not be verified; it has lapsed, or a proxy replaced it"
    return str(error) if isinstance(error, OSError) else "its checksum is not the publisher's"
