from kmref import RBF, Matern
from tests.planted import Fault, misread

FAULTS = {
    "test_dependent_features_cannot_be_interpolated": misread(
        "kmref.fit_gp", noise_variance=lambda noise: noise + 1e-10
    ),
    "test_points_on_a_line_cannot_determine_a_trend_in_the_plane": misread(
        "kmref.fit_ridge", trend=lambda trend: "constant"
    ),
    "test_a_kernel_has_no_value_outside_its_domain": Fault(
        "kmref.exact.gram", lambda gram, k, X, Z: gram(k, abs(X), abs(Z))
    ),
    "test_a_rough_process_has_no_slope": Fault(
        "kmref.input_hessian", lambda hessian, k, X: hessian(Matern(max(k.nu, 1.5)), X)
    ),
    "test_an_indefinite_kernel_is_no_covariance": Fault(
        "kmref.fit_svm", lambda fit, k, X, y: fit(RBF(), X, y)
    ),
}
