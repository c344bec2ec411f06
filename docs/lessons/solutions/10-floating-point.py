"""Lesson 10: answers that pass, and plausible ones that do not."""

import numpy as np


def my_rational_quadratic(k, X, Z):
    """Subtract the points first, and never form 1 + a small number."""
    r2 = (((X[:, None] - Z) / k.lengthscale) ** 2).sum(axis=2)
    return np.exp(-k.alpha * np.log1p(r2 / (2 * k.alpha)))


def exposing_input():
    """k(x, z) rounds to 1, so a distance of 1e-9 comes out as 0."""
    return [0.0], [1e-9]


def my_law(gram, X):
    """Neither an offset nor a far point changes how the points resemble one another."""
    both = np.vstack([X + 1e9, X])
    assert np.allclose(gram(both)[: len(X), : len(X)], gram(X))


# Other answers.


def as_in_the_book(k, X, Z):
    r2 = (((X[:, None] - Z) / k.lengthscale) ** 2).sum(axis=2)
    return (1 + r2 / (2 * k.alpha)) ** -k.alpha


def only_an_offset(gram, X):
    assert np.allclose(gram(X + 1e9), gram(X))


RIGHT = {"10.1": [my_rational_quadratic], "10.2": [exposing_input], "10.3": [my_law]}
WRONG = {"10.1": [as_in_the_book], "10.2": [lambda: ([1e9], [1e9 + 1])], "10.3": [only_an_offset]}
