import numpy as np

from tests.planted import altered, off_by

FAULTS = {
    "test_the_certified_value_of_a_formula_is_correctly_rounded": altered(
        "kmref.exact.gram", lambda K: np.nextafter(K, 0)
    ),
    "test_a_formula_keeps_its_digits_even_where_it_cancels": altered(
        "kmref.Kernel.__call__", lambda K: K + 1 - 1
    ),
    "test_the_derivatives_of_a_formula_are_the_limits_of_differences": altered(
        "kmref.kernel_gradient", off_by(1e-9)
    ),
    "test_a_formula_has_its_slope_where_the_points_are_close_or_tiny": altered(
        "kmref.kernel_gradient", lambda G: G + 1 - 1
    ),
}
