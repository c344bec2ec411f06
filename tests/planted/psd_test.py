import numpy as np

from tests.planted import Fault, altered, misread


def with_a_fixed_floor(psd_test, K):
    return psd_test(K + 1e-8 * np.eye(len(K)))


def trusting_cholesky(psd_test, K):
    """A factorisation that succeeds in float64 is no proof."""
    try:
        np.linalg.cholesky(K)
    except np.linalg.LinAlgError:
        return psd_test(K)
    return psd_test(np.eye(len(K)))


FAULTS = {
    "test_no_certificate_is_false": Fault("kmref.psd_test", trusting_cholesky),
    "test_a_correctly_rounded_gram_matrix_is_accepted": altered(
        "kmref.psd_test", witness=lambda w: w if w is None else abs(w)
    ),
    "test_minus_the_squared_distance_is_rejected_at_any_scale": Fault(
        "kmref.psd_test", with_a_fixed_floor
    ),
    "test_the_sigmoid_kernel_is_rejected_at_any_scale": Fault("kmref.psd_test", with_a_fixed_floor),
    "test_asymmetry_is_rounding_only_on_the_scale_of_its_own_two_points": misread(
        "kmref.psd_test", entry_error=lambda error: 1e-14
    ),
    "test_a_gram_matrix_in_float32_is_judged_by_the_rounding_of_float32": Fault(
        "kmref.psd_test", lambda test, K: test(K.astype(float))
    ),
}
