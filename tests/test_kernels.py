"""Kernels as values, and the inputs on which real libraries go wrong."""

import copy
import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.svm import SVC

import kmref
from kmref import RBF, CosineSimilarity, Linear, Matern, Periodic, Polynomial, RationalQuadratic
from kmref.arithmetic import exp, sqdist, total

POINTS = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.parametrize("gram", [lambda k, X, Z: k(X, Z), kmref.exact.gram])
@pytest.mark.parametrize(
    ("kernel", "X", "Z", "right"),
    [
        (RBF.from_gamma(0.5), [1e8], [1e8 + 1], 0.6065306597126334),
        (RBF(), np.float32([0, 2e4]), np.float32([1]), 0.6065306597126334),
        (RationalQuadratic(1), [[0, 0]], [[1, 1]], 0.5),
        (Matern(20), POINTS[:1], POINTS[:1].copy(), 1),
        (RationalQuadratic(1e16), [0], [1], 0.6065306597126334),
        (CosineSimilarity(), [[3e-17, 4e-17]], [[4e-17, 3e-17]], 0.96),
        (Polynomial(1), np.uint8([16]), np.uint8([16]), 257),
        (Polynomial(3), [2000], [2000], 6.4000048000012e19),
        (Linear().normalized(), [1e-7], [1e-7], 1),
    ],
)
def test_known_traps(gram, kernel, X, Z, right):
    assert gram(kernel, X, Z)[0, 0] == pytest.approx(right, rel=3e-16)


def test_matern_of_high_order():
    assert Matern(200)([0], [1])[0, 0] == pytest.approx(0.6053932408, abs=1e-10)


@pytest.mark.parametrize(
    ("kernel", "X"),
    [
        (Periodic(1), [[0, 0], [1, 0], [0, 1]]),
        (Matern(1.5), [[0, 0], [0.5, 0], [0, 0.5], [0.5, 0.5]]),
    ],
)
def test_valid_off_the_line(kernel, X):
    assert np.linalg.eigvalsh(kernel(X))[0] > -1e-15


def test_kernels_are_values():
    kernel = 2 * RBF([1, 2, 3]) * Periodic(1) + (Linear() + Matern(1.2)).normalized() ** 2
    K = kernel(POINTS)
    for twin in (pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
        assert twin == kernel
        assert hash(twin) == hash(kernel)
        assert np.array_equal(twin(POINTS), K)
    assert np.float64(2) * RBF(1) == RBF(1.0) * 2 != 2 * kmref.Laplacian(1)
    assert repr(2 * (RBF(1.3) + Linear())) == "2.0 * (RBF(lengthscale=1.3) + Linear())"
    with pytest.raises(dataclasses.FrozenInstanceError):
        RBF().lengthscale = 2


def test_parameters_by_name():
    kernel = 2 * RBF([1, 3]) + Matern(1.5, 4)
    names = ["left.scale", "left.kernel.lengthscale[0]", "left.kernel.lengthscale[1]"]
    assert kernel.parameters == dict(zip([*names, "right.lengthscale"], [2, 1, 3, 4], strict=True))
    assert kernel.with_parameters({names[2]: 5}) == 2 * RBF([1, 5]) + Matern(1.5, 4)
    with pytest.raises(ValueError, match="no parameter"):
        kernel.with_parameters({"right.nu": 1})


def test_works_in_scikit_learn():
    labels = POINTS[:, 0] * POINTS[:, 1] > 0
    ours = clone(SVC(kernel=RBF.from_gamma(0.5))).fit(POINTS, labels)
    theirs = SVC(gamma=0.5).fit(POINTS, labels)
    assert ours.decision_function(POINTS) == pytest.approx(theirs.decision_function(POINTS))


@dataclasses.dataclass(frozen=True)
class Triangle(kmref.Kernel):
    width: float = 1.0

    @staticmethod
    def formula(x, z, width):
        return exp(-total(abs(x - z)) / width)


def test_own_kernel_gets_every_tier():
    mine, built_in = Triangle(2), kmref.Laplacian(2)
    assert np.array_equal(kmref.exact.gram(mine, POINTS), kmref.exact.gram(built_in, POINTS))
    assert mine(POINTS) == pytest.approx(built_in(POINTS), rel=1e-15)
    assert kmref.kernel_gradient(mine, POINTS) == pytest.approx(
        kmref.kernel_gradient(built_in, POINTS)
    )
    assert kmref.check(lambda k, X, Z: built_in(X, Z), mine, max_rows=70).verdict == "right"
    assert kmref.check(lambda k, X, Z: built_in(X, Z) + 1e-13, mine).verdict == "wrong"


def test_a_rounded_constant_cannot_enter_a_certificate():
    @dataclasses.dataclass(frozen=True)
    class Careless(kmref.Kernel):
        lengthscale: float = 1.0

        @staticmethod
        def formula(x, z, lengthscale):
            return exp(-np.sqrt(5) * sqdist(x, z, lengthscale))

    with pytest.raises(TypeError, match="only with integers"):
        kmref.exact.gram(Careless(), POINTS)


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.tolist(),
        lambda X: X.astype(np.int8),
        pd.DataFrame,
        np.asfortranarray,
        np.ma.array,
    ],
)
def test_forms_of_input(form):
    X = np.round(POINTS * 40)
    given = form(X)
    assert np.array_equal(RBF(50)(given), RBF(50)(X))
    assert np.array_equal(np.asarray(given), X)


