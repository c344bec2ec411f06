"""Sound and faulty products of a kernel matrix with a vector."""

import math

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from tests.zoo import Collection

SPECIMENS = zoo = Collection(operation="matvec")


def rbf(k, X, Z):
    return np.exp(-k.gamma * ((X[:, None] - Z[None]) ** 2).sum(-1))


@zoo.right("rbf")
@zoo.right("rbf", dtype="float32")
def whole_matrix(k, X, Z, v):
    return rbf(k, X, Z) @ v


@zoo.right("laplacian", dtype="float32")
def one_column_at_a_time(k, X, Z, v):
    total = np.zeros(len(X), X.dtype)
    for z, weight in zip(Z[::-1], v[::-1], strict=True):
        total += weight * np.exp(-np.abs(X - z).sum(1) / k.lengthscale)
    return total


@zoo.right("rbf", dtype="float16")
def half_with_wide_sums(k, X, Z, v):
    difference = (X[:, None] - Z[None]) / np.float16(k.lengthscale)
    K = np.exp(-(difference**2).sum(-1, dtype=np.float32).astype(np.float16) / 2)
    return (K * v).sum(1, dtype=np.float32).astype(np.float16)


@zoo.right("linear")
@zoo.right("linear", dtype="float32")
def features_first(k, X, Z, v):
    return X @ (Z.T @ v)


@zoo.right(["polynomial", "periodic", "expression"], max_rows=70)
def exact_sums(k, X, Z, v):
    return [math.fsum(row * v) for row in k(X, Z)]


@zoo.sound("rbf")
def in_logarithms(k, X, Z, v):
    size, sign = logsumexp(-k.gamma * cdist(X, Z, "sqeuclidean"), 1, v, return_sign=True)
    return np.where(size == -np.inf, 0, sign * np.exp(size))


@zoo.unstable("rbf", "2x·z")
def scikit_learn(k, X, Z, v):
    from sklearn.metrics.pairwise import rbf_kernel

    return rbf_kernel(X, Z, gamma=k.gamma) @ v


@zoo.wrong("rbf", "last row of Z", dtype="float32")
def remainder_tile_dropped(k, X, Z, v):
    kept = len(Z) // 256 * 256 or len(Z)
    return rbf(k, X, Z[:kept]) @ v[:kept]


@zoo.wrong("rbf", dtype="float32")
def one_column_lost_past_4096(k, X, Z, v):
    return rbf(k, X, Z) @ np.where(np.arange(len(v)) == 4096, 0, v)


@zoo.wrong("rbf")
def tiles_overwrite_the_sum(k, X, Z, v):
    start = (len(Z) - 1) // 128 * 128
    return rbf(k, X, Z[start:]) @ v[start:]


@zoo.wrong("rbf")
def transposed_when_square(k, X, Z, v):
    K = rbf(k, X, Z)
    return (K.T if len(X) == len(Z) else K) @ v


@zoo.wrong("rbf")
def diagonal_counted_twice(k, X, Z, v):
    upper = np.triu(K := rbf(k, X, Z))
    return upper @ v + upper.T @ v if Z is X else K @ v


@zoo.wrong("rbf")
def skips_small_weights(k, X, Z, v):
    return rbf(k, X, Z) @ np.where(np.abs(v) < 1e-12, 0, v)


@zoo.wrong("rbf")
def cuts_off_far_points(k, X, Z, v):
    K = rbf(k, X, Z)
    return np.where(K < 1e-12, 0, K) @ v


@zoo.wrong("rbf", "float32 inside")
def float32_inside(k, X, Z, v):
    return rbf(k, X, Z).astype(np.float32) @ v


@zoo.wrong("rbf", "signs")
def loses_signs(k, X, Z, v):
    return rbf(k, X, Z) @ np.abs(v)


@zoo.wrong("rbf", "rescaled by 1/√2")
def gamma_doubled(k, X, Z, v):
    return rbf(k, X, Z) ** 2 @ v
