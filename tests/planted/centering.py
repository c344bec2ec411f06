import numpy as np

from tests.planted import Fault, altered, off_by


def textbook(center, K, rows=None):
    """The four terms in float64, which cancel."""
    rows = K if rows is None else rows
    return rows - rows.mean(axis=1, keepdims=True) - K.mean(axis=0) + K.mean()


def by_the_means_of_the_test_rows(center, K, rows):
    return rows - rows.mean(axis=0)


FAULTS = {
    "test_rows_and_columns_of_a_centred_matrix_sum_to_zero": Fault("kmref.center", textbook),
    "test_centred_test_rows_sum_to_zero": Fault("kmref.center", by_the_means_of_the_test_rows),
    "test_centring_twice_is_centring_once": altered("kmref.center", off_by(1e-13)),
    "test_a_centred_gram_matrix_is_psd": altered(
        "kmref.center", lambda C: C - 1e-12 * np.eye(len(C))
    ),
    "test_centring_the_matrix_is_centring_the_features": altered("kmref.center", off_by(1e-14)),
}
