from tests.planted import altered, off_by

FAULTS = {
    "test_the_mmd_is_the_distance_between_the_means_of_the_features": altered(
        "kmref.mmd", lambda square: max(square, 0.0)
    ),
    "test_hsic_is_the_squared_cross_covariance_of_the_features": altered(
        "kmref.hsic", off_by(1e-8)
    ),
    "test_the_mmd_of_minus_the_distance_is_the_energy_distance": altered("kmref.mmd", off_by(1e-9)),
}
