"""Lesson 9: answers that pass, and plausible ones that do not."""

import numpy as np


def my_attention(Q, K, V, scale, causal):
    logits = scale * Q @ K.T
    if causal:
        logits[np.triu_indices(len(Q), 1)] = -np.inf
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights @ V / weights.sum(axis=1, keepdims=True)


def exposing_input():
    """The first query's one true logit is −40,000, so the masked key gets all the weight."""
    return [[200], [0]], [[-200], [0]], [[1], [2]]


def my_law(attend, Q, K, V):
    """The identity as values gives the weights themselves."""
    weights = attend(Q, K, np.eye(len(K)))
    assert np.all(weights >= 0) and np.allclose(weights.sum(axis=1), 1)
    assert np.allclose(attend(Q, K[::-1], V[::-1]), attend(Q, K, V))


# Other answers.


def within_the_values(attend, Q, K, V):
    output = attend(Q, K, V)
    assert np.all((V.min(axis=0) - 1e-9 <= output) & (output <= V.max(axis=0) + 1e-9))
    assert np.allclose(attend(Q, K[::-1], V[::-1]), output)


def masked_by_zeros(Q, K, V, scale, causal):
    """A logit of 0 is a weight of 1."""
    logits = np.tril(scale * Q @ K.T) if causal else scale * Q @ K.T
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights @ V / weights.sum(axis=1, keepdims=True)


def only_linear_in_the_values(attend, Q, K, V):
    assert np.allclose(attend(Q, K, 2 * V), 2 * attend(Q, K, V))


RIGHT = {"9.1": [my_attention], "9.2": [exposing_input], "9.3": [my_law, within_the_values]}
WRONG = {
    "9.1": [masked_by_zeros],
    "9.2": [lambda: ([[200], [0]], [[200], [0]], [[1], [2]])],
    "9.3": [only_linear_in_the_values],
}
