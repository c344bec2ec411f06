from tests.planted import Fault, altered, off_by, thin_diagonal


def noise_times_n(fit_gp, kernel, X, y, noise_variance):
    return fit_gp(kernel, X, y, noise_variance=noise_variance * len(X))


FAULTS = {
    "test_the_posterior_mean_is_ridge_regression": altered("kmref.fit_gp", mean=off_by(1e-11)),
    "test_a_variance_is_never_negative_and_never_above_the_prior": altered(
        "kmref.fit_gp", variance=lambda variance: variance - 1e-6
    ),
    "test_the_posterior_covariance_is_the_prior_less_what_the_data_explain": altered(
        "kmref.fit_gp", covariance=thin_diagonal(1e-11)
    ),
    "test_one_more_point_never_raises_a_variance": Fault("kmref.fit_gp", noise_times_n),
    "test_the_posterior_is_the_prior_for_the_next_point": altered(
        "kmref.fit_gp", covariance=off_by(1e-9)
    ),
    "test_draws_have_the_mean_and_covariance_of_the_posterior": altered(
        "kmref.fit_gp", sample=off_by(0.05)
    ),
    "test_the_likelihood_is_the_product_of_one_step_predictions": altered(
        "kmref.fit_gp", log_marginal_likelihood=off_by(1e-11)
    ),
    "test_draws_from_the_prior_have_the_kernel_as_their_covariance": altered(
        "kmref.sample_prior", off_by(0.1)
    ),
    "test_an_interval_holds_its_share_of_the_normal_distribution": altered(
        "kmref.fit_gp", variance=off_by(1e-6)
    ),
}
