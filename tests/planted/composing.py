from tests.planted import Fault, altered, off_by

FAULTS = {
    "test_a_kernel_on_some_columns_ignores_the_others": Fault(
        "kmref.Kernel.on", lambda on, k, columns: on(1.001 * k, columns)
    ),
    "test_a_name_changes_only_what_the_parameters_are_called": Fault(
        "kmref.Kernel.named", lambda named, k, name: named(1.0 * k, name)
    ),
    "test_a_kernel_is_the_value_of_its_parameters": Fault(
        "kmref.Kernel.with_parameters", lambda changed, k, changes: k
    ),
    "test_a_method_sees_the_points_only_through_their_gram_matrix": Fault(
        "kmref.Precomputed", lambda stored, K: stored(K.astype("float32"))
    ),
    "test_gamma_is_half_the_inverse_square_of_the_lengthscale": Fault(
        "kmref.RBF.from_gamma", lambda made, gamma: made(off_by(1e-13)(gamma))
    ),
    "test_the_rank_of_a_gram_matrix_is_at_most_the_number_of_features": altered(
        "kmref.Kernel.feature_dimension", lambda count: count - 1
    ),
}
