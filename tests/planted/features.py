import numpy as np

from tests.planted import altered, off_by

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
}
