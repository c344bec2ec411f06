"""Functions that are kernels, and functions that only look like them."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels
from sklearn.metrics import pairwise

from tests.zoo import Collection
from tests.zoo.gram_sound import expanded

SPECIMENS = zoo = Collection(operation="kernel")


@zoo.sound()
@zoo.sound(dtype="float32")
def narrow_expansion(X, Z):
    return pairwise.rbf_kernel(X, Z, gamma=300.0)


@zoo.sound()
@zoo.sound(dtype="float32")
def root_of_expansion(X, Z):
    return np.exp(-np.sqrt(np.maximum(expanded(X, Z), 0)))


@zoo.right()
def bessel(X, Z):
    return kernels.Matern(0.7, nu=1.3)(X, Z)


@zoo.right(dtype="float32")
def exponential_of_dot(X, Z):
    return np.exp(X @ Z.T)


@zoo.right()
def tiny_cubic(X, Z):
    return 1e-30 * (X @ Z.T + 1) ** 3


@zoo.right(dims=1)
def periodic_on_a_line(X, Z):
    return kernels.ExpSineSquared()(X, Z)


@zoo.wrong(dims=2)
def periodic_in_a_plane(X, Z):
    return kernels.ExpSineSquared()(X, Z)


@zoo.wrong(dims=2)
def matern_of_l1(X, Z):
    s = 3**0.5 * cdist(X, Z, "cityblock")
    return (1 + s) * np.exp(-s)


@zoo.wrong()
def tiny_negative_square(X, Z):
    return -1e-9 * cdist(X, Z, "sqeuclidean")


@zoo.wrong(dtype="float32")
def sigmoid(X, Z):
    return np.tanh(X @ Z.T + 1)


@zoo.wrong()
def exponent_past_two(X, Z):
    return np.exp(-(cdist(X, Z) ** 2.1))


@zoo.wrong()
def lopsided(X, Z):
    return np.exp(-cdist(X, Z)) + 100 * np.subtract.outer(X[:, 0], Z[:, 0])


@zoo.wrong()
def bandwidth_from_the_batch(X, Z):
    distances = cdist(X, Z)
    return np.exp(-distances / (1 + np.median(distances)))
