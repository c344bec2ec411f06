"""How much memory a job may take."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kmref
from kmref.runtime import cgroups, memory
from kmref.runtime.validation import all_finite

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


K, FEW, MANY = kmref.RBF(), np.array([0.0, 1.0]), np.linspace(0, 1, 4000)
WIDE = np.outer([1.0, 2.0], MANY)  # two rows of 4,000 targets


def features():
    return kmref.random_fourier(K, dims=1, features=4, rng=0)


JOBS = {
    "matvec": lambda: kmref.matvec(K, MANY, FEW, WIDE),
    "predict": lambda: kmref.fit_ridge(K, FEW, WIDE, ridge=1).predict(MANY),
    "features": lambda: kmref.fit_feature_ridge(features(), FEW, WIDE, ridge=1).predict(MANY),
    "path": lambda: kmref.ridge_path(K, FEW, FEW, ridges=MANY + 1).predict(MANY),
    "attention": lambda: kmref.linear_attention(
        FEW, FEW, WIDE, kmref.positive_features(dims=1, features=4000, rng=0)
    ),
    "converting": lambda: kmref.spectrum(np.broadcast_to(np.float32(1), (4000, 4000))),
    "drawing": lambda: kmref.plots.gram(np.broadcast_to(1.0, (4000, 4000))),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_small_inputs_with_a_large_result_are_refused_first(job, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    with pytest.raises(kmref.TooLargeError, match=r"[MG]B of memory"):
        job()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_under_a_real_limit_a_job_is_done_or_else_refused():
    from tests.capped_child import TOO_LARGE, WITHIN_REACH

    # Each further thread would reserve address space of its own.
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command, root = [sys.executable, "-m", "tests.capped_child"], Path(__file__).parents[1]
    done = subprocess.run(command, cwd=root, env=one_thread, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    found = list(map(json.loads, done.stdout.splitlines()))
    expected = dict.fromkeys(TOO_LARGE, "TooLargeError") | dict.fromkeys(WITHIN_REACH, "done")
    assert {name: ending for name, ending, _ in found} == expected
    for name, _, message in found[: len(TOO_LARGE)]:
        assert re.search(r"would take .* [MG]B of memory and .* is available; \w", message), name


BEFORE_THE_COMPILER_LOADS = """
import resource, numpy as np, psutil, kmref
fit, k = kmref.fit_svm, kmref.RBF()
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8,) * 2)
fit(k, np.arange(500), np.arange(500) % 2)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_limit_that_leaves_no_room_for_the_compiler_is_named():
    done = subprocess.run([sys.executable, "-c", BEFORE_THE_COMPILER_LOADS], capture_output=True)
    assert re.search(r"TooLargeError: loading the compiler.*ulimit -v", done.stderr.decode())


@pytest.mark.parametrize("last", [np.nan, np.inf, -np.inf, 1e308])
def test_a_large_array_is_searched_for_what_is_not_finite(last):
    assert all_finite(np.broadcast_to([1e308] * 999 + [last], (5000, 1000))) == (last == 1e308)
