from tests.planted import altered, misread, off_by

FAULTS = {
    "test_conjugate_gradients_meet_the_tolerance_and_report_the_true_residual": altered(
        "kmref.fit_ridge_cg", relative_residual=off_by(-0.5)
    ),
    "test_ridge_on_nystrom_features_of_full_rank_is_kernel_ridge": misread(
        "kmref.fit_feature_ridge", ridge=off_by(1e-9)
    ),
    "test_an_iterative_fit_has_the_objective_and_the_norm_of_the_direct_one": altered(
        "kmref.fit_ridge_cg", objective=off_by(1e-6)
    ),
}
