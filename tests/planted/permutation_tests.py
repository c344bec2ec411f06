from tests.planted import altered, off_by

FAULTS = {
    "test_the_null_of_the_mmd_test_deals_the_pooled_points_again": altered(
        "kmref.mmd_test", p_value=lambda p: p - 1 / 13
    ),
    "test_the_null_of_the_hsic_test_pairs_the_rows_again": altered(
        "kmref.hsic_test", null=off_by(1e-8)
    ),
    "test_the_hsic_test_pairs_many_rows_again_too": altered("kmref.hsic_test", null=off_by(1e-6)),
    "test_on_two_values_only_the_counts_matter_and_ties_are_exact": altered(
        "kmref.mmd_test", ties=lambda ties: 0
    ),
}
