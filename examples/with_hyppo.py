"""hyppo. Its `Hsic` is a correlation, so `hsic` calls the covariance that it is made of.

Its `MMD` is a rescaled correlation too. That serves its tests, but is not the squared MMD.

kmref check examples/with_hyppo.py:hsic --operation hsic --kernel rbf,linear
kmref check examples/with_hyppo.py:mmd --operation mmd --kernel rbf
"""

from hyppo.independence.dcorr import _dcov
from hyppo.ksample import MMD


def distances(K):
    return (K.diagonal()[:, None] + K.diagonal()) / 2 - K


def hsic(kernel_x, kernel_y, X, Y):
    return {"unbiased": _dcov(distances(kernel_x(X)), distances(kernel_y(Y)), bias=False)}


def mmd(kernel, X, Z):
    if min(len(X), len(Z)) < 4:  # hyppo refuses these
        raise NotImplementedError
    return {"biased": MMD(compute_kernel="rbf", gamma=kernel.gamma, bias=True).statistic(X, Z)}
