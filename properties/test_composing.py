"""Columns, names and stored matrices change how a kernel is given, and not what it is."""

import copy
import pickle

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from kmref import RBF, Precomputed, exact, fit_gp, kernel_gradient
from kmref.strategies import GENTLE, families, kernels_with_points, regressions, values
from kmref.testing import U, assert_at_most, assert_close, rounding_of
from properties import fewer

EVERY = (*families(), "expression")
in_the_plane = kernels_with_points(EVERY, regime=GENTLE, min_rows=3, max_rows=4, dims=2)


@fewer(3)
@given(in_the_plane, st.permutations(range(4)))
def test_a_kernel_on_some_columns_ignores_the_others(sample, order):
    """Whether they are counted from either end, or named."""
    (k, X), columns = sample, order[:2]
    wide = -1e3 * np.arange(4.0 * len(X)).reshape(-1, 4)
    wide[:, columns] = X
    names = ["a", "b", "c", "d"]
    by_name = k.on([names[c] for c in columns]).for_columns(names)
    for part in k.on(columns), k.on([c - 4 for c in columns]), by_name:
        assert_close(part(wide), k(X), within=2 * rounding_of(k, X))
        assert_close(exact.gram(part, wide), exact.gram(k, X), within=0)
        assert (part.is_stationary, part.trend_degree) == (k.is_stationary, k.trend_degree)


@fewer(3)
@given(in_the_plane)
def test_a_name_changes_only_what_the_parameters_are_called(sample):
    k, X = sample
    named = k.named("first").named("part")
    assert_close(named(X), k(X), within=0)
    assert_close(kernel_gradient(named, X), kernel_gradient(k, X), within=0)
    assert named.parameters == {f"part.{name}": value for name, value in k.parameters.items()}


@fewer(3)
@given(in_the_plane)
def test_a_kernel_is_the_value_of_its_parameters(sample):
    """A copy is equal, and a kernel with one parameter changed and changed back is too."""
    k, X = sample
    same = [copy.deepcopy(k), pickle.loads(pickle.dumps(k))]
    for name, value in k.parameters.items():
        if value and k.ranges[name][0] <= value / 2:
            halved = k.with_parameters({name: value / 2})
            assert halved != k and halved.parameters == k.parameters | {name: value / 2}
            same.append(halved.with_parameters({name: value}))
    for other in same:
        assert other == k and hash(other) == hash(k)
        assert_close(other(X), k(X), within=0)


@fewer(3)
@given(regressions(regime=GENTLE, max_rows=5, least_ridge=1e-3))
def test_a_method_sees_the_points_only_through_their_gram_matrix(problem):
    """So a GP on the row numbers of a stored matrix is the GP on the points."""
    k, X, y, Z, noise = problem
    K, rows = k(np.vstack([X, Z])), np.arange(len(X) + len(Z))
    stored, train, test = Precomputed(K), rows[: len(X)], rows[len(X) :]
    assume(stored.is_definite)
    assert stored == pickle.loads(pickle.dumps(stored)) != Precomputed(2 * K)
    assert_close(exact.gram(stored, test, train), K[len(X) :, : len(X)], within=0)
    assert_close(kernel_gradient(3 * stored, rows)[0], 3 * K, within=rounding_of(3 * stored, rows))
    fit, plain = (
        fit_gp(stored, train, y, noise_variance=noise),
        fit_gp(k, X, y, noise_variance=noise),
    )
    assert_close(fit.coef, plain.coef, within=1e-9 * abs(plain.coef).max())
    assert_close(fit.variance(test), plain.variance(Z), within=1e-9 * k.diag(Z))


@fewer(5)
@given(values(4, 2), st.floats(1e-3, 1e3))
def test_gamma_is_half_the_inverse_square_of_the_lengthscale(X, gamma):
    """exp(−γ‖x − z‖²), as scikit-learn and libsvm write the RBF."""
    k = RBF.from_gamma(gamma)
    assert_close(k.gamma, gamma, within=8 * U * gamma)
    assert_close(k(X), np.exp(-gamma * np.square(X[:, None] - X).sum(axis=2)), within=16 * U)


FINITE = "linear", "polynomial", "constant", "cosine_similarity", "cosine", "expression"


@fewer(2)
@given(kernels_with_points(FINITE, regime="ordinary", min_rows=24, max_rows=24, dims=2))
def test_the_rank_of_a_gram_matrix_is_at_most_the_number_of_features(sample):
    k, X = sample
    rank = np.linalg.matrix_rank(k(X), tol=4 * np.linalg.norm(rounding_of(k, X) + 24 * U * k(X)))
    assert_at_most(rank, min(k.feature_dimension(2), len(X)))
