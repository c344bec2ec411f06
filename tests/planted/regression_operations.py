import numpy as np

import kmref
from kmref.operations.gp.laws import GP
from kmref.operations.ridge.laws import RIDGE


def altered_gp(name, change):
    return lambda *arguments: {name: change(GP.own(*arguments)[name])}


def lopsided_gradient(kernel, X, Z=None):
    G = kmref.kernel_gradient(kernel, X, Z)
    return G + 1e-10 * np.triu(G, 1)


FAULTS = {
    "ridge.value": lambda kernel, X, y, Z, ridge: RIDGE.own(kernel, X, y, Z, ridge * (1 + 1e-11)),
    "gp.value": altered_gp("log_marginal_likelihood", lambda value: value * (1 + 1e-11)),
    "gp.variance_range": altered_gp("variance", lambda v: v * (1 + 1e-10)),
    "gp.covariance_psd": altered_gp("covariance", lambda C: C - 1e-7 * np.diag(np.diag(C))),
    "gradient.value": lambda kernel, X, Z=None: kmref.kernel_gradient(kernel, X, Z) * (1 + 1e-12),
    "gradient.symmetry": lopsided_gradient,
}
