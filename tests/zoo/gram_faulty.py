"""Faulty Gram matrices: wrong formulas, hidden constants, and slips of tiled and cached code."""

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from tests.zoo import Collection
from tests.zoo.formats import bfloat16
from tests.zoo.gram_sound import broadcast, expanded, squared_distances

SPECIMENS = zoo = Collection()


def matern32(r):
    return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)


@zoo.wrong("rbf", "1/√2")
@zoo.wrong("rbf", "1/√2", dtype="bfloat16")
def half_missing(k, X, Z):
    return np.exp(-squared_distances(X, Z) / k.lengthscale**2)


@zoo.wrong("rbf", "not squared")
@zoo.wrong("rbf", "not squared", dtype="float16")
def lengthscale_unsquared(k, X, Z):
    return np.exp(-cdist(X, Z, "sqeuclidean") / (2 * k.lengthscale))


@zoo.wrong("rbf", "rescaled by 1.0001")
def lengthscale_slightly_off(k, X, Z):
    return np.exp(-squared_distances(X, Z) / (2 * (1.0001 * k.lengthscale) ** 2))


@zoo.wrong("rbf", per_column=True)
def first_lengthscale_for_all(k, X, Z):
    return np.exp(-squared_distances(X, Z) / (2 * k.lengthscale[0] ** 2))


@zoo.wrong("matern32", "L1 distance")
def matern_of_l1(k, X, Z):
    return matern32(cdist(X, Z, "cityblock") / k.lengthscale)


@zoo.wrong("laplacian", "(L2) distance")
def laplacian_of_l2(k, X, Z):
    return np.exp(-cdist(X, Z) / k.lengthscale)


@zoo.wrong("periodic", "not column by column")
def periodic_of_l2(k, X, Z):
    return np.exp(-2 * (np.sin(np.pi * cdist(X, Z) / k.period) / k.lengthscale) ** 2)


@zoo.wrong("matern32")
def truncated_constant(k, X, Z):
    s = 1.7320508076 * cdist(X, Z) / k.lengthscale
    return (1 + s) * np.exp(-s)


@zoo.wrong("matern")
def bessel_overflows(k, X, Z):
    s = np.sqrt(2 * k.nu) * cdist(X, Z) / k.lengthscale
    return np.where(s == 0, 1, 2 * (s / 2) ** k.nu * special.kv(k.nu, s) / special.gamma(k.nu))


@zoo.wrong("rational_quadratic")
def limit_taken_too_early(k, X, Z):
    half = squared_distances(X, Z) / 2 / k.lengthscale**2
    return np.exp(-half if k.alpha > 1000 else -k.alpha * np.log1p(half / k.alpha))


@zoo.wrong("matern12")
def root_of_a_negative_square(k, X, Z):
    return np.exp(-np.sqrt(expanded(X, Z)) / k.lengthscale)


@zoo.wrong("matern12")
def epsilon_under_the_root(k, X, Z):
    return np.exp(-np.sqrt(squared_distances(X, Z) + 1e-12) / k.lengthscale)


@zoo.wrong("cosine_similarity")
@zoo.wrong("cosine_similarity", dtype="float32")
def floored_norms(k, X, Z):
    X, Z = (P / np.maximum(np.linalg.norm(P, axis=1, keepdims=True), 1e-12) for P in (X, Z))
    return X @ Z.T


@zoo.wrong("polynomial", "integer arithmetic", integers=True)
def integer_products(k, X, Z):
    return (k.gamma * (X @ Z.T) + k.coef0) ** k.degree


@zoo.wrong("polynomial", "c is squared")
def offset_squared(k, X, Z):
    return (k.gamma * X @ Z.T + k.coef0**2) ** k.degree


@zoo.wrong("polynomial")
def absolute_base(k, X, Z):
    return np.abs(k.gamma * X @ Z.T + k.coef0) ** k.degree


@zoo.wrong("exp_dot")
def clamped_exponent(k, X, Z):
    return np.exp(np.minimum(k.gamma * X @ Z.T, 50))


@zoo.wrong("rbf", "float32 inside")
def float32_inside(k, X, Z):
    return broadcast(k, X.astype(np.float32), Z.astype(np.float32)).astype(np.float64)


