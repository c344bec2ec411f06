import numpy as np

from kmref import RBF
from tests.planted import Fault, altered, off_by


def expanded(call, k, X):
    """The RBF by ‖x‖² + ‖z‖² − 2x·z, about the mean of the points."""
    if not isinstance(k, RBF):
        return call(k, X)
    X = (X - X.mean(axis=0)) / k.lengthscale
    halves = np.vecdot(X, X) / 2
    return np.exp(np.minimum(X @ X.T - (halves[:, None] + halves), 0))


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
        "kmref.Kernel.__call__", expanded
    ),
    "test_a_large_matrix_keeps_them_too": altered(
        "kmref.Kernel.__call__", lambda K: K * (1 + 1e-14 * (len(K) > 256))
    ),
}
