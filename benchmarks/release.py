"""This checkout and version 0.1.0 side by side, each with a workspace and compiled code of its own."""

import io
import shutil
import statistics
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Usage, command

CHECKOUT = Path(__file__).parents[1]
RELEASE = "be235e3"  # the commit of 0.1.0


@dataclass(frozen=True)
class Version:
    source: Path
    folder: Path

    def command(self, *words: object) -> Usage:
        """With its bytecode kept, as an installed package's is."""
        return command(
            *words,
            PYTHONPATH=str(self.source),
            PYTHONSAFEPATH="1",  # or the current folder's code would come first
            PYTHONDONTWRITEBYTECODE="",
            PYTHONPYCACHEPREFIX=str(self.folder.parent / "bytecode"),
            NUMBA_CACHE_DIR=str(self.folder / "kernels"),
            CALIBCORE_HOME=str(self.folder / "home"),
        )

    def run(self, *options: object) -> Usage:
        """The run is then removed, so that the next one reuses nothing."""
        usage = self.command("run", *options, "--name", "timed")
        shutil.rmtree(self.folder / "home" / "runs")
        return usage


@contextmanager
def both_versions() -> Iterator[tuple[Version, Version]]:
    """0.1.0, from the checkout's history, and the checkout."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    with TemporaryDirectory() as name, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        folder = Path(name)
        files.extractall(folder / "source", filter="data")
        yield Version(folder / "source", folder / "old"), Version(CHECKOUT, folder / "new")


def compared(versions: Sequence[Version], options: Sequence[object], repeats: int) -> str:
    """The versions take turns, since a machine's speed drifts. Times are medians, and memory the highest."""
    turns = [[version.run(*options) for version in versions] for _ in range(repeats)]
    (old, old_memory), (new, new_memory) = (
        (statistics.median(one.seconds for one in usages), max(one.memory for one in usages))
        for usages in zip(*turns, strict=True)
    )
    return (
        f"{new:.2f} s against {old:.2f} s, {new / old:.2f} of the time; "
        f"{new_memory:.2f} GB against {old_memory:.2f} GB"
    )
