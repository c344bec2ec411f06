"""Lesson 8: answers that pass, and plausible ones that do not."""

import numpy as np


def my_nystrom(k, X, landmarks):
    return k(X, landmarks) @ np.linalg.solve(k(landmarks), k(landmarks, X))


def exposing_input():
    """With two blocks of rows, the ridge is added twice."""
    return np.ones((101, 1)), np.ones(101), 10.0


def my_law(approximate, k, X, D):
    """What it misses is 0 at the landmarks, and PSD."""
    missed = k(X) - approximate(k, X, D)
    assert np.allclose(missed[:D], 0)
    assert np.linalg.eigvalsh(missed).min() > -1e-9


# Other answers.


def without_the_inverse(k, X, landmarks):
    return k(X, landmarks) @ k(landmarks, X)


def only_at_the_landmarks(approximate, k, X, D):
    assert np.allclose(approximate(k, X, D)[:D], k(X)[:D])


RIGHT = {"8.1": [my_nystrom], "8.2": [exposing_input], "8.3": [my_law]}
WRONG = {
    "8.1": [without_the_inverse],
    "8.2": [lambda: (np.vander(np.linspace(0, 1, 100), 20), np.arange(100) % 2, 1e-14)],
    "8.3": [only_at_the_landmarks],
}
