"""How much memory a job may take."""

import pytest

from kmref.runtime import cgroups

V2_MOUNT = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
V1_MOUNTS = (
    "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
    "40 36 0:36 {} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
    "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
)


def v2(folder, limit, charge, stat=""):
    files = {"max": limit, "current": charge, "stat": stat}
    return {f"sys/fs/cgroup/{folder}/memory.{name}": text for name, text in files.items()}


def v1(folder, limit, charge, stat=""):
    files = {"limit_in_bytes": limit, "usage_in_bytes": charge, "stat": stat}
    return {f"sys/fs/cgroup/memory/{folder}/memory.{name}": text for name, text in files.items()}


MACHINES = {
    "a step of a job, whose other steps use 600": (
        "0::/job/step",
        V2_MOUNT,
        v2("job", 1000, 700) | v2("job/step", "max", 100),
        300,
    ),
    "cached files can go, and shared memory cannot": (
        "0::/job",
        V2_MOUNT,
        v2("job", 1000, 900, "file 700\nshmem 200\nactive_file 100\ninactive_file 400"),
        600,
    ),
    "a container with a namespace": ("0::/", V2_MOUNT, v2("", 1000, 100), 900),
    "version 1 beside version 2": (
        "4:memory:/slurm/job\n1:cpu:/other\n0::/",
        V1_MOUNTS.format("/"),
        v1("slurm/job", 1000, 500, "inactive_file 1\ntotal_inactive_file 200")
        | v1("slurm", 2**63 - 4096, 9000)
        | v1("other", 10, 0),
        700,
    ),
    "a container that sees the host's name for its group": (
        "4:memory:/docker/abc",
        V1_MOUNTS.format("/docker/abc"),
        v1("", 1000, 100),
        900,
    ),
    "no limit": ("0::/user.slice", V2_MOUNT, v2("user.slice", "max", 100), None),
    "no control groups": ("", "", {}, None),
}


@pytest.mark.parametrize(("groups", "mounts", "files", "room"), MACHINES.values(), ids=MACHINES)
def test_the_tightest_control_group_counts(tmp_path, groups, mounts, files, room):
    for name, text in (files | {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    assert min(cgroups.rooms(tmp_path), default=None) == room
