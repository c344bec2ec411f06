from types import SimpleNamespace

import numpy as np

import kmref
from tests.planted import Fault, altered, off_by


def textbook(fit_pca, kernel, X, count):
    """It centres a matrix that has been rounded already."""
    K = kernel(X)
    mu, u = (part[..., ::-1][..., :count] for part in np.linalg.eigh(kmref.center(K)))
    roots = np.sqrt(np.maximum(mu, 1e-300))
    return SimpleNamespace(
        eigenvalues=mu,
        scores=u * roots,
        transform=lambda Z: kmref.center(K, kernel(Z, X)) @ u / roots,
    )


FAULTS = {
    "test_the_preimages_solve_the_ridge_problem_from_scores_to_points": altered(
        "kmref.fit_pca", preimage=off_by(1e-9)
    ),
    "test_the_eigenvalues_keep_ten_digits_however_much_centring_cancels": Fault(
        "kmref.fit_pca", textbook
    ),
    "test_with_the_linear_kernel_it_is_plain_pca_at_any_offset": Fault("kmref.fit_pca", textbook),
    "test_a_kernel_so_wide_that_it_is_nearly_constant_still_has_its_components": altered(
        "kmref.fit_pca", scores=off_by(1e-8)
    ),
    "test_the_scores_are_orthogonal_and_their_squared_lengths_are_the_eigenvalues": altered(
        "kmref.fit_pca", scores=off_by(1e-8)
    ),
}
