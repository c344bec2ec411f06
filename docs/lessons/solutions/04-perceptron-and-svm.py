"""Lesson 4: answers that pass, and plausible ones that do not."""

import numpy as np

import kmref


def my_perceptron(k, X, y, Z, epochs):
    K, alpha = k(X), np.zeros(len(X))
    for _ in range(epochs):
        for i in range(len(X)):
            alpha[i] += y[i] * K[i] @ (alpha * y) <= 0
    return {"counts": alpha, "decision": k(Z, X) @ (alpha * y)}


def exposing_input():
    """The last point is among the other class, so it has α = C and a margin under 1."""
    return kmref.Linear(), [[-2], [-1], [1], [2], [3], [-1.5]], [-1, -1, 1, 1, 1, 1], 1.0


def my_law(solve, k, X, y, C):
    """α is feasible, and meets the KKT conditions."""
    alpha, b = solve(k, X, y, C)
    margins, slack = y * (k(X) @ (alpha * y) + b), 1e-6
    assert np.all((alpha >= 0) & (alpha <= C)) and abs(alpha @ y) < slack
    assert np.all(margins[alpha < C - slack] > 1 - slack)
    assert np.all(margins[alpha > slack] < 1 + slack)


# Other answers.


def no_gap(solve, k, X, y, C):
    alpha, b = solve(k, X, y, C)
    a, K = alpha * y, k(X)
    primal = a @ K @ a / 2 + C * np.maximum(0, 1 - y * (K @ a + b)).sum()
    feasible = alpha.min() >= 0 and alpha.max() <= C and abs(a.sum()) < 1e-6
    return feasible and np.isclose(primal, alpha.sum() - a @ K @ a / 2)


def all_at_once(k, X, y, Z, epochs):
    alpha = np.zeros(len(X))
    for _ in range(epochs):
        alpha += y * (k(X) @ (alpha * y)) <= 0
    return {"counts": alpha, "decision": k(Z, X) @ (alpha * y)}


def only_feasible(solve, k, X, y, C):
    alpha, _ = solve(k, X, y, C)
    assert np.all((alpha >= 0) & (alpha <= C)) and abs(alpha @ y) < 1e-6


def without_the_equality(solve, k, X, y, C):
    """The SVM that has no b meets these conditions too."""
    alpha, b = solve(k, X, y, C)
    margins = y * (k(X) @ (alpha * y) + b)
    assert np.all((alpha >= 0) & (alpha <= C))
    assert np.all(margins[alpha < C] > 1 - 1e-6) and np.all(margins[alpha > 0] < 1 + 1e-6)


RIGHT = {"4.1": [my_perceptron], "4.2": [exposing_input], "4.3": [my_law, no_gap]}
WRONG = {
    "4.1": [all_at_once],
    "4.2": [lambda: (kmref.Linear(), [[-1], [1]], [-1, 1], 100.0)],
    "4.3": [only_feasible, without_the_equality],
}
