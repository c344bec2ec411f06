"""Lesson 12: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_mmd(k, X, Z):
    def distinct(K):
        return K[~np.eye(len(K), dtype=bool)].mean()

    across = k(X, Z).mean()
    return {
        "biased": k(X).mean() + k(Z).mean() - 2 * across,
        "unbiased": distinct(k(X)) + distinct(k(Z)) - 2 * across,
    }


def exposing_input():
    """With constant data every shuffle ties, and p must be 1."""
    return 0.0, [0.0] * 99


def my_law(hsic, kx, ky, X, Y):
    """HSIC is the squared Frobenius norm of the cross-covariance of the features."""
    F, G = kmref.polynomial_features(kx, X), kmref.polynomial_features(ky, Y)
    covariance = (F - F.mean(axis=0)).T @ (G - G.mean(axis=0)) / len(X)
    assert np.isclose(hsic(kx, ky, X, Y), np.sum(covariance**2))


# Other answers.


def never_negative(k, X, Z):
    return {name: max(value, 0) for name, value in my_mmd(k, X, Z).items()}


def only_symmetric(hsic, kx, ky, X, Y):
    assert np.isclose(hsic(kx, ky, X, Y), hsic(ky, kx, Y, X))


RIGHT = {"12.1": [my_mmd], "12.2": [exposing_input], "12.3": [my_law]}
WRONG = {"12.1": [never_negative], "12.2": [lambda: (0.5, [0.1, 0.7])], "12.3": [only_symmetric]}
