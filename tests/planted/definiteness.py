from tests.planted import altered, thin_diagonal

FAULTS = {
    "test_a_kernel_is_psd_throughout_its_domain": altered(
        "kmref.Kernel.__call__", thin_diagonal(1e-11)
    ),
    "test_a_conditionally_definite_kernel_is_psd_beyond_its_trend": altered(
        "kmref.Kernel.__call__", lambda K: K * K
    ),
}
