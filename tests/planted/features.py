import numpy as np

from tests.planted import Fault, altered, off_by

FAULTS = {
    "test_the_polynomial_kernel_is_the_inner_product_of_its_features": altered(
        "kmref.polynomial_features", off_by(1e-14)
    ),
    "test_normalising_the_matrix_gives_the_cosines_of_the_features": altered(
        "kmref.normalize", off_by(1e-15)
    ),
    "test_the_matrix_gives_the_distances_between_the_features": altered(
        "kmref.feature_distances", lambda distances: np.maximum(distances, 1e-150)
    ),
    "test_a_cross_matrix_with_its_two_diagonals_gives_the_same_geometry": Fault(
        "kmref.normalize", lambda cosines, K, *sides: cosines(K, *(2 * d for d in sides))
    ),
    "test_the_geometry_scales_with_the_features_up_to_the_ends_of_float64": Fault(
        "kmref.center", lambda center, K: center(K.clip(-1e300, 1e300))
    ),
}
