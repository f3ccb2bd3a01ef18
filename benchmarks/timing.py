"""Timing calls and whole commands."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil
from threadpoolctl import threadpool_limits

from calibcore import workspace
from calibcore.datasets import library
from calibcore.datasets.source import Source

ML_1M = Path(os.environ.get("CALIBCORE_ML_1M", "ml-1m.zip"))
Row = tuple[str, str, str]  # the work, its result, and its target


def ml_1m() -> str:
    """The dataset's name, once it is in the workspace: from `$CALIBCORE_ML_1M`, else by download."""
    return (library.add(Source(ML_1M)) if ML_1M.exists() else library.download("ml-1m")).name


def best_seconds(
    call: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    seconds = []
    with threadpool_limits(1 if clock is time.process_time else None):  # CPU time is of one thread
        for _ in range(repeats):
            began = clock()
            call()
            seconds.append(clock() - began)
    return min(seconds)


@dataclass(frozen=True)
class Usage:
    seconds: float
    memory: float  # GB at the peak: the resident sizes of all processes, added up
    disk: float  # GB that the runs grew by
    peak_disk: float
    estimate: str  # what the command said before it began

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s, {self.memory:.2f} GB, {self.disk:.2f} GB on disk ({self.peak_disk:.2f} "
            "at the peak)"
        )


def _disk() -> float:
    total = 0
    for folder, _, names in os.walk(workspace.folder("runs")):
        for name in names:
            with suppress(OSError):
                total += Path(folder, name).stat().st_size
    return total / 1e9


def command(*words: object, **environment: str) -> Usage:
    """Run `calibcore WORDS`, and watch it."""
    began = time.perf_counter()
    before = _disk()
    memory = 0
    peak_disk = 0.0
    with TemporaryFile("w+") as log:
        arguments = [sys.executable, "-m", "calibcore", *map(str, words)]
        process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=log, env=os.environ | environment)
        while True:
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.1)
                break
            with suppress(psutil.Error):
                memory = max(
                    memory, sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
                )
            peak_disk = max(peak_disk, _disk() - before)
        seconds = time.perf_counter() - began
        log.seek(0)
        said = log.read()
    if code:
        raise RuntimeError(said)
    grown = _disk() - before
    return Usage(seconds, memory / 1e9, grown, max(peak_disk, grown), said.partition("About ")[2].strip())
