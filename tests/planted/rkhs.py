from tests.planted import altered, misread, off_by

FAULTS = {
    "test_the_inner_product_with_the_kernel_at_a_point_is_the_value_there": altered(
        "kmref.fit_ridge", rkhs_norm=off_by(1e-11)
    ),
    "test_the_posterior_variance_is_the_worst_squared_error_over_functions_of_norm_1": altered(
        "kmref.fit_gp", variance=off_by(1e-11)
    ),
    "test_mercers_series_rises_to_the_brownian_kernel": altered(
        "kmref.Brownian", __call__=off_by(-1e-3)
    ),
    "test_the_eigenvalues_of_a_gram_matrix_over_n_tend_to_mercers": altered(
        "kmref.spectrum", off_by(1e-12)
    ),
    "test_the_cubic_kernel_gives_the_natural_spline_and_its_norm_is_the_bending": altered(
        "kmref.fit_ridge", rkhs_norm=off_by(1e-9)
    ),
    "test_matches_between_strings_are_a_kernel_whose_features_count_words": misread(
        "kmref.fit_ridge", ridge=off_by(1e-10)
    ),
}
