"""A whole check through a child process, and an export of vectors."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kmref
from benchmarks.harness import Row
from kmref.checking.vectors import draw_vectors, save_vectors
from kmref.laws import operation_named
from kmref.subjects.process import ChildProcess

EXAMPLES = Path(__file__).parents[1] / "examples"


def _in_process() -> None:
    def rbf(k, X, Z):
        return np.exp(-k.gamma * ((X[:, None] - Z[None]) ** 2).sum(-1))

    kmref.check(rbf, "rbf").require()


def _through(*argv: str | Path) -> None:
    with ChildProcess(argv, operation_named("gram")) as program:
        kmref.check(program, "rbf").require()


def rows() -> Iterator[Row]:
    yield Row("check gram, rbf: a NumPy function", _in_process, {})
    with tempfile.TemporaryDirectory() as folder:
        program, file = Path(folder, "rbf"), Path(folder, "vectors.json")
        if shutil.which("gcc"):
            subprocess.run(["gcc", "-O2", EXAMPLES / "rbf.c", "-o", program, "-lm"], check=True)
            yield Row("check gram, rbf: a C program", lambda: _through(program), {})
        if shutil.which("node"):
            script = EXAMPLES / "rbf.js"
            yield Row("check gram, rbf: a Node program", lambda: _through("node", script), {})
        yield Row("vectors of gram, rbf", lambda: save_vectors(draw_vectors("rbf"), file), {})
        yield Row("vectors of gram, all", lambda: save_vectors(draw_vectors(), file), {}, slow=True)
