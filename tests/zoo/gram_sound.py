"""Sound Gram matrices, by different algorithms, summation orders and precisions."""

import math

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist, pdist, squareform

from tests.zoo import Collection
from tests.zoo.formats import bfloat16

SPECIMENS = zoo = Collection()


def squared_distances(X, Z):
    return ((X[:, None] - Z[None]) ** 2).sum(-1)


def expanded(X, Z):
    return (X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T


@zoo.right("rbf")
@zoo.right("rbf", dtype="float32")
def broadcast(k, X, Z):
    return np.exp(-k.gamma * squared_distances(X, Z))


@zoo.right("rbf", per_column=True)
def scale_first(k, X, Z=None):
    if Z is None:
        return np.exp(-0.5 * squareform(pdist(X / k.lengthscale, "sqeuclidean")))
    return np.exp(-0.5 * cdist(X / k.lengthscale, Z / k.lengthscale, "sqeuclidean"))


@zoo.right("rbf", dtype="float32")
def product_of_columns(k, X, Z):
    K = np.ones((len(X), len(Z)), X.dtype)
    for column in reversed(range(X.shape[1])):
        K *= np.exp(-k.gamma * np.subtract.outer(X[:, column], Z[:, column]) ** 2)
    return K


@zoo.right("rbf", max_rows=40)
def python_lists(k, X, Z):
    return [[2 ** (-k.gamma * math.dist(x, z) ** 2 / math.log(2)) for z in Z] for x in X]


@zoo.right("rbf", dtype="float16")
def half_with_wide_sums(k, X, Z):
    difference = (X[:, None] - Z[None]) / np.float16(k.lengthscale)
    return np.exp(-(difference**2).sum(-1, dtype=np.float32).astype(np.float16) / 2)


@zoo.right("matern32", dtype="bfloat16")
def bfloat16_steps(k, X, Z):
    X, Z = (bfloat16(points / bfloat16(k.lengthscale)) for points in (X, Z))
    s = bfloat16(np.sqrt(bfloat16(3 * bfloat16((bfloat16(X[:, None] - Z[None]) ** 2).sum(-1)))))
    return bfloat16(bfloat16(1 + s) * bfloat16(np.exp(-s)))


@zoo.right("rbf", internal_dtype="float32")
def declared_float32(k, X, Z):
    return broadcast(k, X.astype(np.float32), Z.astype(np.float32)).astype(np.float64)


@zoo.right("matern52")
@zoo.right("matern52", dtype="float32")
def horner(k, X, Z):
    s = np.sqrt(squared_distances(X, Z)) * (math.sqrt(5) / k.lengthscale)
    return ((s / 3 + 1) * s + 1) / np.exp(s)


@zoo.right("laplacian", dtype="float32")
def running_sum(k, X, Z):
    return np.exp(-np.abs(X[:, None] - Z[None]).cumsum(-1)[..., -1] / k.lengthscale)


@zoo.right("polynomial", integers=True)
def converts_integers(k, X, Z):
    return (k.gamma * X.astype(float) @ Z.T + k.coef0) ** k.degree


@zoo.right(["linear", "exp_dot"], dtype="float32")
def einsum(k, X, Z):
    products = np.einsum("id,jd->ij", X, Z)
    return np.exp(k.gamma * products) if hasattr(k, "gamma") else products


@zoo.right("cosine_similarity")
def cosine_distance(k, X, Z):
    return 1 - cdist(X, Z, "cosine")


@zoo.sound("cosine_similarity", dtype="float32")
def one_square_root(k, X, Z):
    return X @ Z.T / np.sqrt(np.outer((X * X).sum(1), (Z * Z).sum(1)))


@zoo.right("periodic")
@zoo.right("periodic", dtype="float32")
def angles_first(k, X, Z):
    angles = (X * (np.pi / k.period))[:, None] - (Z * (np.pi / k.period))[None]
    return np.exp(-2 * (np.sin(angles) ** 2).sum(-1) / k.lengthscale**2)


@zoo.sound("periodic")
def points_on_circles(k, X, Z):
    X, Z = (np.hstack([f(2 * np.pi * P / k.period) for f in (np.cos, np.sin)]) for P in (X, Z))
    return np.exp((X @ Z.T - X.shape[1] / 2) / k.lengthscale**2)


@zoo.right("rational_quadratic")
def with_log1p(k, X, Z):
    return np.exp(-k.alpha * np.log1p(squared_distances(X, Z) / (2 * k.alpha * k.lengthscale**2)))


@zoo.unstable("rational_quadratic", "1 + x")
@zoo.unstable("rational_quadratic", dtype="float32")
def textbook_power(k, X, Z):
    return (1 + squared_distances(X, Z) / (2 * k.alpha * k.lengthscale**2)) ** -k.alpha


@zoo.sound("matern", max_rows=64)
def bessel_recurrence_in_logarithms(k, X, Z):
    s = np.maximum(np.sqrt(2 * k.nu) * cdist(X, Z) / k.lengthscale, 1e-300)
    order = k.nu - math.ceil(k.nu) + 1
    ratio = special.kve(order - 1, s) / special.kve(order, s)
    logarithm = np.log(2 * (s / 2) ** order * special.kve(order, s) / math.gamma(order)) - s
    for nu in order + np.arange(math.ceil(k.nu) - 1):
        logarithm += np.log1p(s * ratio / (2 * nu))
        ratio = s / (s * ratio + 2 * nu)
    return np.exp(logarithm)


@zoo.unstable("rbf", "2x·z")
@zoo.unstable("rbf", dtype="float32")
def expansion(k, X, Z):
    return np.exp(-k.gamma * np.maximum(expanded(X, Z), 0))


@zoo.unstable("rbf", dtype="float32")
def expansion_unclamped(k, X, Z):
    return np.exp(-k.gamma * expanded(X, Z))


@zoo.unstable("matern12")
@zoo.unstable("matern12", dtype="float32")
def centred_expansion(k, X, Z):
    X, Z = (X - X.mean(0)) / k.lengthscale, (Z - X.mean(0)) / k.lengthscale
    return np.exp(-np.sqrt(np.maximum(expanded(X, Z), 0)))


@zoo.right(["rbf", "polynomial", "cosine_similarity"], operation="diag", max_rows=400)
def diagonal_of_the_matrix(k, X):
    return np.diag(k(X))


@zoo.right("polynomial", operation="diag", dtype="float32")
def row_norms(k, X):
    return (k.gamma * np.linalg.norm(X, axis=1) ** 2 + k.coef0) ** k.degree