def test_shapes():
    assert np.array_equal(RBF()([0, 1, 3]), RBF()([[0], [1], [3]]))
    assert kmref.Constant(2)(POINTS, POINTS[:2]).tolist() == [[2, 2]] * 30
    assert RBF()(POINTS[:0], POINTS).shape == (0, 30)
    assert RBF()(POINTS[:0]).shape == kmref.exact.gram(RBF(), POINTS[:0]).shape == (0, 0)
    assert (Linear() ** 0).diag(POINTS).tolist() == [1] * 30


@pytest.mark.parametrize("gram", [lambda k, X, Z: k(X, Z), kmref.exact.gram])
@pytest.mark.parametrize(
    ("kernel", "X", "Z", "message"),
    [
        (RBF(), [[0, 1], [2, np.nan]], None, r"X\[1, 1\] is NaN"),
        (RBF(), [0], [np.inf], r"Z\[0\] is infinite"),
        (RBF(), [1j], None, "complex"),
        (RBF(), ["1"], None, "text"),
        (RBF(), [1, None], None, "NoneType"),
        (RBF(), pd.DataFrame({"a": [1], "b": ["x"]}), None, "text"),
        (RBF(), np.ma.array([1, 2], mask=[0, 1]), None, "masked"),
        (RBF(), [np.ma.array([1, 2], mask=[0, 1])], None, "masked"),
        (RBF(), [[1, 2], [3]], None, "rectangular"),
        (RBF(), np.ones((2, 2, 2)), None, "1 or 2 dimensions"),
        (RBF(), np.ones((2, 0)), None, "no columns"),
        (RBF(), np.ones((2, 3)), np.ones((2, 1)), "Z has 1 columns but X has 3"),
        (RBF(), pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"b": [2], "a": [1]}), "columns"),
        (RBF([1, 2]), np.ones((2, 3)), None, "3 columns but 2 lengthscales"),
        (RBF(), np.array([2**53 + 1]), None, "cannot hold exactly"),
        (RBF(), [0.5, 2**53 + 1], None, "cannot hold exactly"),
        (RBF(), pd.DataFrame({"a": [0.5], "b": [2**53 + 1]}), None, "cannot hold exactly"),
        (RBF(), [10**400], None, "too large"),
        (CosineSimilarity(), np.r_[np.ones(400), 0], None, "X: row 400 is a zero vector"),
        (Linear().normalized(), [1], [1, 0], r"Z: row 1 has k\(x, x\) = 0"),
        (kmref.ExpDot(), [1000], None, "overflows"),
        (Polynomial(3), np.full(300, 1e100), None, "overflows"),
        (RBF(), np.zeros(10**6), None, "8,000.0 GB.*kmref.matvec"),
    ],
)
def test_bad_input(gram, kernel, X, Z, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gram(kernel, X, Z)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RBF(0), "lengthscale must be positive"),
        (lambda: RBF([1, -1]), "lengthscale must be positive"),
        (lambda: RBF(np.nan), "lengthscale is NaN"),
        (lambda: RBF([]), "one per column"),
        (lambda: RBF("1"), "text"),
        (lambda: RBF(Linear()), "lengthscale must hold real numbers"),
        (lambda: RBF.from_gamma(0), "gamma must be positive"),
        (lambda: Matern(1001), "nu must be"),
        (lambda: Periodic([1, 2]), "period must be one number"),
        (lambda: Polynomial(2.5), "degree must be a whole number"),
        (lambda: Polynomial(coef0=-1), "coef0"),
        (lambda: -1 * RBF(), "scale must be"),
        (lambda: RBF() ** 0.5, "exponent must be a whole number"),
        (lambda: RBF() + 1, "Constant"),
        (lambda: kmref.kernels.Sum(RBF(), 1), "right must be a kernel"),
        (lambda: kmref.exact.gram("rbf", [1]), "must be a kmref kernel"),
    ],
)
def test_bad_parameters(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
