"""Audits of saved matrices. The peer is the usual check, which has no allowance and no verdict."""

import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import kmref
from benchmarks.harness import Row

KERNEL = kmref.RBF(2.0)


def _points(n: int, dtype: str) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(n, 8)).astype(dtype)


def _usual_check(K: np.ndarray, X: np.ndarray) -> bool:
    return np.allclose(K, rbf_kernel(X.astype(float), gamma=KERNEL.gamma), rtol=1e-5, atol=0)


def _passes(*arguments: object) -> bool:
    return kmref.audit(*arguments).verdict in ("right", "unstable")


def _large_file(folder: str, dtype: str, n: int = 20_000) -> tuple[Path, np.ndarray]:
    """scikit-learn's matrix, with one 16 × 16 tile off by 0.1%."""
    path, X = Path(folder, "K.npy"), _points(n, dtype)
    K = np.lib.format.open_memmap(path, "w+", dtype, (n, n))
    for start in range(0, n, 500):
        K[start : start + 500] = rbf_kernel(X[start : start + 500], X, gamma=KERNEL.gamma)
    K[12_345:12_361, 777:793] *= 1.001
    K.flush()
    return path, X


def _finds_the_tile(path: Path, X: np.ndarray) -> bool:
    report = kmref.audit(path, KERNEL, X)
    row, column = report.worst.index
    assert report.verdict == "wrong" and 12_345 <= row < 12_361 and 777 <= column < 793, report
    return True


def rows() -> Iterator[Row]:
    for n, dtype in ((20, "float64"), (4000, "float64"), (4000, "float32")):
        X = _points(n, dtype)
        K = rbf_kernel(X, gamma=KERNEL.gamma)
        peers = {"allclose": partial(_usual_check, K, X)}
        yield Row(f"audit, n = {n:,}, {dtype}", partial(_passes, K, KERNEL, X), peers)
    with tempfile.TemporaryDirectory() as folder:
        X, path = _points(1000, "float64"), Path(folder, "K.csv")
        np.savetxt(path, KERNEL(X), "%.6f", ",")
        yield Row("audit, n = 1,000, CSV with 6 decimals", partial(_passes, path, KERNEL, X), {})
    for dtype in ("float32", "float64"):
        with tempfile.TemporaryDirectory() as folder:
            # A row that is not run must not write gigabytes, so the first of the two writes them.
            file = cache(partial(_large_file, folder, dtype))
            name = f"n = 20,000, {dtype}"
            yield Row(f"write the file, {name}", file, {}, slow=True)
            yield Row(
                f"audit a mapped file with one bad tile, {name}",
                lambda file=file: _finds_the_tile(*file()),
                {},
                slow=True,
            )
