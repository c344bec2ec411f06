"""The faults are the textbook's own formulas, trusted in float64."""

import numpy as np

from kmref import kernel_gradient
from tests.planted import Changed, Fault, altered, misread, off_by


def inverse(fit, noise):
    return np.linalg.pinv(fit.kernel(fit.X) + noise * np.eye(len(fit.X)), rtol=0)


def plain_norm(fit):
    return Changed(fit, rkhs_norm=lambda _: abs(fit.coef @ fit.kernel(fit.X) @ fit.coef) ** 0.5)


def plain_variance(fit):
    class Plain(Changed):
        def variance(self, Z):
            cross = fit.kernel(Z, fit.X)
            explained = np.vecdot(cross @ inverse(fit, fit.noise_variance), cross)
            return np.maximum(fit.kernel.diag(Z) - explained, 0)

    return Plain(fit)


def plain_gradient(real, fit):
    if fit.solution.certified:
        return real(fit)
    W = np.outer(fit.coef, fit.coef) - inverse(fit, fit.noise_variance)
    traces = np.tensordot(kernel_gradient(fit.kernel, fit.X), W) / 2
    return real(fit) | dict(zip(fit.kernel.parameters, traces, strict=True))


FAULTS = {
    "test_ridge_keeps_two_digits_of_every_output_however_small_the_ridge": altered(
        "kmref.fit_ridge", plain_norm
    ),
    "test_a_variance_keeps_two_digits_however_far_below_the_prior": altered(
        "kmref.fit_gp", plain_variance
    ),
    "test_a_mean_and_an_interval_keep_two_digits_of_the_function": altered(
        "kmref.fit_gp", mean=off_by(0.02)
    ),
    "test_the_likelihood_keeps_two_digits_and_its_gradient_six": Fault(
        "kmref.likelihood_gradient", plain_gradient
    ),
    "test_a_path_keeps_two_digits_at_each_ridge_that_it_solves": altered(
        "kmref.ridge_path", loo_residuals=off_by(0.02)
    ),
    "test_the_linear_classifier_keeps_twelve_decimals_of_its_decision_at_any_offset": altered(
        "kmref.fit_linear_classifier", decision=off_by(1e-11)
    ),
    "test_an_eigenvalue_of_pca_is_within_its_resolution_of_the_truth": altered(
        "kmref.fit_pca", eigenvalues=off_by(1e-13)
    ),
    "test_a_gp_on_crowded_points_keeps_its_digits_at_each_decade_of_noise": misread(
        "kmref.fit_gp", noise_variance=lambda noise: max(noise, 1e-10)
    ),
}
