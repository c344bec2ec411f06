from tests.planted import Fault, altered, misread, off_by

FAULTS = {
    "test_c_copies_of_each_row_are_one_row_with_a_cth_of_the_noise": misread(
        "kmref.fit_gp", noise_variance=lambda noise: noise + 1e-6
    ),
    "test_crowded_inducing_points_serve_many_rows_as_they_serve_few": misread(
        "kmref.fit_sparse_gp", inducing=lambda S: S[::2]
    ),
    "test_the_mode_of_a_large_classifier_is_stationary": altered(
        "kmref.fit_gp_classifier", mode=off_by(1e-8)
    ),
    "test_large_machines_meet_the_kkt_conditions": Fault(
        "kmref.fit_svm", lambda fit, *problem: fit(*problem, tolerance=1e-3)
    ),
    "test_the_median_distance_of_many_points_halves_the_pairs": Fault(
        "kmref.median_heuristic", lambda median, X: median(X[:400])
    ),
    "test_several_classes_are_the_machines_of_their_pairs": altered(
        "kmref.fit_svm", support=lambda rows: rows[1:]
    ),
    "test_crowded_inducing_points_keep_three_digits_on_distinct_rows": misread(
        "kmref.fit_sparse_gp", inducing=lambda S: S[::2]
    ),
    "test_attention_by_blocks_is_attention": misread(
        "kmref.attention_backward", causal=lambda causal: False
    ),
}
