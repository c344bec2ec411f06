"""Lesson 1: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_features(X):
    """(x·z + 1)² = (x·z)² + 2x·z + 1"""
    x1, x2 = X.T
    root = np.sqrt(2)
    return np.column_stack([x1**2, root * x1 * x2, x2**2, root * x1, root * x2, np.ones(len(X))])


def exposing_input():
    """The product x₁x₃ is missing."""
    return [[1, 0, 1]]


def my_law(features, k, X):
    F = features(k, X)
    assert np.allclose(F @ F.T, k(X))


# Other answers.


def nine_features(X):
    return [np.outer([*x, 1], [*x, 1]).ravel() for x in X]


def plain_monomials(X):
    x1, x2 = X.T
    return np.column_stack([x1**2, x1 * x2, x2**2, x1, x2, np.ones(len(X))])


def by_eigenvectors(X):
    """These give K, but they are no map: they cannot be compared with those of new points."""
    mu, u = np.linalg.eigh((X @ X.T + 1) ** 2)
    return u * np.sqrt(abs(mu))


def only_the_diagonal(features, k, X):
    assert np.allclose((features(k, X) ** 2).sum(axis=1), k.diag(X))


def kmrefs_own_features(features, k, X):
    """Too strong: a kernel has many feature maps."""
    assert np.allclose(features(k, X), kmref.polynomial_features(k, X))


RIGHT = {"1.1": [my_features, nine_features], "1.2": [exposing_input], "1.3": [my_law]}
WRONG = {
    "1.1": [plain_monomials, by_eigenvectors],
    "1.2": [lambda: [[1, 2], [3, 4]]],
    "1.3": [only_the_diagonal, kmrefs_own_features],
}
