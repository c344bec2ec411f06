from tests.planted import Fault, altered, off_by


def favours_one_label(fit_svm, kernel, X, y, C):
    return fit_svm(kernel, X, y, C * (1 + 1e-6 * y[0]))


FAULTS = {
    "test_the_dual_problem_is_concave": Fault(
        "kmref.svm_dual_matrix", lambda dual_matrix, k, X, y: dual_matrix(k, X, y) * y
    ),
    "test_the_solution_is_feasible": altered("kmref.fit_svm", coef=off_by(1e-15)),
    "test_the_solution_meets_the_kkt_conditions": altered("kmref.fit_svm", bias=lambda b: b + 1e-9),
    "test_the_fit_reports_its_dual_and_primal_values_and_their_gap": altered(
        "kmref.fit_svm", coef=off_by(-1e-8)
    ),
    "test_the_duality_gap_closes": altered("kmref.fit_svm", duality_gap=lambda gap: gap + 1e-9),
    "test_the_dual_value_is_under_every_primal_value": altered(
        "kmref.fit_svm", dual_objective=off_by(1e-9)
    ),
    "test_the_primal_value_is_over_every_feasible_dual_value": altered(
        "kmref.fit_svm", primal_objective=off_by(-1e-9)
    ),
    "test_swapping_the_labels_negates_w": Fault("kmref.fit_svm", favours_one_label),
}
