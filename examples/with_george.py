"""george. Its metric is ℓ², kept as a logarithm, and its default white noise is 1.25e-12.

kmref check examples/with_george.py:gram --kernel rbf,matern12,matern32,matern52 --per-column
kmref check examples/with_george.py:gp --operation gp --kernel matern32 --jitter 1.25e-12
kmref check examples/with_george.py:gradient --operation gradient --kernel matern32
"""

import george
import numpy as np

KINDS = {None: "ExpSquared", 0.5: "Exp", 1.5: "Matern32", 2.5: "Matern52"}


def theirs(kernel, X):
    kind = getattr(george.kernels, KINDS[getattr(kernel, "nu", None)] + "Kernel")
    return kind(np.square(kernel.lengthscale), ndim=X.shape[1])


def gram(kernel, X, Z=None):
    return theirs(kernel, X).get_value(X, Z)


def gradient(kernel, X, Z=None):
    return 2 * np.moveaxis(theirs(kernel, X).get_gradient(X, Z), -1, 0)  # theirs is by log ℓ²


def gp(kernel, X, y, Z, noise_variance):
    (model := george.GP(theirs(kernel, X))).compute(X, yerr=noise_variance**0.5)
    mean, variance = model.predict(y, Z, return_var=True)
    return {"mean": mean, "variance": variance, "log_marginal_likelihood": model.log_likelihood(y)}
