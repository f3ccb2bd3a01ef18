"""The memory and cores that this process may use. A container or a batch queue may allow less than there is.

Linux sets such limits on a control group (cgroup), and they hold for every group below it too. Slurm, for
one, limits a job's group and runs the process some levels further down.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import loky
import psutil

_PROCESS = Path("/proc/self")
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")  # the last is version 1's
_VERSION_2 = ""  # has one tree for all controllers, and so names none


def usable_memory() -> int:
    """In bytes."""
    limits = (_read(group / name).strip() for group in _groups("memory") for name in _MEMORY_LIMITS)
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdecimal())])


def usable_cores() -> int:
    """Those that the process may run on, or as many as its quota of CPU time keeps busy."""
    cores: int = loky.cpu_count()
    for group in _groups("cpu"):
        of_version_1 = (_read(group / name) for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
        match (_read(group / "cpu.max") or " ".join(of_version_1)).split():
            case [quota, period] if quota.isdecimal():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def _groups(controller: str) -> Iterator[Path]:
    """The folders of the process's own group and of its ancestors, as far up as they are mounted."""
    own: dict[str, PurePosixPath] = {}
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    tree = controller if controller in own else _VERSION_2
    for top, folder in _mounts(tree) if tree in own else ():
        if own[tree].is_relative_to(top) and ".." not in own[tree].parts:
            below = own[tree].relative_to(top)
            yield from (folder / group for group in (below, *below.parents))
        else:  # a container may show its own group under another name
            yield folder


def _mounts(tree: str) -> Iterator[tuple[str, Path]]:
    """Each mounted group of the tree, with its folder."""
    for line in _read(_PROCESS / "mountinfo").splitlines():
        mount, _, file_system = (half.split(" ") for half in line.partition(" - "))
        kind, options = file_system[0], file_system[-1].split(",")
        if kind == "cgroup2" if tree == _VERSION_2 else kind == "cgroup" and tree in options:
            yield _unescaped(mount[3]), Path(_unescaped(mount[4]))


def _unescaped(field: str) -> str:
    """The kernel writes spaces and backslashes in a mount's paths as octal codes."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)


def _read(file: Path) -> str:
    """Empty on a system, or in a group, that has no such file."""
    try:
        return file.read_text("utf-8", "surrogateescape")
    except OSError:
        return ""
