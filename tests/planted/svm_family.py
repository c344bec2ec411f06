from dataclasses import replace

import numpy as np

from tests.planted import Fault, altered, misread, off_by


def smaller_nu(fit, *arguments, weights):
    return fit(*arguments[:-1], arguments[-1] / 2, weights=weights)


def wider_tube(fit_svr, k, X, y, C, epsilon, weights):
    return fit_svr(k, X, y, C, epsilon + 1e-8, weights=weights)


def floor_under_the_weights(fit, *arguments, weights=None):
    return fit(*arguments, weights=None if weights is None else np.maximum(weights, 1e-6))


FAULTS = {
    "test_a_weight_scales_the_box_of_its_row": misread("kmref.fit_svm", weights=np.sqrt),
    "test_the_nu_svm_is_the_svm_whose_alphas_add_up_to_nu_n_C": altered(
        "kmref.fit_nu_svm", bias=lambda b: b + 1e-8
    ),
    "test_nu_lies_between_the_shares_of_margin_errors_and_of_support_vectors": Fault(
        "kmref.fit_nu_svm", smaller_nu
    ),
    "test_svr_has_a_coefficient_only_on_or_outside_its_tube": Fault("kmref.fit_svr", wider_tube),
    "test_the_one_class_svm_meets_the_kkt_conditions": altered(
        "kmref.fit_one_class", bias=off_by(1e-8)
    ),
    "test_nu_lies_between_the_shares_of_outliers_and_of_support_vectors": Fault(
        "kmref.fit_one_class", smaller_nu
    ),
    "test_every_machine_closes_its_duality_gap": altered(
        "kmref.fit_svm", lambda fit: replace(fit, bias=fit.bias + 1e-8)
    ),
    "test_a_weight_of_0_is_a_missing_row_and_a_weight_of_2_a_repeated_one": Fault(
        "kmref.fit_svm", floor_under_the_weights
    ),
    "test_several_classes_are_fitted_in_pairs_which_then_vote": altered(
        "kmref.fit_svm", decision=np.negative
    ),
    "test_every_machine_reports_its_own_errors_and_meets_its_primal": altered(
        "kmref.fit_svm", errors=lambda e: e + 1e-6
    ),
}
