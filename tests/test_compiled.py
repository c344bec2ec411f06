"""The decorator that compiles a loop: its signature, its cache, and what interrupts it."""

import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import kmref
from kmref.arithmetic.compensated import accurate_sum, two_product, two_sum
from kmref.arithmetic.elementary import exp

HELPER = "def step(x):\n    return x + {}\n"
LOOP = """
from helper import step
from kmref.runtime.compiled import compiled

@compiled
def loop(x: float) -> float:
    return step(x)

print(loop(1))
"""


def run(folder, program=LOOP, **environment):
    (folder / "loop.py").write_text(program)
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, folder / "loop.py"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_the_cache_follows_a_helper_in_another_file_and_survives_damage(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert run(tmp_path).stdout == "2.0\n"
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    assert run(tmp_path).stdout == "3.0\n"
    stored = list(tmp_path.glob("__pycache__/*.nbc"))
    assert stored
    for file in stored:
        file.write_bytes(b"")
    assert run(tmp_path).stdout == "3.0\n"


def test_a_loop_runs_where_nothing_can_be_written(tmp_path):
    """A file stands where each cache folder would go, which stops even the superuser."""
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    (blocked := tmp_path / "__pycache__").touch()
    result = run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert (result.stdout, result.stderr) == ("2.0\n", "")


DURING_THE_IMPORT = """
import os, signal, sys, threading, kmref

class Finder:
    def find_spec(self, name, *rest):
        if name == "numba.core.decorators":
            sys.meta_path.remove(self)
            {}

kernel, importing = kmref.RBF(), threading.Event()
sys.meta_path.insert(0, Finder())
"""


def test_ctrl_c_while_numba_loads_leaves_kmref_working(tmp_path):
    program = """
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
try:
    kernel([0.0])
except KeyboardInterrupt:
    print(kernel([0.0]))
"""
    press = "signal.raise_signal(signal.SIGINT)"
    assert run(tmp_path, DURING_THE_IMPORT.format(press) + program).stdout == "[[1.]]\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_child_forked_while_another_thread_compiles_can_compile(tmp_path):
    program = """
threading.Thread(target=kernel, args=[[0.0]]).start()
importing.wait()
if not os.fork():
    signal.alarm(60)
    print(kmref.Laplacian()([0.0]), flush=True)
    os._exit(0)
os.wait()
"""
    assert run(tmp_path, DURING_THE_IMPORT.format("importing.set()") + program).stdout == "[[1.]]\n"


@pytest.mark.parametrize("kernel", [kmref.RBF(), kmref.Laplacian(np.arange(1, 8))], ids=repr)
def test_any_layout_gives_the_same_bits(kernel):
    X = np.random.default_rng(0).normal(size=(41, 7))
    unaligned = np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape)  # and read-only
    for same in np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], unaligned:
        assert np.array_equal(kernel(same), kernel(X))
    assert np.array_equal(kernel(X, X[3:4]), kernel(X)[:, 3:4])


def test_a_number_has_the_same_exponential_wherever_it_stands():
    x = np.random.default_rng(0).uniform(-700, 700, 1001)
    assert exp(x).tolist() == [exp(value) for value in x]


def test_the_plain_python_of_the_compensated_steps_is_exact():
    for a, b in np.random.default_rng(0).uniform(-2, 2, (50, 2)).tolist():
        assert sum(map(Fraction, two_product(a, b))) == Fraction(a) * Fraction(b)
        assert sum(map(Fraction, two_sum(a, b / 1e9))) == Fraction(a) + Fraction(b / 1e9)
    assert accurate_sum(np.array([1e200, 3, 1e100, -1e200, 0.25, -1e100])) == 3.25
