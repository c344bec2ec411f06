"""Kinds of sound or harmless code that are not accused, and kinds of fault that are not excused."""

import math

import numpy as np
import pytest
import scipy.linalg
from scipy import special
from scipy.spatial.distance import cdist

import kmref
from kmref import RBF, Kernel, Linear, Matern
from kmref.laws import operation_named
from tests.judged import on_case, verdict
from tests.zoo.formats import bfloat16


def with_parameters(operation, change, after=lambda values: values):
    """kmref's own function, on changed parameters. `change` gets each one's name and value."""

    def changed(name, value):
        if isinstance(value, Kernel):
            return value.with_parameters({k: change(k, v) for k, v in value.parameters.items()})
        return change(name, value) if isinstance(value, float) else value

    kind = operation_named(operation)
    return lambda *values: after(kind.own(*map(changed, kind.arguments, values)))


def through_logarithm(name, value):
    return math.exp(math.log(value)) if value > 0 else value


@pytest.mark.parametrize(
    ("operation", "kernel"),
    [
        ("gram", RBF(31536000.0)),
        ("gram", "laplacian"),
        ("gram", "periodic"),
        ("gram", "polynomial"),
        ("gram", 3e-41 * RBF(1.3)),
        ("gradient", "rbf"),
        ("gp", 7e55 * RBF(3e30)),
        ("matvec", "matern32"),
    ],
    ids=str,
)
def test_parameters_may_be_kept_as_logarithms(operation, kernel):
    code = with_parameters(operation, through_logarithm)
    assert verdict(code, kernel, operation, rounds=2) == "right"


def test_that_excuses_no_more_than_a_logarithm_loses():
    code = with_parameters("gram", lambda name, value: value * (1 + 1e-13))
    assert verdict(code, RBF(31536000.0), rounds=2) != "right"


@pytest.mark.parametrize("family", ["matern12", "matern32", "matern52"])
@pytest.mark.parametrize("floor", [0, 1e-50])
def test_a_matern_may_come_from_bessel_functions_at_half_integers(family, floor):
    def by_logarithms(k, X, Z):
        s = np.maximum(math.sqrt(2 * k.nu) * cdist(X, Z) / k.lengthscale, floor)
        factor = np.exp((1 - k.nu) * math.log(2) - special.gammaln(k.nu) + k.nu * np.log(s))
        return np.where(s > 0, factor * special.kv(k.nu, s), 1)

    assert verdict(by_logarithms, family, rounds=3) == "right"


def test_that_hides_no_jitter_on_a_matern():
    def jittered(k, X, Z):
        return k(X, Z) + 1e-12

    assert on_case(jittered, "gram", Matern(nu=2.5), np.ones((1, 1))).verdict == "wrong"


@pytest.mark.parametrize(
    ("floor", "expected"), [(1e-162, "unstable"), (5e-17, "unstable"), (1e-11, "wrong")]
)
def test_a_negligible_error_is_never_wrong(floor, expected):
    def floored(k, X, Z):
        return np.maximum(k(X, Z), floor)

    def ridge(k, X, y, Z, amount):
        a = np.linalg.solve(floored(k, X, X) + amount * np.eye(len(X)), y)
        return {"prediction": floored(k, Z, X) @ a}

    k, X, Z = RBF(1.0), np.zeros((1, 1)), np.array([[50.0]])
    assert on_case(floored, "gram", k, X, Z).verdict == expected
    assert on_case(ridge, "ridge", k, X, np.ones(1), Z, 0.1).verdict == expected
    assert kmref.audit(floored(k, X, Z), k, X, Z).verdict == expected


def test_a_compact_kernel_may_be_multiplied_out():
    def expanded(k, X, Z):
        r = np.minimum(cdist(X, Z) / k.lengthscale, 1).astype(X.dtype)
        return np.polyval(np.array([35 / 3, -64, 140, -448 / 3, 70, 0, -28 / 3, 0, 1], X.dtype), r)

    wendland = kmref.PiecewisePolynomial(2, 1.3)
    for dtype in ("float64", "float32"):
        assert verdict(expanded, wendland, dims=3, dtype=dtype) == "unstable"


