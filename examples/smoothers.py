"""Four implementations of nadaraya_watson.py's operation, for the RBF. Two are sound."""

import numpy as np
from scipy.special import softmax


def log_weights(kernel, X, Z):
    return -kernel.gamma * ((Z[:, None] - X) ** 2).sum(axis=-1)


def direct(kernel, X, y, Z):
    W = np.exp(log_weights(kernel, X, Z))
    return W @ y / W.sum(axis=1)


def by_softmax(kernel, X, y, Z):
    return softmax(log_weights(kernel, X, Z), axis=1) @ y


def with_epsilon(kernel, X, y, Z):
    """Faulty: far from the data it sinks to 0."""
    W = np.exp(log_weights(kernel, X, Z))
    return W @ y / (W.sum(axis=1) + 1e-12)


def mean_of_blocks(kernel, X, y, Z):
    """Faulty: past 256 rows it averages the blocks' predictions, whatever weight each holds."""
    starts = range(0, len(X), 256)
    return np.mean([direct(kernel, X[i : i + 256], y[i : i + 256], Z) for i in starts], axis=0)
