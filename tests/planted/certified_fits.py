import numpy as np

import kmref
from tests.planted import Fault, altered, misread, off_by

FAULTS = {
    "test_certified_ridge_regression_is_correctly_rounded": Fault(
        "kmref.exact.fit_ridge", lambda _, *data, ridge: kmref.fit_ridge(*data, ridge=ridge)
    ),
    "test_a_certified_gaussian_process_is_correctly_rounded": misread(
        "kmref.exact.fit_gp", noise_variance=off_by(2e-16)
    ),
    "test_a_term_far_below_any_double_still_breaks_a_tie": Fault(
        "kmref.exact.gram", lambda gram, k, X, Z: k(X, Z)
    ),
    "test_a_certified_fit_rounds_an_exact_tie_to_even": altered(
        "kmref.exact.fit_ridge", predict=lambda f: np.nextafter(f, 0)
    ),
}
