"""GPy. It documents a jitter of 1e-8 in exact inference.

kmref check examples/with_gpy.py:gram --kernel rbf,matern12,matern32,matern52 --per-column
kmref check examples/with_gpy.py:gp --operation gp --kernel matern52 --jitter 1e-8
kmref check examples/with_gpy.py:gradient --operation gradient --kernel matern52
"""

import GPy

KINDS = {None: "RBF", 0.5: "Exponential", 1.5: "Matern32", 2.5: "Matern52"}


def theirs(kernel, X):
    kind, scale = getattr(GPy.kern, KINDS[getattr(kernel, "nu", None)]), kernel.lengthscale
    return kind(X.shape[1], lengthscale=scale, ARD=isinstance(scale, tuple))


def gram(kernel, X, Z=None):
    return theirs(kernel, X).K(X, Z)


def gp(kernel, X, y, Z, noise_variance):
    model = GPy.models.GPRegression(X, y[:, None], theirs(kernel, X), noise_var=noise_variance)
    mean, variance = (column[:, 0] for column in model.predict_noiseless(Z))
    return {"mean": mean, "variance": variance, "log_marginal_likelihood": model.log_likelihood()}


def gradient(kernel, X, Z):
    r = (k := theirs(kernel, X))._scaled_dist(X, Z)
    return [-r * k.dK_dr(r)]