@zoo.wrong("linear", "bfloat16 inside", dtype="float32")
def bfloat16_inside(k, X, Z):
    return bfloat16(X) @ bfloat16(Z).T


@zoo.wrong("rbf", "1e-10 is added to the diagonal")
def hidden_jitter(k, X, Z=None):
    return broadcast(k, X, X) + 1e-10 * np.eye(len(X)) if Z is None else broadcast(k, X, Z)


@zoo.wrong("rbf", "transposed")
def transposed(k, X, Z):
    return broadcast(k, Z, X)


@zoo.wrong("rbf")
def square_taken_for_symmetric(k, X, Z):
    K = broadcast(k, X, Z)
    return np.triu(K) + np.triu(K, 1).T if len(X) == len(Z) else K


@zoo.unstable("rbf")
def flushes_negligible_values(k, X, Z):
    K = broadcast(k, X, Z)
    return np.where(K < 1e-20, 0, K)


@zoo.wrong("rbf")
def flushes_small_values(k, X, Z):
    K = broadcast(k, X, Z)
    return np.where(K < 1e-11, 0, K)


@zoo.wrong("rbf")
def snaps_near_points(k, X, Z):
    s = k.gamma * squared_distances(X, Z)
    return np.exp(-np.where(s < 1e-10, 0, s))


@zoo.wrong("rbf", "left at 0")
def drops_the_last_partial_tile(k, X, Z):
    K = broadcast(k, X, Z)
    K[max(len(X) // 128 * 128, 128) :] = 0
    return K


@zoo.wrong("rbf")
def last_whole_tile_is_empty(k, X, Z):
    K = broadcast(k, X, Z)
    if len(Z) % 64 == 0:
        K[:, -64:] = 0
    return K


@zoo.wrong("rbf")
def one_bad_tile(k, X, Z):
    K = broadcast(k, X, Z)
    K[256:272, 496:512] *= 1 + 1e-9
    return K


@zoo.wrong("laplacian")
def columns_past_a_block_dropped(k, X, Z):
    return np.exp(-cdist(X[:, :512], Z[:, :512], "cityblock") / k.lengthscale)


@zoo.wrong("rbf")
def float32_past_4096_rows(k, X, Z):
    K = broadcast(k, X, Z)
    return K.astype(np.float32) if len(X) > 4096 else K


@zoo.wrong("rbf", "only ")
def assumes_row_order(k, X, Z):
    return broadcast(k, X.ravel(order="K").reshape(X.shape), Z)


@zoo.wrong("rbf")
def squeezes(k, X, Z):
    return broadcast(k, X, Z).squeeze()


@zoo.wrong("rbf")
def scales_its_input_in_place(k, X, Z):
    Z = Z / k.lengthscale
    X /= k.lengthscale
    return np.exp(-squared_distances(X, Z) / 2)


@zoo.wrong("rbf")
def raises_on_one_row(k, X, Z):
    return broadcast(k, X, Z) + 0 * X[1, 0]


_buffers, _last = {}, {}


@zoo.wrong("rbf")
def reuses_its_output_buffer(k, X, Z):
    out = _buffers.setdefault((len(X), len(Z)), np.empty((len(X), len(Z))))
    out[:] = broadcast(k, X, Z)
    return out


def remembered(key, compute):
    if _last.get("key") != key:
        _last.update(key=key, value=compute())
    return _last["value"].copy()


@zoo.wrong("rbf", "cache")
def cache_ignores_the_kernel(k, X, Z):
    return remembered((X.tobytes(), Z.tobytes(), X.shape), lambda: broadcast(k, X, Z))


@zoo.wrong("rbf", "cache")
def cache_by_first_row(k, X, Z):
    key = k, X.shape, X[0].tobytes(), Z.tobytes()
    return remembered(key, lambda: broadcast(k, X, Z))


@zoo.wrong("polynomial", "taken to be 1", operation="diag")
def unit_diagonal(k, X):
    return np.ones(len(X))


@zoo.wrong("rbf", "1e-08 is added", operation="diag")
def noisy_diagonal(k, X):
    return np.ones(len(X)) + 1e-8
