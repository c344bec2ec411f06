import numpy as np

from tests.planted import Fault


def scaled_together(fit, k, X, y, **options):
    return fit(k, X, y / np.abs(y).max(), **options)


FAULTS = {
    "test_each_column_of_targets_is_fitted_on_its_own": Fault("kmref.fit_ridge", scaled_together),
    "test_a_classifier_is_indifferent_to_the_names_of_its_labels": Fault(
        "kmref.fit_svm", lambda fit, k, X, y: fit(k, np.asarray(X), y)
    ),
    "test_a_kernel_on_named_columns_follows_them_through_a_frame": Fault(
        "kmref.Kernel.on", lambda on, k, c: on(k, [0, 1] if c == ["b", "c"] else c)
    ),
}
