import numpy as np

from tests.planted import Changed, Fault, altered, misread, off_by


def norm_with_the_ridge(fit):
    return Changed(fit, rkhs_norm=lambda _: np.sqrt((fit.coef * fit.y).sum(axis=0)))


def training_residuals(ridge_path, *data, ridges):
    path = ridge_path(*data, ridges=ridges)
    residuals = np.array([ridge * a for ridge, a in zip(ridges, path.coef, strict=True)])
    errors = [np.mean(r**2) for r in residuals]
    return Changed(path, loo_residuals=lambda _: residuals, loo_error=lambda _: errors)


FAULTS = {
    "test_the_residuals_are_the_ridge_times_the_coefficients": misread(
        "kmref.fit_ridge", ridge=off_by(1e-10)
    ),
    "test_the_objective_is_the_squared_loss_plus_the_penalty": altered(
        "kmref.fit_ridge", objective=off_by(1e-11)
    ),
    "test_no_step_from_the_coefficients_lowers_the_objective": altered(
        "kmref.fit_ridge", coef=off_by(1e-5)
    ),
    "test_the_norm_of_the_fit_falls_as_the_ridge_grows": altered(
        "kmref.fit_ridge", norm_with_the_ridge
    ),
    "test_the_fit_through_the_kernel_is_the_fit_on_explicit_features": misread(
        "kmref.fit_ridge", ridge=off_by(1e-8)
    ),
    "test_the_mean_loss_needs_a_ridge_that_is_n_times_as_large": Fault(
        "kmref.fit_ridge_mean_loss", lambda fit, k, X, y, alpha: fit(k, X, y, alpha=alpha / len(X))
    ),
    "test_a_path_solves_the_system_of_each_ridge": altered("kmref.ridge_path", coef=off_by(1e-11)),
    "test_leaving_a_point_out_needs_no_new_fit": Fault("kmref.ridge_path", training_residuals),
    "test_the_best_fit_of_a_path_has_the_least_error_on_the_points_left_out": altered(
        "kmref.ridge_path", loo_error=np.negative
    ),
    "test_the_condition_number_of_a_fit_is_that_of_its_balanced_system": altered(
        "kmref.fit_ridge", condition=np.square
    ),
    "test_the_least_squares_classifier_is_the_sign_of_ridge_regression_on_the_labels": misread(
        "kmref.fit_least_squares_classifier", ridge=off_by(1e-6)
    ),
}
