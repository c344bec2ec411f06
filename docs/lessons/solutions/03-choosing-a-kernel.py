"""Lesson 3: answers that pass, and plausible ones that do not."""

import numpy as np


def my_matern(k, X, Z):
    s = np.sqrt(3) * np.linalg.norm((X[:, None] - Z) / k.lengthscale, axis=2)
    return (1 + s) * np.exp(-s)


def exposing_input():
    """A vector as short as the guard has a cosine of 1/4 with itself."""
    return [[1e-8, 0]]


def my_law(gram, X, shift, Q):
    assert np.allclose(gram(X @ Q + shift), gram(X))


# Other answers.


def without_the_root(k, X, Z):
    r = np.linalg.norm((X[:, None] - Z) / k.lengthscale, axis=2)
    return (1 + r) * np.exp(-r)


def only_stationary(gram, X, shift, Q):
    assert np.allclose(gram(X + shift), gram(X))


RIGHT = {"3.1": [my_matern], "3.2": [exposing_input], "3.3": [my_law]}
WRONG = {"3.1": [without_the_root], "3.2": [lambda: [[1e9, 0], [1, 1]]], "3.3": [only_stationary]}
