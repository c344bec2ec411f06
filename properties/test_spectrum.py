"""The eigenvalues μ of a Gram matrix, and what they say about a ridge λ."""

import numpy as np
from hypothesis import assume, example, given
from hypothesis import strategies as st

from kmref import RBF, condition_number, effective_dimension, exact, spectrum
from kmref.strategies import GENTLE, kernels_with_points
from kmref.testing import U, assert_close

REGIMES = (*GENTLE, "near_duplicates", "mixed_scales", "tiny_scale", "huge_scale")
LARGE = RBF()(np.random.default_rng(0).normal(size=(130, 3))), 1e-3


@st.composite
def with_ridge(draw, samples):
    """A correctly rounded Gram matrix, and a ridge from 1e-8 to 10 times its largest entry."""
    K = exact.gram(*draw(samples))
    assume(1e-280 < K.max() < 1e280)
    return K, K.max() * 10.0 ** draw(st.integers(-8, 1))


systems = with_ridge(kernels_with_points(regime=REGIMES, extremes=True))


def solver_error(K):
    """An eigensolver is exact for a matrix within this share of ‖K‖. So is the one beside it."""
    return 8 * (len(K) + 4) * U


@given(systems)
@example(LARGE)
def test_the_eigenvalues_of_a_gram_matrix_are_its_singular_values(system):
    K, _ = system
    singular = np.linalg.svd(K, compute_uv=False)
    assert_close(spectrum(K), singular, within=2 * solver_error(K) * singular[0])


@given(systems)
def test_a_ridge_raises_every_eigenvalue_by_itself(system):
    K, ridge = system
    raised = spectrum(K + ridge * np.eye(len(K)))
    assert_close(spectrum(K) + ridge, raised, within=solver_error(K) * raised[0])


@given(systems)
@example(LARGE)
def test_the_condition_number_is_the_norm_times_that_of_the_inverse(system):
    """κ = ‖A‖‖A⁻¹‖, for A = K + λI."""
    K, ridge = system
    A = K + ridge * np.eye(len(K))
    true = np.linalg.cond(A)
    for got in condition_number(K, ridge), condition_number(A):
        assert_close(got, true, within=2 * solver_error(K) * true**2)


@given(systems)
@example(LARGE)
def test_the_effective_dimension_is_the_trace_of_the_smoother(system):
    """Σ μ/(μ + λ) = tr K(K + λI)⁻¹, which is n for a definite matrix with no ridge."""
    K, ridge = system
    n, A = len(K), K + ridge * np.eye(len(K))
    within = n * solver_error(K) * np.linalg.cond(A)
    assert_close(effective_dimension(K, ridge), np.trace(np.linalg.solve(A, K)), within=within)
    assert_close(effective_dimension(A, 0.0), n, within=solver_error(K))
