from tests.planted import altered, misread, off_by

FAULTS = {
    "test_what_the_features_miss_is_psd_at_new_points_too": altered(
        "kmref.nystrom", __call__=off_by(1e-11)
    ),
    "test_the_reported_error_is_the_trace_of_what_is_missed_and_never_less": altered(
        "kmref.nystrom", trace_error=off_by(-1e-10)
    ),
    "test_at_full_rank_nothing_is_missed": altered("kmref.nystrom", __call__=off_by(-1e-12)),
    "test_given_landmarks_are_reproduced_exactly": misread(
        "kmref.nystrom", landmarks=lambda S: S[:1]
    ),
}
