from kmref import Constant
from tests.planted import Fault, altered, thin_diagonal

thin = altered("kmref.Kernel.__call__", thin_diagonal(1e-11))

FAULTS = {
    "test_a_gram_matrix_is_psd": thin,
    "test_a_sum_of_kernels_is_psd": thin,
    "test_a_product_of_kernels_is_psd": thin,
    "test_kernels_add_and_multiply_entry_by_entry": altered(
        "kmref.Kernel.__mul__", lambda product: product + Constant(1e-13)
    ),
    "test_a_multiple_of_a_kernel_scales_its_matrix_and_is_psd": Fault(
        "kmref.Kernel.__rmul__", lambda times, kernel, c: times(kernel, c * (1 + 1e-13))
    ),
    "test_a_whole_power_of_a_kernel_acts_entry_by_entry_and_is_psd": altered(
        "kmref.Kernel.__pow__", lambda power: (1 + 1e-13) * power
    ),
    "test_a_normalised_kernel_gives_the_cosines_of_features_and_is_psd": Fault(
        "kmref.Kernel.normalized", lambda normalized, kernel: normalized(kernel + Constant(1e-12))
    ),
}
