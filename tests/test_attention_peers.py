"""The verdicts on torch's attention, hyppo and GPy's draws, confirmed in mpmath."""

import itertools

import mpmath as mp
import numpy as np
import pytest

import kmref
from kmref.subjects.libraries import LIBRARIES
from kmref.subjects.libraries.table import Table, rows_of
from tests.test_adapters import adapter, gram

ARRAYS = [np.random.default_rng(n).normal(size=(n, 2)) for n in (3, 4, 4, 3)]
MASK = np.array([[1, 1, 1, 1], [0, 0, 1, 1], [1, 0, 1, 1]], dtype=bool)  # causal empties row 1


def attend(Q, K, V):
    output = np.zeros((3, 2), dtype=object)
    for i, j in (0, [0]), (2, [0, 2]):
        E = [mp.exp(0.7 * mp.fdot(Q[i], k)) for k in K[j]]
        output[i] = [mp.fdot(E, v) / mp.fsum(E) for v in V[j].T]
    return output


@mp.workdps(60)
@pytest.mark.parametrize("backend", ["fused", "unfused"])
def test_torch_agrees_with_mpmath(backend):
    theirs = getattr(pytest.importorskip("kmref.subjects.libraries.pytorch"), backend)
    Q, K, V, dO, mask = (A[None, None] for A in (*ARRAYS, MASK))
    output, step = attend(*ARRAYS[:3]), mp.mpf("1e-30")
    got = theirs(Q, K, V, 0.7, True, mask=mask)[0, 0].numpy()
    assert np.abs(got - output).max() < 1e-15
    for which, got in enumerate(theirs(Q, K, V, 0.7, True, dO, mask=mask).values()):
        for at in np.ndindex(ARRAYS[which].shape):
            moved = [A.astype(object) for A in ARRAYS[:3]]
            moved[which][at] += step
            true = ((attend(*moved) - output) * ARRAYS[3]).sum() / step
            assert abs(got[0, 0][at].item() - true) < 2e-15


@pytest.mark.calibration
def test_every_row_of_torch_is_right():
    pytest.importorskip("torch")
    assert Table.of(LIBRARIES["torch"], rows_of(LIBRARIES["torch"])).verdict == "right"


@pytest.mark.calibration
def test_hyppo_has_the_unbiased_hsic():
    theirs, k = adapter("hyppo", "hsic"), kmref.RBF(1.3)
    kmref.check(theirs, "rbf,linear", operation="hsic", seconds=0).require()
    X, Y = np.random.default_rng(0).normal(size=(2, 5, 2))
    with mp.workdps(50):
        K, L, fours = gram(k, X, X), gram(k, Y, Y), list(itertools.permutations(range(5), 4))
        true = mp.fsum(K[a, b] * (L[a, b] + L[c, d] - 2 * L[a, c]) for a, b, c, d in fours)
    assert abs(theirs(k, k, X, Y)["unbiased"] - true / len(fours)) < 1e-15


@pytest.mark.calibration
def test_the_mmd_of_hyppo_is_another_statistic():
    theirs, k = adapter("hyppo", "mmd"), kmref.RBF()
    X, Z = np.zeros((4, 1)), np.array([[1.0], [0.0], [0.0], [-1.0]])
    with mp.workdps(50):
        true = (mp.fsum(gram(k, X, X)) + mp.fsum(gram(k, Z, Z)) - 2 * mp.fsum(gram(k, X, Z))) / 16
    assert kmref.mmd(k, X, Z) == pytest.approx(float(true), rel=1e-14)
    assert abs(theirs(k, X, Z)["biased"] - true) > 0.03


@pytest.mark.calibration
def test_the_draws_of_gpy_are_right():
    GPy, converted = pytest.importorskip("GPy"), adapter("GPy", "theirs")

    def draws(kernel, X, y, Z, noise, count, seed):
        model = GPy.models.GPRegression(X, y[:, None], converted(kernel, X), noise_var=noise)
        np.random.seed(seed)  # noqa: NPY002 (GPy draws from the global generator)
        return model.posterior_samples_f(Z, size=count)[:, 0].T

    facts = {"jitter": 1e-8, "max_rows": 300, "seconds": 0}
    kmref.check(draws, "matern52", operation="gp_samples", **facts).require()
