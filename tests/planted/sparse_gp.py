from tests.planted import Changed, Fault, altered, misread, off_by

EXACT = "kmref.exact.fit_sparse_gp"


def charged_for_each_point(fit, *arguments, **named):
    charge = 1e-6 * len(named["inducing"])
    return Changed(fit(*arguments, **named), objective=lambda value: value - charge * abs(value))


FAULTS = {
    "test_the_variational_bound_is_below_the_log_marginal_likelihood": Fault(
        EXACT, lambda fit, *arguments, **named: fit(*arguments, **named, method="fitc")
    ),
    "test_one_more_inducing_point_never_lowers_the_bound": Fault(EXACT, charged_for_each_point),
    "test_a_sparse_gp_on_all_the_points_is_the_full_gp": altered(EXACT, objective=off_by(1e-15)),
    "test_fitc_is_vfe_with_the_variance_that_q_leaves_out_added_to_the_noise": Fault(
        EXACT, lambda fit, *arguments, **named: fit(*arguments, **named | {"method": "vfe"})
    ),
    "test_a_small_sparse_gp_keeps_five_digits_however_its_inducing_points_crowd": misread(
        "kmref.fit_sparse_gp", inducing=lambda S: S[:-1]
    ),
    "test_an_inducing_point_without_features_of_its_own_adds_nothing": misread(
        "kmref.fit_sparse_gp", inducing=lambda S: S[:2]
    ),
}
