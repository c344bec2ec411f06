from tests.planted import altered, off_by

FAULTS = {
    "test_the_allowance_of_a_family_covers_rounded_inputs": altered(
        "kmref.kernels.bounds.matrix_bound", off_by(-0.9)
    ),
    "test_the_allowance_of_a_users_formula_covers_rounded_inputs": altered(
        "kmref.kernels.bounds.matrix_bound", off_by(1e4)
    ),
}
