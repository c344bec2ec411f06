from tests.planted import altered, off_by

FIT = "kmref.fit_gp_classifier"

FAULTS = {
    "test_the_mode_is_stationary": altered(FIT, mode=off_by(1e-10)),
    "test_the_mode_is_kernel_logistic_regression": altered(FIT, coef=off_by(1e-3)),
    "test_exchanging_the_labels_negates_the_latent_function": altered(
        FIT, probability=off_by(1e-14)
    ),
    "test_the_probability_is_the_mean_of_the_logistic": altered(FIT, probability=off_by(1e-10)),
    "test_a_small_classifier_keeps_five_digits_at_any_scale": altered(
        FIT, log_marginal_likelihood=off_by(1e-4)
    ),
    "test_the_latent_mean_and_variance_keep_five_digits_at_any_amplitude": altered(
        "kmref.fit_gp_classifier", variance=off_by(1e-4)
    ),
}
