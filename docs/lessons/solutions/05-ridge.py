"""Lesson 5: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_ridge(k, X, y, Z, ridge):
    a = np.linalg.solve(k(X) + ridge * np.eye(len(X)), y)
    return {"coef": a, "prediction": k(Z, X) @ a}


def exposing_input():
    """The code overwrites the diagonal, so any kernel with k(x, x) ≠ 1 will do."""
    return kmref.Linear(), [[2.0]], [1.0], 1.0


def my_law(predict, k, X, y, Z, ridge):
    """Doubling the data doubles the loss, and doubling k halves ‖f‖²: each acts as λ/2 does."""
    f = predict(k, X, y, Z, ridge / 2)
    assert np.allclose(predict(k, np.vstack([X, X]), np.tile(y, 2), Z, ridge), f)
    assert np.allclose(predict(2 * k, X, y, Z, ridge), f)
    assert np.allclose(predict(k, X, 2 * y, Z, ridge / 2), 2 * f)


# Other answers.


def by_the_inverse(k, X, y, Z, ridge):
    a = np.linalg.inv(k(X) + ridge * np.eye(len(X))) @ y
    return {"coef": a, "prediction": k(Z, X) @ a}


def ridge_on_every_entry(k, X, y, Z, ridge):
    a = np.linalg.solve(k(X) + ridge, y)
    return {"coef": a, "prediction": k(Z, X) @ a}


def only_linear_in_y(predict, k, X, y, Z, ridge):
    assert np.allclose(predict(k, X, 2 * y, Z, ridge), 2 * predict(k, X, y, Z, ridge))


RIGHT = {"5.1": [my_ridge, by_the_inverse], "5.2": [exposing_input], "5.3": [my_law]}
WRONG = {
    "5.1": [ridge_on_every_entry],
    "5.2": [lambda: (kmref.RBF(), np.linspace(0, 1, 20), np.arange(20), 1e-14)],
    "5.3": [only_linear_in_y],
}
