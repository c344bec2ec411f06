from tests.planted import Fault, altered, misread, off_by


def with_a_lower_trend(fit, *given, trend, **named):
    return fit(*given, trend={"quadratic": "linear"}.get(trend, "constant"), **named)


def with_less_noise_for_a_trend(fit, *given, noise_variance, trend):
    return fit(*given, noise_variance=noise_variance / (4 if trend else 1), trend=trend)


def with_the_sample_mean(fit, k, X, y, noise_variance, trend):
    return fit(k, X, y, noise_variance=noise_variance, mean=y.mean())


def with_half_the_mean(fit, *given, mean=0.0, **named):
    return fit(*given, mean=mean / 2, **named)


def with_squared_weights(fit, *given, weights=None, **named):
    return fit(*given, weights=weights and [w * w for w in weights], **named)


FAULTS = {
    "test_a_trend_is_reproduced_exactly": Fault("kmref.fit_ridge", with_a_lower_trend),
    "test_estimating_a_trend_never_lowers_a_variance": Fault(
        "kmref.fit_gp", with_less_noise_for_a_trend
    ),
    "test_a_constant_trend_is_the_limit_of_a_wide_prior_on_the_mean": Fault(
        "kmref.fit_gp", with_the_sample_mean
    ),
    "test_a_known_mean_shifts_the_posterior_mean": Fault("kmref.fit_gp", with_half_the_mean),
    "test_a_weight_of_2_is_a_repeated_row_and_one_of_0_a_missing_row": Fault(
        "kmref.fit_ridge", with_squared_weights
    ),
    "test_a_spline_passes_through_its_points_and_has_no_scale": misread(
        "kmref.fit_ridge", ridge=lambda ridge: ridge + 1e-8
    ),
    "test_kriging_keeps_two_digits_however_small_the_noise_and_wherever_the_points": altered(
        "kmref.fit_gp", variance=off_by(0.02)
    ),
    "test_kriging_solves_the_bordered_system": altered("kmref.fit_gp", trend_at=off_by(1e-4)),
}
