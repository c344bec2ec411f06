"""Lesson 2: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_center(K, K_test):
    def centred(M):
        return M - M.mean(axis=1, keepdims=True) - K.mean(axis=0) + K.mean()

    return {"train": centred(K), "test": centred(K_test)}


def exposing_input():
    """The first point is the second, and the second is the third, but the first is not."""
    return [[1, 1, 0], [1, 1, 1], [0, 1, 1]]


def my_law(gram, X):
    K = gram(X)
    assert np.allclose(K, K.T)
    assert np.linalg.eigvalsh(K).min() >= -1e-12 * np.abs(K).max()


# Other answers.


def by_the_test_means(K, K_test):
    def centred(M):
        return M - M.mean(axis=1, keepdims=True) - M.mean(axis=0) + M.mean()

    return {"train": centred(K), "test": centred(K_test)}


def without_rounding(gram, X):
    """True in exact arithmetic, but an eigenvalue of 0 can come out at −1e-16."""
    K = gram(X)
    assert np.allclose(K, K.T) and np.linalg.eigvalsh(K).min() >= 0


RIGHT = {
    "2.1": [my_center],
    "2.2": [exposing_input],
    "2.3": [my_law, lambda gram, X: kmref.psd_test(gram(X))],
}
WRONG = {"2.1": [by_the_test_means], "2.2": [lambda: [[1, 2], [2, 1]]], "2.3": [without_rounding]}
