from tests.planted import Fault, altered


def with_fixed_lengths(tune, k, X, y, **options):
    return tune(k, X, y, **options, fixed=[name for name in k.parameters if "length" in name])


def near_the_start(tune, k, X, y, **options):
    bounds = {name: (value / 2, 2 * value) for name, value in k.parameters.items()}
    return tune(k, X, y, **options, bounds=bounds)


FAULTS = {
    "test_no_nudge_of_a_tuned_parameter_raises_the_likelihood": Fault(
        "kmref.tune_gp", with_fixed_lengths
    ),
    "test_no_nudge_raises_the_likelihood_of_a_tuned_classifier": Fault(
        "kmref.tune_gp", with_fixed_lengths
    ),
    "test_the_top_does_not_depend_on_the_units_of_the_data": Fault("kmref.tune_gp", near_the_start),
    "test_the_tuned_likelihood_is_at_least_that_of_the_true_period": Fault(
        "kmref.tune_gp", near_the_start
    ),
    "test_the_best_scale_of_a_kernel_has_a_closed_form": Fault(
        "kmref.tune_gp", lambda tune, k, X, y, **options: tune(k, X, 1.01 * y, **options)
    ),
    "test_without_noise_in_the_data_the_climb_ends_at_the_edge_of_float64": altered(
        "kmref.tune_gp", at_edge=lambda _: False
    ),
    "test_a_users_formula_tunes_as_the_built_in_kernel_that_it_spells": Fault(
        "kmref.tune_gp", near_the_start
    ),
}
