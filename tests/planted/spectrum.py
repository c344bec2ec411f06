from tests.planted import altered, off_by

FAULTS = {
    "test_the_eigenvalues_of_a_gram_matrix_are_its_singular_values": altered(
        "kmref.spectrum", off_by(1e-13)
    ),
    "test_a_ridge_raises_every_eigenvalue_by_itself": altered("kmref.spectrum", off_by(1e-12)),
    "test_the_condition_number_is_the_norm_times_that_of_the_inverse": altered(
        "kmref.condition_number", off_by(1e-12)
    ),
    "test_the_effective_dimension_is_the_trace_of_the_smoother": altered(
        "kmref.effective_dimension", off_by(1e-12)
    ),
}
