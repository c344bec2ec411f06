import kmref
from tests.planted import Fault, misread, off_by

FAULTS = {
    "test_certified_ridge_regression_is_correctly_rounded": Fault(
        "kmref.exact.fit_ridge", lambda _, *data, ridge: kmref.fit_ridge(*data, ridge=ridge)
    ),
    "test_a_certified_gaussian_process_is_correctly_rounded": misread(
        "kmref.exact.fit_gp", noise_variance=off_by(2e-16)
    ),
}
