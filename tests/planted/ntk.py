from tests.planted import altered, off_by, thin_diagonal

FAULTS = {
    "test_the_kernels_of_infinite_width_are_accurate_and_psd": altered(
        "kmref.Kernel.__call__", off_by(1e-12)
    ),
    "test_the_tangent_kernel_is_the_gram_matrix_of_the_gradients_and_so_is_psd": altered(
        "kmref.Network.ntk", thin_diagonal(1e-12)
    ),
    "test_differences_agree_with_backpropagation": altered("kmref.empirical_ntk", off_by(1e-6)),
    "test_gradient_descent_on_the_linearised_network_follows_the_kernel": altered(
        "kmref.Network.ntk", off_by(1e-9)
    ),
    "test_the_tangent_kernel_tends_to_its_limit_as_the_network_widens": altered(
        "kmref.Network.ntk", off_by(0.05)
    ),
}
