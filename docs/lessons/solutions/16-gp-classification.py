"""Lesson 16: answers that pass, and plausible ones that do not."""

import numpy as np
from scipy.special import expit


def my_mode(k, X, y, steps=20):
    """Newton's step is f ← (K⁻¹ + W)⁻¹(Wf + slope), and (K⁻¹ + W)⁻¹ = (I + KW)⁻¹K."""
    K, f = k(X), np.zeros(len(X))
    for _ in range(steps):
        W, slope = expit(f) * expit(-f), y * expit(-y * f)
        f = np.linalg.solve(np.eye(len(X)) + K * W, K @ (W * f + slope))
    return f


def exposing_input():
    """The nodes are then about 40 apart. At a mean of 0, symmetry would hide the fault."""
    return 5.0, 1e4


def my_law(probability, mean, variance):
    """Doubt moves the probability towards ½, and never past it."""
    low, high = sorted([0.5, expit(mean)])
    assert low < probability(mean, variance) < high


# Other answers.


def one_step(k, X, y):
    return my_mode(k, X, y, steps=1)


def only_symmetric(probability, mean, variance):
    assert np.isclose(probability(mean, variance) + probability(-mean, variance), 1)


RIGHT = {"16.1": [my_mode], "16.2": [exposing_input], "16.3": [my_law]}
WRONG = {"16.1": [one_step], "16.2": [lambda: (0.0, 1e4)], "16.3": [only_symmetric]}
