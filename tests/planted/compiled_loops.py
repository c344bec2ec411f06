import numpy as np

from tests.planted import Fault, altered, off_by

FUNCTIONS = "kmref.arithmetic.elementary"
DISTANCES = "kmref.arithmetic.distances"


def expansion(real, x, z, lengthscale):
    a, b = x / lengthscale, z / lengthscale
    return np.vecdot(a, a) + np.vecdot(b, b) - 2 * np.vecdot(a, b)


def from_the_cosine(real, x, z):
    return 1 - np.vecdot(x, z) ** 2 / (np.vecdot(x, x) * np.vecdot(z, z))


FAULTS = {
    "test_exp_is_within_an_ulp": altered(f"{FUNCTIONS}.exp", lambda y: y * (y > 2.0**-1022)),
    "test_log1p_is_within_an_ulp": altered(f"{FUNCTIONS}.log1p", off_by(-4e-16)),
    "test_log_is_within_an_ulp": altered(f"{FUNCTIONS}.log", off_by(-4e-16)),
    "test_a_real_power_loses_no_more_than_its_exponent": Fault(
        f"{FUNCTIONS}.power", lambda real, x, a: np.exp(a * np.log(x))
    ),
    "test_tanh_is_within_three_ulps": Fault(f"{FUNCTIONS}.tanh", lambda real, x: (1 + real(x)) - 1),
    "test_sqrt_is_correctly_rounded": altered(f"{FUNCTIONS}.sqrt", lambda y: np.nextafter(y, 0)),
    "test_sin_and_cos_keep_their_digits_at_any_angle": Fault(
        f"{FUNCTIONS}.sin", lambda sin, x: sin(np.fmod(np.nan_to_num(x), 2 * np.pi))
    ),
    "test_atan2_is_within_two_ulps_or_says_that_it_overflowed": altered(
        f"{FUNCTIONS}.atan2", off_by(1e-15)
    ),
    "test_pow1p_loses_only_what_its_exponent_magnifies": Fault(
        f"{FUNCTIONS}.pow1p", lambda real, x, a: real((1 + x) - 1, a)
    ),
    "test_a_squared_distance_has_a_small_relative_error": Fault(f"{DISTANCES}.sqdist", expansion),
    "test_an_l1_distance_has_a_small_relative_error": altered(
        f"{DISTANCES}.l1dist", off_by(-5e-15)
    ),
    "test_wide_points_keep_their_distances_through_the_matrix_product": Fault(
        f"{DISTANCES}.sqdist", expansion
    ),
    "test_the_sine_between_two_points_keeps_its_digits_as_they_line_up": Fault(
        "kmref.arithmetic.parallels.sqsin", from_the_cosine
    ),
}
