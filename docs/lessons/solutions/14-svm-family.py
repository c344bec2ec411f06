"""Lesson 14: answers that pass, and plausible ones that do not."""

import numpy as np


def my_gap(K, y, a, b, C, epsilon):
    primal = a @ K @ a / 2 + C * np.maximum(np.abs(y - K @ a - b) - epsilon, 0).sum()
    dual = y @ a - epsilon * np.abs(a).sum() - a @ K @ a / 2
    return primal - dual


def exposing_input():
    """Class 0 narrowly wins both its pairs, while 1 beats 2 by far."""
    return 0.1, 0.1, 5.0


def my_law(fit_one_class, k, X, nu):
    """The ν-property."""
    fit = fit_one_class(k, X, nu)
    assert np.mean(fit.predict(X) == -1) <= nu <= len(fit.support) / len(X)


# Other answers.


def without_the_bias(K, y, a, b, C, epsilon):
    return my_gap(K, y, a, 0, C, epsilon)


def only_the_outliers(fit_one_class, k, X, nu):
    assert np.mean(fit_one_class(k, X, nu).predict(X) == -1) <= nu


RIGHT = {"14.1": [my_gap], "14.2": [exposing_input], "14.3": [my_law]}
WRONG = {"14.1": [without_the_bias], "14.2": [lambda: (1, 1, 1)], "14.3": [only_the_outliers]}
