from tests.planted import altered, off_by

FAULTS = {
    "test_the_block_matrix_of_values_and_derivatives_is_psd": altered(
        "kmref.input_hessian", off_by(-1e-6)
    ),
    "test_certified_derivatives_are_the_limits_of_differences": altered(
        "kmref.exact.input_hessian", off_by(3e-16)
    ),
    "test_float64_derivatives_keep_twelve_digits_of_the_largest_for_each_pair": altered(
        "kmref.input_gradient", off_by(1e-11)
    ),
    "test_the_slope_of_a_matern_process_has_the_variance_nu_over_nu_minus_one": altered(
        "kmref.input_hessian", off_by(1e-12)
    ),
}
