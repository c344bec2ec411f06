"""Each command takes a user's kernel from a file that it names."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
# It has the name of one of kmref's kernels, and another formula.
KERNELS = """
from dataclasses import dataclass
import kmref
from kmref.arithmetic import sqdist

print("noise on import")

@dataclass(frozen=True)
class Laplacian(kmref.Kernel):
    lengthscale: float = 1.0

    @staticmethod
    def formula(x, z, lengthscale):
        return 1 / (1 + sqdist(x, z, lengthscale))

WIDE = Laplacian(2.0)
"""
SUBJECTS = """
def sound(k, X, Z):
    return 1 / (1 + (((X[:, None] - Z) / k.lengthscale) ** 2).sum(-1))

def faulty(k, X, Z):
    return sound(k, X, Z) ** 2
"""


@pytest.fixture
def kmref(tmp_path):
    (tmp_path / "my kernels.py").write_text(KERNELS)
    (tmp_path / "subjects.py").write_text(SUBJECTS)

    def run(line):
        words = [sys.executable, "-m", *shlex.split(line)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.mark.calibration
def test_a_failure_replays_only_where_the_command_names_the_file(kmref):
    options = "--kernel 'my kernels.py:Laplacian' --seconds 0 --save c.json"
    found = kmref(f"kmref check subjects.py:faulty {options}")
    assert found.returncode == 1, found.stderr
    replay = "kmref replay c.json --kernel 'my kernels.py:Laplacian' subjects.py:faulty"
    assert replay in found.stdout
    assert kmref(replay.replace("faulty", "sound")).returncode == 0
    unnamed = kmref("kmref replay c.json subjects.py:sound")
    assert unnamed.returncode == 2 and "--kernel FILE.py:NAME" in unnamed.stderr
    assert "noise on import" not in unnamed.stdout + unnamed.stderr


@pytest.mark.calibration
def test_audit_and_vectors_take_a_kernel_of_ones_own(kmref, tmp_path):
    X = np.arange(4.0)
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "K.npy", 3 / (1 + (X[:, None] - X) ** 2 / 4))
    done = kmref(
        "kmref audit K.npy --points X.npy --json --kernel 'my kernels.py:3 * Laplacian(2)'"
    )
    assert json.loads(done.stdout)["verdict"] == "right"
    done = kmref("kmref vectors --kernel 'my kernels.py:WIDE' --rounds 1 --dtype float16")
    kernel = json.loads(done.stdout)["vectors"][0]["arguments"]["kernel"]
    assert kernel == {"kind": "my.Laplacian", "lengthscale": 2.0}


@pytest.mark.calibration
def test_pytest_takes_a_kernel_of_ones_own(kmref, tmp_path):
    options = f"--subject={tmp_path}/subjects.py:sound '--kernel={tmp_path}/my kernels.py:WIDE'"
    done = kmref(f"pytest {ROOT / 'properties'} {options} -q -p no:cacheprovider")
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [("gone.py:K", "no such file"), ("math:pi", "not a kernel"), ("math:K", "nothing named")],
)
def test_an_address_that_holds_no_kernel_is_named(text, message):
    from kmref.subjects.loading import load_kernel

    with pytest.raises(ValueError, match=message):
        load_kernel(text)
    assert load_kernel("RBF().on('a.py:b')") == "RBF().on('a.py:b')"
