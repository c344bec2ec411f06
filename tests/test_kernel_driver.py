"""What stands round the formulas: parameters, tiles, repairs in balls and rounding bounds."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest

import kmref
from kmref import RBF, Constant, Kernel, Linear, Matern, Polynomial
from kmref.arithmetic import dot, total
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.kernels import tiles
from kmref.kernels.bounds import matrix_bound, pair_bound
from kmref.kernels.gradients import weighted_gradient


def integers(seed, *shape):
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(float)


def test_defaults():
    assert Polynomial() == Polynomial(2, 1.0, 1.0)
    assert kmref.ExpDot().gamma == 1
    for kernel in (
        RBF(),
        kmref.Laplacian(),
        Matern(2),
        kmref.RationalQuadratic(2),
        kmref.Periodic(2),
    ):
        assert kernel.lengthscale == 1


def test_declared_parameters():
    @dataclass(frozen=True)
    class Weighted(kmref.Kernel):
        weights: float = kmref.parameter((2.0, 3.0), per_column=True)
        held: float = kmref.parameter((1.0, 5.0), fixed=True, per_column=True)
        gain: float = kmref.parameter(7.0)
        level: float = kmref.parameter(-1.0, least=-2, most=0, fixed=True)
        note: str = "text"

        @staticmethod
        def formula(x, z, weights, held, gain, level, note):
            return gain * total(weights * held * x * z) - level

    kernel = Weighted()
    assert kernel([[1, 1]], [[1, 2]]) == 7 * 32 + 1
    assert kernel.parameters == {"weights[0]": 2, "weights[1]": 3, "gain": 7}
    assert kernel.with_parameters({"weights[1]": 4, "gain": 0.5}) == Weighted((2, 4), gain=0.5)
    for outside in {"gain": 0}, {"gain": 1e301}, {"level": 1}, {"level": -3}, {"gain": (1, 2)}:
        with pytest.raises((ValueError, TypeError), match=min(outside)):
            Weighted(**outside)


def test_a_copy_is_the_same_kernel():
    kernel = (2 * RBF((1, 3)) + Matern(0.7) * Polynomial(3, 0.5, 0)).normalized() ** 2
    assert copy.deepcopy(kernel) is kernel  # so scikit-learn's clone copies no Precomputed matrix


@pytest.mark.parametrize(
    ("n", "m", "d"),
    [(65, 64, 2), (400, 390, 3), (3, 700, 40), (2, 400, 301), (70, 70, 33), (0, 300, 1), (5, 0, 1)],
)
def test_tiles_cover_the_matrix(n, m, d):
    X, Z = integers(0, n, d), integers(1, m, d)
    for A, B in (X, Z), (Z, X), (X, X):
        np.testing.assert_array_equal(Linear()(A, B), A @ B.T, strict=True)
        np.testing.assert_array_equal(Constant(3)(A, B), 3 + 0 * A @ B.T, strict=True)


def test_a_long_diagonal():
    X = integers(0, 3000, 50)
    assert np.array_equal(Linear().diag(X), np.square(X).sum(axis=1))


def test_entries_out_of_range_are_repaired_in_their_own_places():
    """Where the first two columns are not 0, float64 gives ∞ − ∞."""
    X, Z = integers(0, 5, 3), integers(1, 4, 3)
    true = np.outer(X[:, 2], Z[:, 2])
    X[:, :2], Z[:, :2] = np.outer([1, 0, 1, 1, 0], [1e200, 1e200]), [1e200, -1e200]
    assert np.array_equal(Linear()(X, Z), true)
    tiny = 2.0**-1000 * Linear()
    assert tiny.diag([3, 2.0**600, 5 * 2.0**600]).tolist() == [9 * 2.0**-1000, 2**200, 25 * 2**200]


def test_a_repaired_entry_between_two_doubles_is_one_of_them():
    @dataclass(frozen=True)
    class Thirds(kmref.Kernel):
        @staticmethod
        def formula(x, z):  # no ball holds a third exactly, so no precision settles a tie
            return dot(x, z) / 3 * 3

    odd, kernel = 2**27 - 1, 2.0**-1000 * Thirds()
    got = kernel(2.0**550 * np.array([1, odd, odd - 2]), [2.0**550 * odd])[:, 0] / 2**100
    assert [abs(int(k) - odd * x) for k, x in zip(got, (1, odd, odd - 2), strict=True)] == [0, 1, 1]


@pytest.mark.parametrize(
    ("tier", "relative"), [(Tier.FORWARD, 1e-3), (Tier.BACKWARD, 2e-3 + (3 + np.log(5)) * 1e-5)]
)
def test_the_bound_of_a_constant(tier, relative):
    """The result rounds. Backwards, so do the parameter, its logarithm and each further column."""
    X, rounding = integers(0, 2, 4), Rounding(1e-3, 1e-5, 1e-7, tier)
    true = 5 * relative + 1e-7
    for bound, shape in (matrix_bound, (2, 2)), (pair_bound, (2,)):
        got = bound(Constant(5), X, X, rounding)
        np.testing.assert_allclose(got, np.full(shape, true), rtol=1e-14, strict=True)


def test_the_unstable_bound_lets_both_points_move_by_the_largest_coordinates():
    @dataclass(frozen=True)
    class Difference(kmref.Kernel):
        @staticmethod
        def formula(x, z):
            return total(x - z)

    X, Z = np.array([[0.1, -0.5], [0.2, 0.3]]), np.array([[-0.25, 0.1], [0, 0]])
    unstable, backward = (Rounding(1e-3, tier=tier) for tier in (Tier.UNSTABLE, Tier.BACKWARD))
    for bound, shift, size in [
        (matrix_bound, (), 0.75),
        (pair_bound, (), 0.75),
        (pair_bound, (np.array([3, 4]),), 7),
    ]:
        wide, narrow = (bound(Difference(), X, Z, one, *shift) for one in (unstable, backward))
        np.testing.assert_allclose(wide - narrow, 2e-3 * size, rtol=1e-12)


def test_a_bound_that_knows_nothing_is_infinite():
    X = np.array([[1e200, 1e200]])
    assert matrix_bound(Linear(), X, X * [1, -1]) == np.inf


def test_gradients_by_a_constant_and_by_many_columns():
    X, W = integers(0, 70, 40) / 7, integers(1, 70, 70)
    kernel = Polynomial(2, 0.3, 0.7) + Constant(3)
    G, base = kmref.kernel_gradient(kernel, X), 0.3 * X @ X.T + 0.7
    true = [2 * base * (base - 0.7), 2 * base * 0.7, 3 + 0 * base]
    assert np.array_equal(G, G.mT)
    np.testing.assert_allclose(G, true, rtol=0, atol=1e-11)
    np.testing.assert_allclose(weighted_gradient(kernel, X, X, W), np.tensordot(G, W), rtol=1e-12)


@pytest.mark.parametrize("nu", [0.01, 0.02])
def test_the_gradient_of_a_rough_kernel_where_the_squared_distance_underflows(nu):
    """Near 0, 1 − k grows as (r/ℓ)^2ν, so ∂k/∂log ℓ = 2ν(1 − k)."""
    kernel, X, Z = Matern(nu), np.zeros((1, 1)), np.array([[1e-170]])
    near = 1 - kernel(X, Z * 1e150).item()
    true = pytest.approx(2 * nu * near * 1e-150 ** (2 * nu), rel=1e-8, abs=0)
    assert kmref.kernel_gradient(kernel, X, Z).item() == true
    assert weighted_gradient(kernel, X, Z, np.ones((1, 1))).item() == true


def test_the_gradient_of_a_term_that_depends_on_one_point():
    kernel, X, W = (RBF(9) + Polynomial()).normalized(), integers(0, 5, 2), integers(1, 5, 3)
    true = np.tensordot(kmref.kernel_gradient(kernel, X, X[:3] + 1), W)
    np.testing.assert_allclose(weighted_gradient(kernel, X, X[:3] + 1, W), true, rtol=1e-12)


def test_fields_may_be_annotated_in_text():
    @dataclass(frozen=True)
    class Raised(kmref.Kernel):
        inner: "kmref.Kernel"
        other: "Kernel"
        times: "int"
        note: "str"

        @staticmethod
        def formula(x, z, inner, other, times, note):
            return inner(x, z) * other(x, z) * times

    kernel = Raised(Linear(), Constant(5), 3, "text")
    assert (kernel([2]), kernel.parameters) == (60, {"other.value": 5})


@pytest.mark.parametrize("n", [20, 100, 400])
def test_a_formula_that_rounds_unevenly_still_gives_a_symmetric_matrix(n):
    @dataclass(frozen=True)
    class Uneven(kmref.Kernel):
        gain: float = 0.7

        @staticmethod
        def formula(x, z, gain):
            return total(gain * x) * gain * total(z)

    X = np.random.default_rng(0).normal(size=(n, 1))
    K, (G,) = Uneven()(X), kmref.kernel_gradient(Uneven(), X)
    assert np.array_equal(K, K.T) and np.array_equal(G, G.T)
    np.testing.assert_allclose([K, G], [0.49 * X * X.T, 0.98 * X * X.T], rtol=1e-14)


def test_a_norm_that_underflows_is_not_0():
    kernel = Linear().normalized()
    assert kernel([1, 2, -1e-200], [3]).tolist() == [[1], [1], [-1]]
    with pytest.raises(ValueError, match="row 2 has"):
        kernel([1, 1e-200, 0])


def test_gradients_of_parameters_that_enter_more_than_once():
    @dataclass(frozen=True)
    class Mixed(kmref.Kernel):
        w: float = kmref.parameter((2.0, 3.0), per_column=True)

        @staticmethod
        def formula(x, z, w):
            return total(w * x) * total(w * z) + total(w) * total(w * x * z) + total(w * w * x * z)

    X, Z, W = np.abs(integers(0, 5, 2)) + 1, np.abs(integers(1, 3, 2)) + 1, integers(2, 5, 3)
    true = np.tensordot(kmref.kernel_gradient(Mixed(), X, Z), W)
    np.testing.assert_allclose(weighted_gradient(Mixed(), X, Z, W), true, rtol=1e-13)


def test_a_fixed_parameter_is_not_taken_to_be_rounded():
    @dataclass(frozen=True)
    class Level(kmref.Kernel):
        level: float = kmref.parameter(5.0, fixed=True)

        @staticmethod
        def formula(x, z, level):
            return level

    X, rounding = np.zeros((1, 1)), Rounding(1e-3, tier=Tier.BACKWARD)
    assert pair_bound(Level(), X, X, rounding) == pytest.approx(5e-3)


def test_lengthscales_are_counted_inside_an_expression():
    assert (2 * RBF((1, 2)) + Matern(1, (1, 2, 3))).column_counts == {2, 3}


def test_pairs_of_two_sets():
    X, Z = integers(0, 5, 2), integers(1, 5, 2)
    np.testing.assert_allclose(tiles.pairs(RBF(9), X, Z), RBF(9)(X, Z).diagonal(), rtol=1e-15)


def test_the_gradient_of_a_cosine_whose_norms_lose_bits_to_underflow():
    kernel, X = Polynomial(1, 1, 1e-320).normalized(), np.array([[1e-160], [3e-160]])
    scaled = Polynomial(1, 1, 1e-320 * 2.0**1000).normalized()
    true = kmref.kernel_gradient(scaled, X * 2.0**500)
    np.testing.assert_allclose(kmref.kernel_gradient(kernel, X), true, rtol=1e-12, atol=1e-14)
