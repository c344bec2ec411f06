from tests.planted import altered, off_by

FAULTS = {
    "test_centring_keeps_fifteen_digits_of_its_largest_entry_however_much_cancels": altered(
        "kmref.center", off_by(2e-14)
    ),
    "test_every_cosine_keeps_fifteen_digits": altered("kmref.normalize", off_by(2e-15)),
    "test_every_distance_keeps_fifteen_digits_however_close_the_points": altered(
        "kmref.feature_distances", off_by(4e-15)
    ),
    "test_eigenvalues_keep_fourteen_digits_of_the_largest": altered(
        "kmref.spectrum", off_by(1e-14)
    ),
    "test_condition_and_dimension_lose_only_the_digits_of_the_condition_number": altered(
        "kmref.effective_dimension", off_by(1e-12)
    ),
    "test_the_median_distance_keeps_the_digits_of_one_distance": altered(
        "kmref.median_heuristic", off_by(1e-14)
    ),
    "test_every_polynomial_feature_loses_a_few_roundings_for_each_degree": altered(
        "kmref.polynomial_features", off_by(1e-14)
    ),
}
