"""Lesson 13: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_kriging(k, X, y, Z, noise_variance):
    n = len(X)
    A, P = k(X) + noise_variance * np.eye(n), np.ones((n, 1))
    right = np.vstack([k(X, Z), np.ones(len(Z))])
    both = np.linalg.solve(np.block([[A, P], [P.T, 0]]), right)  # w above η, for each z
    return {"mean": y @ both[:n], "variance": k.diag(Z) - np.sum(both * right, axis=0)}


def exposing_input():
    """Far away, the weights are those of the level: about ¼, ¼ and ½, and not ⅓ each."""
    return kmref.Matern(0.5), [0.0, 0.01, 10.0], [50.0]


def my_law(spline, x, y, z, ridge):
    """A line does not bend, so no ridge changes it. Without a ridge, the spline interpolates."""
    assert np.allclose(spline(x, 1 + 2 * x, z, ridge), 1 + 2 * z)
    assert np.allclose(spline(x, y, x, 0), y)


# Other answers.


def as_if_the_level_were_known(k, X, y, Z, noise_variance):
    simple = kmref.fit_gp(k, X, y, noise_variance=noise_variance)
    return my_kriging(k, X, y, Z, noise_variance) | {"variance": simple.variance(Z)}


def only_constants(spline, x, y, z, ridge):
    assert np.allclose(spline(x, y + 1, z, ridge), spline(x, y, z, ridge) + 1)


RIGHT = {"13.1": [my_kriging], "13.2": [exposing_input], "13.3": [my_law]}
WRONG = {
    "13.1": [as_if_the_level_were_known],
    "13.2": [lambda: (kmref.RBF(), [0.0, 1.0], [0.5])],
    "13.3": [only_constants],
}
