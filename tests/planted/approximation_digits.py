from tests.planted import altered, misread, off_by

FAULTS = {
    "test_a_product_keeps_its_digits_beside_the_sizes_of_its_terms": altered(
        "kmref.matvec", off_by(1e-13)
    ),
    "test_nystrom_is_the_true_projection_to_the_rounding_of_its_weights": altered(
        "kmref.nystrom", residual=lambda residual: residual - 1e-14
    ),
    "test_fourier_features_keep_ten_digits_of_their_amplitude_at_any_offset": altered(
        "kmref.random_fourier", frequencies=off_by(1e-15)
    ),
    "test_ridge_on_features_loses_only_the_digits_of_its_condition_number": misread(
        "kmref.fit_feature_ridge", ridge=off_by(1e-10)
    ),
    "test_conjugate_gradients_meet_the_tolerance_for_the_true_matrix_or_refuse": altered(
        "kmref.fit_ridge_cg", coef=off_by(1e-5)
    ),
}
