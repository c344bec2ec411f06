import numpy as np

from tests.planted import Changed, Fault, altered, off_by


def plain_sum(fit_perceptron, *arguments):
    fit = fit_perceptron(*arguments)
    vars(fit)["decision"] = lambda Z: fit.kernel(Z, fit.X) @ fit.coef
    return fit


def dual_with_nine_digits(fit_svm, *arguments):
    fit = fit_svm(*arguments)
    vars(fit)["dual_objective"] = fit.dual_objective * (1 + 1e-9)
    return fit


def float32_scores(fit_perceptron, kernel, X, y, epochs):
    fit, K, a = fit_perceptron(kernel, X, y, epochs), kernel(X).astype("f4"), np.zeros(len(y))
    for _, i in np.ndindex(epochs, len(y)):
        a[i] += y[i] * (y[i] * (K[i] @ a) <= 0)
    return Changed(fit, coef=lambda _: a)


FAULTS = {
    "test_margins_and_kkt_residuals_keep_three_digits_and_what_rounding_says": altered(
        "kmref.fit_svm", margins=off_by(1e-13)
    ),
    "test_the_dual_objective_keeps_ten_digits_and_the_gap_bounds_the_rest": Fault(
        "kmref.fit_svm", dual_with_nine_digits
    ),
    "test_each_decision_keeps_three_digits_of_itself_and_each_label_is_right": Fault(
        "kmref.fit_perceptron", plain_sum
    ),
    "test_the_perceptron_counts_the_mistakes_of_the_true_scores": Fault(
        "kmref.fit_perceptron", float32_scores
    ),
}
