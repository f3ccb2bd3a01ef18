"""The limits of control groups, on made-up folders."""

from types import SimpleNamespace

import pytest

from calibcore.planning import machine

GB = 10**9
UNLIMITED = 9223372036854771712  # as version 1 writes it
VERSION_2 = [("/", "cgroup2", "rw,nsdelegate")]
VERSION_1 = [("/", "cgroup", "rw,memory"), ("/", "cgroup", "rw,cpu,cpuacct"), ("/", "cgroup", "rw,cpuset")]


def put_in_groups(monkeypatch, tmp_path, membership, mounts, files):
    """On a machine of 64 GB and 32 cores. Returns the folder of the mounts, which are numbered."""
    groups = tmp_path / "control groups"
    lines = ["21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
    for number, (top, kind, options) in enumerate(mounts):
        (groups / str(number)).mkdir(parents=True)
        folder = str(groups / str(number)).replace(" ", r"\040")
        lines.append(f"3{number} 21 0:2{number} {top} {folder} rw,nosuid - {kind} cgroup {options}")
    for name, value in files.items():
        (groups / name).parent.mkdir(parents=True, exist_ok=True)
        (groups / name).write_text(f"{value}\n")
    if membership:
        (tmp_path / "cgroup").write_text(membership + "\n")
        (tmp_path / "mountinfo").write_text("\n".join(lines) + "\n")
    monkeypatch.setattr(machine, "_PROCESS", tmp_path)
    monkeypatch.setattr(
        machine, "psutil", SimpleNamespace(virtual_memory=lambda: SimpleNamespace(total=64 * GB))
    )
    monkeypatch.setattr(machine, "loky", SimpleNamespace(cpu_count=lambda: 32))
    return groups


CASES = {
    "no control groups": ("", [], {}, 64, 32),
    "none mounted": ("0::/job", [], {}, 64, 32),
    "no limit": ("0::/job", VERSION_2, {"0/job/memory.max": "max", "0/job/cpu.max": "max 100000"}, 64, 32),
    "more than there is": (
        "0::/job",
        VERSION_2,
        {"0/job/memory.max": 99 * GB, "0/job/cpu.max": "9900000 100000"},
        64,
        32,
    ),
    "a container": ("0::/", VERSION_2, {"0/memory.max": 2 * GB, "0/cpu.max": "50000 100000"}, 2, 1),
    "the tightest ancestor, and no neighbour": (
        "0::/slurm/job:7/step/task",
        VERSION_2,
        {
            "0/slurm/memory.max": 60 * GB,
            "0/slurm/cpu.max": "250000 100000",
            "0/slurm/job:7/memory.max": 8 * GB,
            "0/slurm/job:7/step/memory.max": 16 * GB,
            "0/slurm/job:7/step/cpu.max": "800000 100000",
            "0/slurm/job:7/step/task/memory.max": "max",
            "0/slurm/job:8/memory.max": GB,
            "0/slurm/job:8/cpu.max": "100000 100000",
        },
        8,
        3,
    ),
    "a limit that throttles": ("0::/job", VERSION_2, {"0/job/memory.high": 5 * GB}, 5, 32),
    "version 1, beside an empty version 2": (
        "5:memory:/slurm/job/step\n4:cpu,cpuacct:/batch/job\n3:cpuset:/other\n0::/",
        VERSION_1 + VERSION_2,
        {
            "0/memory.limit_in_bytes": UNLIMITED,
            "0/slurm/job/memory.limit_in_bytes": 6 * GB,
            "0/slurm/job/step/memory.limit_in_bytes": UNLIMITED,
            "1/batch/cpu.cfs_quota_us": 200000,
            "1/batch/cpu.cfs_period_us": 50000,
            "1/batch/job/cpu.cfs_quota_us": -1,
            "1/batch/job/cpu.cfs_period_us": 100000,
        },
        6,
        4,
    ),
    "a group within a container that sees only its own": (
        "5:memory:/docker/abc/job",
        [("/docker/abc", "cgroup", "rw,memory")],
        {"0/memory.limit_in_bytes": 9 * GB, "0/job/memory.limit_in_bytes": 3 * GB},
        3,
        32,
    ),
    "a mount under another name": (
        "5:memory:/",
        [("/docker/abc", "cgroup", "rw,memory")],
        {"0/memory.limit_in_bytes": 9 * GB},
        9,
        32,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_memory_and_cores_are_the_least_that_any_enclosing_group_allows(case, tmp_path, monkeypatch):
    membership, mounts, files, gigabytes, cores = CASES[case]
    put_in_groups(monkeypatch, tmp_path, membership, mounts, files)
    assert (machine.usable_memory(), machine.usable_cores()) == (gigabytes * GB, cores)
