import numpy as np

from tests.planted import Fault, altered, off_by


def rescaled(call, k, X):
    """It rounds each coordinate, as code does that divides by the lengthscale first."""
    return call(k, X / 1.3 * 1.3)


FAULTS = {
    "test_a_certified_value_is_the_formula_correctly_rounded": altered(
        "kmref.exact.gram", lambda K: np.nextafter(K, 0)
    ),
    "test_a_float64_value_is_within_its_own_rounding_bound": altered(
        "kmref.Kernel.__call__", off_by(1e-14)
    ),
    "test_the_matrix_is_exactly_symmetric_and_diag_is_its_diagonal": altered(
        "kmref.Kernel.diag", np.ones_like
    ),
    "test_each_family_is_within_its_bound_which_keeps_twelve_digits": altered(
        "kmref.testing.rounding_of", off_by(1e4)
    ),
    "test_a_stationary_kernel_keeps_its_digits_in_every_regime": Fault(
        "kmref.Kernel.__call__", rescaled
    ),
    "test_a_large_matrix_keeps_them_too": altered(
        "kmref.Kernel.__call__", lambda K: K * (1 + 1e-14 * (len(K) > 256))
    ),
}