def test_negligible_is_relative_to_the_scale():
    def floored(k, X, Z):
        return np.maximum(k(X, Z), 5e-17)

    call = 1e-12 * RBF(1.0), np.zeros((1, 1)), np.array([[50.0]])
    assert on_case(floored, "gram", *call).verdict == "wrong"


def failing(how):
    def ridge(k, X, y, Z, amount):
        if how == "raises":
            raise ValueError("the ridge must be positive")
        return {"prediction": np.full(len(Z), np.nan)}

    return ridge


@pytest.mark.parametrize(
    ("how", "gap", "facts", "expected"),
    [
        ("nan", 1.0, {}, "wrong"),
        ("raises", 1.0, {}, "refused"),
        ("raises", 1.0, {"ranges": {"ridge": (0, 0)}}, "wrong"),
        ("nan", 1e-6, {}, "unstable"),
        ("raises", 1e-6, {}, "refused"),
        ("nan", 0.0, {}, "refused"),
    ],
)
def test_nan_is_a_refusal_only_where_there_is_no_answer(how, gap, facts, expected):
    X = np.array([[0.0], [gap]])
    outcome = on_case(failing(how), "ridge", RBF(1.0), X, np.ones(2), X, 0.0, **facts)
    assert ("refused" if outcome.refused else outcome.verdict) == expected


def test_repeated_landmarks_and_null_components_have_answers():
    X = np.array([[1.0], [1.0], [3.0]])
    nystrom = on_case(lambda k, X, S: np.full((3, 3), np.nan), "nystrom", RBF(1.0), X, X[:2])
    assert nystrom.verdict == "unstable"

    def pca(output):
        return lambda k, X, Z, count: {output: np.array([[1.0, np.nan]] * 3)}

    assert on_case(pca("scores"), "pca", Linear(), X, X, 2).verdict == "unstable"
    assert on_case(pca("test_scores"), "pca", Linear(), X, X, 2).refused


@pytest.mark.parametrize(
    ("family", "name", "factor"),
    [("rbf", "lengthscale", 1.05), ("matern12", "lengthscale", 0.95), ("periodic", "period", 1.05)],
)
def test_a_slip_of_five_percent_is_wrong_in_bfloat16(family, name, factor):
    code = with_parameters("gram", lambda k, v: v * factor if k == name else v, bfloat16)
    assert verdict(code, family, rounds=2, dtype="bfloat16") == "wrong"


@pytest.mark.parametrize("truncates", [False, True])
def test_cancellation_in_bfloat16_is_no_slip(truncates):
    def r(values):
        cut = (np.array(values, np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
        return cut if truncates else bfloat16(values)

    def expanded(k, X, Z):
        s = r(r(r((X * X).sum(1))[:, None] + r((Z * Z).sum(1))) - 2 * r(X @ Z.T)).clip(0)
        return r(np.exp(r(-r(k.gamma) * s)))

    assert verdict(expanded, rounds=2, dtype="bfloat16") == "unstable"


@pytest.mark.parametrize(("adds_noise", "expected"), [(False, "right"), (True, "unstable")])
def test_losing_digits_that_cholesky_keeps_is_unstable(adds_noise, expected):
    def gp(k, X, y, Z, noise):
        W = scipy.linalg.solve(k(X) + noise * np.eye(len(X)), k(X, Z), assume_a="pos")
        added = noise * adds_noise
        return {"variance": k.diag(Z) + added - (k(X, Z) * W).sum(axis=0) - added}

    assert verdict(gp, operation="gp", rounds=2) == expected


def test_an_eigensolver_excuses_no_backward_error_on_a_hard_system():
    """Cholesky moves this matrix by a rounding or two, and this solver by a thousand."""

    def ridge(k, X, y, Z, amount):
        return {"coef": np.linalg.solve(k(X) + (amount + 1e-12) * np.eye(len(X)), y)}

    X = np.linspace(0, 1, 8)[:, None]
    call = RBF(1.0), X, np.cos(40 * X[:, 0]), X, 1e-9
    assert on_case(ridge, "ridge", *call).verdict == "unstable"
    assert on_case(None, "ridge", *call).verdict == "right"
