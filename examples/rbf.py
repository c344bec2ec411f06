"""Two RBF kernels to try the checker on: `kmref check examples/rbf.py:direct --kernel rbf`."""

import numpy as np


def direct(kernel, X, Z):
    """Subtract the points, then square."""
    squared = ((X[:, None] - Z[None]) ** 2).sum(axis=-1)
    return np.exp(-kernel.gamma * squared)


def expanded(kernel, X, Z):
    """The usual fast form. It passes `allclose` on random data."""
    squared = (X**2).sum(axis=1)[:, None] + (Z**2).sum(axis=1) - 2 * X @ Z.T
    return np.exp(-kernel.gamma * np.maximum(squared, 0))
