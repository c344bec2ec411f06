import numpy as np

from kmref import RBF
from tests.zoo.gram_sound import expanded


def expansion(kernel, X, Z=None):
    if not isinstance(kernel, RBF):
        return kernel(X)
    return np.exp(-np.maximum(expanded(X / kernel.lengthscale, X / kernel.lengthscale), 0) / 2)


def stretched(kernel, X, Z=None):
    return kernel(X * 1.002)


def one_lengthscale_off(kernel, X, Z=None):
    return kernel(X * np.linspace(1, 1.001, X.shape[1]))


def floored_cosines(kernel, other, X):
    norms = np.sqrt(kernel.diag(X) + 1e-12)
    return kernel(X) / np.outer(norms, norms)


LIMITS = "matern_rbf rational_quadratic_rbf periodic_rbf matern_closed_form laplacian_matern"

FAULTS = {
    "accuracy.stationary": expansion,
    "accuracy.diag": lambda kernel, X: np.ones(len(X)),
    "closure.sum": lambda a, b, X: a(X) - b(X),
    "closure.product": lambda a, b, X: a(X) @ b(X),
    "closure.scaling": lambda a, b, X: 0.3**2 * a(X),
    "closure.power": lambda a, b, X: np.abs(a(X)) ** 3.001,
    "closure.normalising": floored_cosines,
    "invariance.translation": lambda kernel, X, Z=None: kernel(
        (X / 3).astype(np.float32).astype(float) * 3
    ),
    "invariance.rotation": one_lengthscale_off,
    **{f"limit.{name}": stretched for name in [*LIMITS.split(), "exp_dot_rbf"]},
}
