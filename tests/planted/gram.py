import numpy as np


def altered(change):
    return lambda kernel, X, Z=None: change(kernel(X, Z))


def position_dependent(K):
    return K * (1 + 1e-9 * np.arange(len(K)))[:, None]


FAULTS = {
    "gram.value": altered(lambda K: K * (1 + 1e-13)),
    "gram.symmetry": altered(lambda K: K + 1e-12 * np.triu(K, 1)),
    "gram.cauchy_schwarz": altered(lambda K: K - 1e-9 * np.diag(np.diag(K))),
    "gram.psd": altered(lambda K: K - 1e-11 * np.diag(np.diag(K))),
    "gram.blocks": lambda kernel, X, Z=None: kernel(X, Z) * (1 + 1e-12 * (Z is None)),
    "gram.permutation": altered(position_dependent),
    "kernel.psd": lambda X, Z: np.tanh(X @ Z.T + 1),
    "kernel.symmetry": lambda X, Z: X @ Z.T + 1e-3 * X[:, :1],
    "kernel.pointwise": lambda X, Z: (X - X.mean(axis=0)) @ (Z - Z.mean(axis=0)).T,
    "diag.value": lambda kernel, X: np.ones(len(X)),
}
