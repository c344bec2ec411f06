"""A few lines of adapter put any library's kernels before the checker.

kmref check examples/scikit_learn.py:pairwise_rbf --kernel rbf
kmref check examples/scikit_learn.py:gp_rbf --kernel rbf
kmref check examples/scikit_learn.py:gp_matern --kernel matern52
kmref check examples/scikit_learn.py:gp_matern --kernel matern
kmref check examples/scikit_learn.py:exp_sine_squared --operation kernel --dims 2
"""

from sklearn.gaussian_process import kernels
from sklearn.metrics.pairwise import rbf_kernel


def pairwise_rbf(kernel, X, Z):
    return rbf_kernel(X, Z, gamma=kernel.gamma)


def gp_rbf(kernel, X, Z=None):
    return kernels.RBF(kernel.lengthscale)(X, Z)


def gp_matern(kernel, X, Z=None):
    return kernels.Matern(kernel.lengthscale, nu=kernel.nu)(X, Z)


exp_sine_squared = kernels.ExpSineSquared(length_scale=1.0, periodicity=1.0)
