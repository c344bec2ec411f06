"""SciPy's default `eigh` now and then loses thousands of ulps. Code that uses it is still right."""

import numpy as np
import pytest
from scipy import linalg

import kmref
from kmref.cases.precision import Precision
from kmref.checking.judging import judge
from kmref.checking.plan import make_plan
from kmref.operations.nystrom import NYSTROM
from kmref.operations.pca import PCA
from kmref.operations.ridge import RIDGE
from tests.zoo import nystrom, pca, ridge

KERNEL = kmref.RBF(1.0)
RIDGE_AMOUNT = 0.125


def least_orthogonal(matrix_of, precision):
    """The 20 of 1,500 small point sets on which the eigenvectors are worst."""

    def loss(X):
        vectors = linalg.eigh(matrix_of(KERNEL(X).astype(precision.dtype)))[1].astype(float)
        return np.abs(vectors.T @ vectors - np.eye(len(X))).max()

    rng = np.random.default_rng(0)
    sets = [precision.round(rng.normal(size=(rng.integers(3, 9), 3)) * 2) for _ in range(1500)]
    return sorted(sets, key=loss)[-20:]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("operation", "function", "matrix_of", "arguments"),
    [
        (
            PCA,
            pca.default_eigh,
            lambda K: pca.centre(K, K),
            lambda X: {"Z": X, "components": len(X) - 1},
        ),
        (NYSTROM, nystrom.default_eigh, lambda K: K, lambda X: {"landmarks": X}),
        (
            RIDGE,
            ridge.eigh,
            lambda K: K + RIDGE_AMOUNT * np.eye(len(K), dtype=K.dtype),
            lambda X: {"y": X[:, 0], "Z": X, "ridge": RIDGE_AMOUNT},
        ),
    ],
    ids=["pca", "nystrom", "ridge"],
)
def test_its_worst_cases_are_right(operation, function, matrix_of, arguments, dtype):
    precision = Precision(dtype)
    subject = make_plan(function, "rbf", operation, dtype=precision.dtype).subject
    for X in least_orthogonal(matrix_of, precision):
        case = operation.inputs(KERNEL, X, **arguments(X))
        assert judge(operation.truth, subject, case).verdict == "right"
